package hook

// StateChanges is a hook's buffered changes to its unit's own state.
type StateChanges struct{}
