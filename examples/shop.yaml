description: The two example charms, related. Each web unit is in a container beside a unit of kv.
applications:
  kv:
    charm: ./kv
    num_units: 3
    options:
      port: 7100
  web:
    charm: ./web
    num_units: 2
    to: [lxd:kv]
relations:
- [web:db, kv:db]
