package hook

// Upgrade is the resolution that runs upgrade-charm in place of the failed hook,
// which comes again afterwards if it is still owed. Rollouts use it, to take a
// unit off a charm that it cannot get past.
const Upgrade Resolution = "upgrade"
