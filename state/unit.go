package state

import (
	"cmp"
	"iter"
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
	// Principal is set for a subordinate unit.
	Principal string `json:"principal,omitempty"`
	// WorkloadVersion is what its charm has said.
	WorkloadVersion string `json:"workload-version,omitempty"`
	// Resolution stands until a run has answered it, or the error has gone.
	Resolution hook.Resolution   `json:"resolution,omitempty"`
	Ports      network.OpenPorts `json:"ports,omitempty"`
}

func (u Unit) key() string { return string(Units) + u.Name }

func (u Unit) indexes() []string {
	keys := []string{unitsOn(u.Machine) + u.Name}
	if u.Principal != "" {
		keys = append(keys, subordinatesOf(u.Principal)+u.Name)
	}
	if !u.ForceAt.IsZero() {
		keys = append(keys, string(ForcedUnits)+u.Name)
	}
	return keys
}

// unitsOn ends the machine's id with a colon, or a host's would cover its containers'.
func unitsOn(machine string) string { return "unit-on/" + machine + ":/" }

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

// ApplicationFor returns a unit's application as that unit is to see it.
func (m Model) ApplicationFor(unit Unit) Application {
	app, held := m.heldBack(unit)
	if !held {
		app, _ = m.Application(unit.Application())
	}
	return app
}

// Units lists all the model's units.
func (m Model) Units() []Unit { return list[Unit](m.s, string(Units)) }

// UnitNames yields their names.
func (m Model) UnitNames() iter.Seq[string] { return m.s.names(string(Units)) }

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
// placement: the id of a machine, or a directive for a new one, such as "lxd:3".
func (tx ModelTx) AddUnits(appName string, n int, placements []string) ([]string, error) {
	app, err := tx.Application(appName)
	if err = cmp.Or(err, app.mustLive("application", appName)); err != nil {
		return nil, err
	}
	if app.Subordinate {
		return nil, errNoOwnMachines(app)
	}
	if n < 1 || n > maxUnitsAtOnce {
		return nil, fault.New(errors.NotValid, "cannot add %d units; ask for 1 to %d at a time", n, maxUnitsAtOnce)
	}
	if len(placements) > n {
		return nil, fault.New(errors.NotValid, "%d machines were named for %d units; name at most one for each unit", len(placements), n)
	}
	added := make([]string, n)
	for i := range added {
		var to string
		if i < len(placements) {
			to = placements[i]
		}
		machine, err := tx.place(app, to)
		if err != nil {
			return nil, err
		}
		added[i] = tx.addUnit(app, machine, "")
	}
	return added, nil
}

func (tx ModelTx) addUnit(app Application, machine, principal string) string {
	name := app.Name + "/" + strconv.Itoa(tx.t.next("unit/"+app.Name, 0))
	unit := Unit{Name: name, Lifecycle: Lifecycle{Life: Alive}, Machine: machine, Principal: principal}
	tx.t.put(unit)
	tx.t.put(progress{Unit: name, Since: tx.t.now})
	tx.addFirstStorage(app, unit)
	return name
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
