package state

import (
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

func decodeStorageRecord(kind string, data []byte) (record, error) { return nil, nil }

// StorageDirective says what a store is made of. Size is in MiB.
type StorageDirective struct {
	Pool  string `json:"pool,omitempty"`
	Count uint64 `json:"count"`
	Size  uint64 `json:"size,omitempty"`
}

// planStorage returns an application's directives for a charm, from those that it
// has, if it is being refreshed, and those that are asked for.
func planStorage(meta charm.Meta, had, asked map[string]StorageDirective) (map[string]StorageDirective, error) {
	return nil, nil
}

// addFirstStorage gives a unit what it lacks of its application's directives. It is
// for a new unit, and for each unit at a refresh.
func (tx ModelTx) addFirstStorage(app Application, unit Unit) {}

func (tx ModelTx) addAskedStorage(unit string, counts map[string]int) error { return nil }

// storesOf lists a unit's, in order. It is nil if there are none.
func (m Model) storesOf(unit Unit) []replica.Store { return nil }

// storageTopics covers all that storesOf reads.
func storageTopics(unit Unit) []Topic { return nil }

func (tx ModelTx) storageHookRan(unit Unit, h hook.Hook) {}

func (tx ModelTx) dropStorageOf(unit Unit) {}
