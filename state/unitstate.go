package state

import (
	"github.com/reeve-project/reeve/internal/hook"
)

// maxVersionSize is where a workload's version is cut.
const maxVersionSize = 256

// stateEntry is one key of a unit's own state. Each is a record, so that a hook
// stores only what it has changed.
type stateEntry struct {
	Unit  string `json:"unit"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (e stateEntry) key() string { return stateOf(e.Unit) + e.Key }

func stateOf(unit string) string { return "unit-state/" + unit + "/" }

// UnitState returns what a unit's charm has stored with state-set.
func (m Model) UnitState(unit string) hook.State {
	state := hook.State{}
	for e := range scan[stateEntry](m.s, stateOf(unit), "") {
		state[e.Key] = e.Value
	}
	return state
}

func (tx ModelTx) changeUnitState(unit string, changes hook.StateChanges) error {
	if len(changes) == 0 {
		return nil
	}
	before := tx.UnitState(unit)
	for key, value := range changes {
		if old, had := before[key]; value == nil {
			tx.t.remove(stateOf(unit) + key)
		} else if !had || old != *value {
			tx.t.put(stateEntry{Unit: unit, Key: key, Value: *value})
		}
	}
	return before.With(changes).CheckSize()
}

func (tx ModelTx) dropUnitState(unit string) {
	for _, e := range list[stateEntry](tx.s, stateOf(unit)) {
		tx.t.remove(e.key())
	}
}

// SetWorkloadVersion stores the version of the software that a unit runs.
func (tx ModelTx) SetWorkloadVersion(name, version string) error {
	unit, err := tx.Unit(name)
	if version = clip(version, maxVersionSize); err == nil && unit.WorkloadVersion != version {
		unit.WorkloadVersion = version
		tx.t.put(unit)
	}
	return err
}

// WorkloadVersion is the one that an application's leader has given or, since a new
// leader may not have said its own yet, any other unit.
func (m Model) WorkloadVersion(app Application) string {
	if leader, _ := get[Unit](m.s, Unit{Name: m.Leadership(app.Name).Holder}.key()); leader.WorkloadVersion != "" {
		return leader.WorkloadVersion
	}
	for unit := range scan[Unit](m.s, string(Units)+app.Name+"/", "") {
		if unit.WorkloadVersion != "" {
			return unit.WorkloadVersion
		}
	}
	return ""
}
