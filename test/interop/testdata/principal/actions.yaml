check:
  description: Runs one group of the cases in src/cases.py.
  params:
    group: {type: string}
  required: [group]
echo:
  description: Returns its parameters, logs, and fails if asked to.
  params:
    level: {type: integer, default: 7}
    file: {type: object}
    fail: {type: boolean, default: false}
