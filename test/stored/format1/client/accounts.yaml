controllers:
  c:
    user: admin
    password: E7LRMIJ457OMAH4E6BLHYD4N3B
    last-known-access: superuser
