name: probe
summary: Calls each part of the ops model
description: It is deployed twice, as db and as web, and related to itself.
assumes: [juju >= 3.6]
provides:
  server: {interface: probe}
requires:
  client: {interface: probe}
peers:
  ring: {interface: probe-ring}
extra-bindings:
  admin:
storage:
  data:
    type: filesystem
    multiple: {range: 1-3}
resources:
  payload: {type: file, filename: payload.txt}
  absent: {type: file, filename: absent.txt}
