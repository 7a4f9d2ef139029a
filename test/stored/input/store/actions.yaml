count:
  params: {from: {type: integer}}
