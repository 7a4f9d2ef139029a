package apiserver

// watchers holds those of one connection.
type watchers struct{}

func (w *watchers) stopAll() {}
