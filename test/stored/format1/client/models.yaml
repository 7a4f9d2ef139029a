controllers:
  c:
    models:
      admin/controller:
        uuid: 3513d40d-6338-4129-9a36-a04af8a93dfe
        type: iaas
      admin/idle:
        uuid: 191bd772-396d-4240-abcf-fad2dff3eae9
        type: iaas
      admin/shop:
        uuid: 66136d16-f0c1-4c03-ab79-12a8161d51e2
        type: iaas
    current-model: admin/shop
