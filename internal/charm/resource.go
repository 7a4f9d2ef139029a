package charm

// Resource is a file that a charm can be given.
type Resource struct{}

func parseResources(meta *Meta, data []byte) error { return nil }
