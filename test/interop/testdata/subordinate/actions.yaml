check:
  description: Runs one group of the cases in src/cases.py.
  params:
    group: {type: string}
  required: [group]
