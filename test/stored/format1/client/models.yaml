controllers:
  c:
    models:
      admin/controller:
        uuid: 3f239f02-1df2-4c44-a3a0-93356c2fe76d
        type: iaas
      admin/idle:
        uuid: 1e8e0ba0-e7b9-4e75-bf45-449afd152719
        type: iaas
      admin/shop:
        uuid: ba30738b-9eab-4abd-9bd1-5b892ce6a9ed
        type: iaas
    current-model: admin/shop
