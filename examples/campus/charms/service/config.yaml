options:
  domain:
    type: string
    default: campus.test
    description: The domain in the URL that clients are given.
