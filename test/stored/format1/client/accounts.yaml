controllers:
  c:
    user: admin
    password: VIHL6WL64N73NLY7OR6Z7SJP7G
    last-known-access: superuser
