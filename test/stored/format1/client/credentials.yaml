credentials:
  lab:
    key:
      auth-type: oauth1
      maas-oauth: made:up:key
