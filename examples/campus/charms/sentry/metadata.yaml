name: sentry
summary: A pretend monitor, which runs beside any application
subordinate: true
requires:
  host:
    interface: juju-info
    scope: container
  uses:
    interface: campus-api
