name: sidecar
summary: The probe's code, beside a principal
description: It needs only the endpoint that every application has.
subordinate: true
requires:
  host: {interface: juju-info, scope: container}
