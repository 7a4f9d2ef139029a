machines:
  "0": {annotations: {rack: a}}
  "1": {constraints: mem=1M}
applications:
  db:
    charm: ./store
    num_units: 2
    to: ["0", "1"]
    expose: true
    trust: true
    options: {size: 2}
    resources: {seed: ./seed.txt}
    annotations: {gui-x: "10"}
  web:
    charm: ./store
    num_units: 1
    to: ["lxd:0"]
    resources: {seed: ./seed.txt}
  audit: {charm: ./audit}
relations:
  - [db:db, web:backend]
  - [audit, db]
