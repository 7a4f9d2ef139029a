package params

// StorageDirective says what a store is made of. Size is in MiB, and 0 is the default.
type StorageDirective struct {
	Pool  string `json:"Pool"`
	Count uint64 `json:"Count"`
	Size  uint64 `json:"Size"`
}

// StorageDetails describes one piece of storage.
type StorageDetails struct{}
