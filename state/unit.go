package state

import (
	"cmp"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
)

// maxUnitsAtOnce bounds the units that one request adds.
const maxUnitsAtOnce = 10_000

// Unit is one instance of an application. What changes with each hook is kept
// apart, in progress, so that hooks do not wake those who watch units.
type Unit struct {
	Name string `json:"name"`
	Lifecycle
	Machine string `json:"machine"`
	// Resolution stands until a run has answered it, or the error has gone.
	Resolution hook.Resolution   `json:"resolution,omitempty"`
	Ports      network.OpenPorts `json:"ports,omitempty"`
}

func (u Unit) key() string { return string(Units) + u.Name }

func (u Unit) indexes() []string {
	keys := []string{unitsOn(u.Machine) + u.Name}
	if !u.ForceAt.IsZero() {
		keys = append(keys, string(ForcedUnits)+u.Name)
	}
	return keys
}

func unitsOn(machine string) string { return "unit-on/" + machine + "/" }

// Application is the name of the unit's application.
func (u Unit) Application() string { return names.ApplicationOf(u.Name) }

// progress is what a unit's charm has been told.
type progress struct {
	Unit string `json:"unit"`
	hook.Progress
	Since time.Time `json:"since"`
}

func (p progress) key() string { return "progress/" + p.Unit }

// Unit looks a unit up.
func (m Model) Unit(name string) (Unit, error) { return find(m.s, Unit{Name: name}, "unit", name) }

// Units lists all the model's units.
func (m Model) Units() []Unit { return list[Unit](m.s, string(Units)) }

// UnitsOf lists an application's units.
func (m Model) UnitsOf(app string) []Unit { return list[Unit](m.s, string(Units)+app+"/") }

// UnitsOn lists a machine's units.
func (m Model) UnitsOn(machine string) []Unit { return list[Unit](m.s, unitsOn(machine)) }

// Progress returns what a unit's charm has been told.
func (m Model) Progress(unit string) hook.Progress { return m.progress(unit).Progress }

func (m Model) progress(unit string) progress {
	p, _ := get[progress](m.s, progress{Unit: unit}.key())
	return p
}

// AddUnits adds n units, and returns their names. Each of the first has a
// placement: the number of a machine, or a directive for a new one.
func (tx ModelTx) AddUnits(appName string, n int, placements []string) ([]string, error) {
	app, err := tx.Application(appName)
	if err = cmp.Or(err, app.mustLive("application", appName)); err != nil {
		return nil, err
	}
	if n < 1 || n > maxUnitsAtOnce {
		return nil, fault.New(errors.NotValid, "cannot add %d units; ask for 1 to %d at a time", n, maxUnitsAtOnce)
	}
	if len(placements) > n {
		return nil, fault.New(errors.NotValid, "%d machines were named for %d units; name at most one for each unit", len(placements), n)
	}
	added := make([]string, n)
	for i := range added {
		unit := Unit{Name: appName + "/" + strconv.Itoa(tx.t.next("unit/"+appName, 0)), Lifecycle: Lifecycle{Life: Alive}}
		var to string
		if i < len(placements) {
			to = placements[i]
		}
		if unit.Machine, err = tx.place(app, to); err != nil {
			return nil, err
		}
		tx.t.put(unit)
		tx.t.put(progress{Unit: unit.Name, Since: tx.t.now})
		added[i] = unit.Name
	}
	return added, nil
}

// Resolve tells a unit what to do about its failed hook.
func (tx ModelTx) Resolve(name string, how hook.Resolution) error {
	unit, err := tx.Unit(name)
	if err != nil {
		return err
	}
	if tx.Progress(name).Failures == 0 {
		return fault.New(errors.NotValid, "unit %q is not in an error state; there is nothing to resolve", name)
	}
	unit.Resolution = how
	tx.t.put(unit)
	return nil
}
