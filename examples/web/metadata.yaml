name: web
summary: A pretend web front end
description: |
  Shows configuration, an open port and a relation to the kv charm. It only writes
  a page into its own folder, so it is safe to run on the local cloud.
requires:
  db:
    interface: kv
    limit: 1
