package replica

import "github.com/reeve-project/reeve/internal/storage"

// Store is one piece of a unit's storage.
type Store struct {
	storage.Spec
	storage.Report
	Dying bool `json:"dying,omitempty"`
}
