package apiserver

// storeCache is ready for use as its zero value.
type storeCache struct{}
