options:
  greeting:
    type: string
    default: Hello
    description: What each unit says, and tells related applications.
