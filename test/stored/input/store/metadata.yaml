name: store
provides: {db: {interface: sql}}
requires: {backend: {interface: sql}}
peers: {ring: {interface: ring}}
storage: {data: {type: filesystem}}
resources: {seed: {filename: seed.txt}}
