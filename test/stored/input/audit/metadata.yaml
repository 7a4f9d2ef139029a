name: audit
subordinate: true
requires: {host: {interface: juju-info, scope: container}}
