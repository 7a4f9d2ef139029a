options:
  size: {type: int, default: 1}
  login: {type: secret}
