name: pooler
summary: A pretend connection pooler, which runs beside a service
subordinate: true
requires:
  db:
    interface: campus-db
    scope: container
  pool:
    interface: campus-pool
