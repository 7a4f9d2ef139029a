name: witness
provides: {out: {interface: pipe}}
requires: {in: {interface: pipe}}
peers: {ring: {interface: ring}}
