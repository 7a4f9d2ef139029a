name: kv
summary: A pretend key-value store
description: |
  Shows leadership, a peer relation and application data. It installs nothing
  and starts nothing, so it is safe to run on the local cloud.
provides:
  db:
    interface: kv
peers:
  cluster:
    interface: kv-cluster
