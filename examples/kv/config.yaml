options:
  port:
    type: int
    default: 7000
    description: The port that clients are told to use.
