options:
  text: {type: string, default: "yes"}
  count: {type: int, default: 3}
  ratio: {type: float, default: 0.5}
  whole: {type: float, default: 2.0}
  flag: {type: boolean, default: false}
  unset: {type: string}
  login: {type: secret}
  reboot: {type: string, description: '"later" or "now", each of which reboots once'}
