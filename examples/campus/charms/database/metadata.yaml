name: database
summary: A pretend database, which services reach through poolers
provides:
  pool:
    interface: campus-pool
peers:
  cluster:
    interface: campus-cluster
