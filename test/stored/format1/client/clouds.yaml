clouds:
  lab:
    type: maas
    auth-types: [oauth1]
    endpoint: http://127.0.0.1:1/MAAS
