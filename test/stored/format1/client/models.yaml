controllers:
  c:
    models:
      admin/controller:
        uuid: 13661e95-a29d-429c-a991-06b2b4898094
        type: iaas
      admin/idle:
        uuid: c078d08f-cf4d-4ff2-8b73-e8ca1d7cc1b9
        type: iaas
      admin/shop:
        uuid: 07fc435f-73d9-466a-8916-4a1384c1a563
        type: iaas
    current-model: admin/shop
