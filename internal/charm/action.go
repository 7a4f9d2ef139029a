package charm

// Action is something that a charm can be asked to do.
type Action struct{}

func parseActions(meta *Meta, data []byte) error { return nil }
