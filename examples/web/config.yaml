options:
  title:
    type: string
    default: Hello
    description: The title of the page.
