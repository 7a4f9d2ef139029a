name: service
summary: A pretend service, which offers an API and uses those of others
provides:
  api:
    interface: campus-api
  db:
    interface: campus-db
    scope: container
requires:
  uses:
    interface: campus-api
peers:
  cluster:
    interface: campus-cluster
