package replica

// Store is one piece of a unit's storage.
type Store struct {
	// ID is such as "data/0".
	ID    string `json:"id"`
	Dying bool   `json:"dying,omitempty"`
}
