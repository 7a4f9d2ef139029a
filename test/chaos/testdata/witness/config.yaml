options:
  text: {type: string, default: first}
