greet:
  description: Greet somebody.
  params:
    name:
      type: string
      default: world
      description: Whom to greet.
  additionalProperties: false
