controllers:
  c:
    user: admin
    password: WJX2GJ4PT2PEVWAZ5MM5HRF7WH
    last-known-access: superuser
