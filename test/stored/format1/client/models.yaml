controllers:
  c:
    models:
      admin/controller:
        uuid: 46626726-46b6-4411-a581-99d39b6a0b72
        type: iaas
      admin/idle:
        uuid: 7ab50315-ba40-4861-8720-32caad18c77a
        type: iaas
      admin/shop:
        uuid: de3d56bc-38e1-4e64-97d4-207818ece7fa
        type: iaas
    current-model: admin/shop
