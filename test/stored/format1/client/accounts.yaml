controllers:
  c:
    user: admin
    password: UDNUIKP7IUMOA7OQLNWAVAQNY5
    last-known-access: superuser
