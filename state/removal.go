package state

import (
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
)

// Removal flows down from the entity that was named to its units and
// relations, and completion flows back up: each step that removes a child
// tidies its parents, which go once no real child is left.

// DestroyUnit starts or escalates a unit's removal.
func (tx ModelTx) DestroyUnit(name string, force Force) error {
	unit, err := tx.Unit(name)
	if unit.Principal != "" && unit.Life == Alive {
		return fault.New(errors.NotValid, "unit %s is a subordinate of %s; remove that unit, or the relation between them", name, unit.Principal)
	}
	if err == nil {
		tx.destroyUnit(unit, force.deadline(tx.t.now))
	}
	return err
}

func (tx ModelTx) destroyUnit(unit Unit, forceAt time.Time) {
	// It may have changed or gone with its principal since it was listed.
	unit, err := tx.Unit(unit.Name)
	if err != nil {
		return
	}
	if unit.destroy(forceAt) {
		tx.t.put(unit)
	}
	for _, subordinate := range tx.SubordinatesOf(unit.Name) {
		tx.destroyUnit(subordinate, forceAt)
	}
	// A unit that no agent has ever seen has nothing to undo.
	if machine, _ := tx.Machine(unit.Machine); !machine.Enrolled() || tx.unitOverdue(unit, tx.t.now) {
		tx.removeUnit(unit)
	}
}

// unitOverdue also holds for a forced unit whose hook has failed or whose
// instance has vanished, as waiting would not mend that.
func (m Model) unitOverdue(unit Unit, now time.Time) bool {
	if unit.ForceAt.IsZero() {
		return false
	}
	machine, _ := m.Machine(unit.Machine)
	r, _ := m.ResourceOf(machine)
	return unit.Overdue(now) || m.Progress(unit.Name).Failures > 0 || r.Missing
}

func (tx ModelTx) removeUnit(unit Unit) {
	if tx.s.revOf(unit.key()) == 0 {
		return // It went with its principal.
	}
	for _, subordinate := range tx.SubordinatesOf(unit.Name) {
		tx.removeUnit(subordinate)
	}
	if tx.t.remove(unit.key()); len(unit.Ports) > 0 {
		tx.portsChanged(unit)
	}
	tx.t.remove(progress{Unit: unit.Name}.key())
	tx.t.remove(statusRecord{Entity: unit.Name}.key())
	tx.dropUnitState(unit.Name)
	tx.dropStorageOf(unit)
	tx.dropSecretsOf(unit.Name)
	tx.endTasksOf(unit.Name)
	for _, r := range tx.RelationsOf(unit.Application()) {
		tx.leaveScope(r.ID, unit.Name)
	}
	tx.tidyApplication(unit.Application())
	tx.attachSubordinates(unit.Principal)
	// As in Juju, a machine goes with its last unit.
	if machine, err := tx.Machine(unit.Machine); err == nil && !tx.s.has(unitsOn(machine.ID)) {
		machine.destroy(unit.ForceAt)
		tx.retire(machine)
	}
}

// DestroyRelation starts or escalates a relation's removal.
func (tx ModelTx) DestroyRelation(id int, force Force) error {
	r, err := tx.Relation(id)
	if err != nil {
		return err
	}
	if len(r.Sides) == 1 {
		return fault.New(errors.NotValid, "cannot remove %q: a peer relation goes only with its application", r)
	}
	tx.destroyRelation(r, force.deadline(tx.t.now))
	return nil
}

func (tx ModelTx) destroyRelation(r Relation, forceAt time.Time) {
	if r.destroy(forceAt) {
		tx.t.put(r)
	}
	tx.detachSubordinates(r)
	tx.tidyRelation(r.ID)
}

func (tx ModelTx) tidyRelation(id int) {
	r, err := tx.Relation(id)
	if err != nil || r.Life == Alive || tx.s.has(inScope(id)) && !r.Overdue(tx.t.now) {
		return
	}
	tx.t.remove(r.key())
	tx.revokeSecretsIn(id)
	for _, b := range list[bag](tx.s, bagsIn(id)) {
		tx.t.remove(b.key())
	}
	for _, side := range r.Sides {
		tx.tidyApplication(side.Application)
	}
}

// DestroyApplication starts or escalates the removal of an application, with
// its units and relations.
func (tx ModelTx) DestroyApplication(name string, force Force) error {
	app, err := tx.Application(name)
	if err == nil {
		tx.destroyApplication(app, force.deadline(tx.t.now))
	}
	return err
}

func (tx ModelTx) destroyApplication(app Application, forceAt time.Time) {
	if app.destroy(forceAt) {
		tx.t.put(app)
	}
	for _, r := range tx.RelationsOf(app.Name) {
		tx.destroyRelation(r, forceAt)
	}
	for _, unit := range tx.UnitsOf(app.Name) {
		tx.destroyUnit(unit, forceAt)
	}
	tx.tidyApplication(app.Name)
}

func (tx ModelTx) tidyApplication(name string) {
	app, err := tx.Application(name)
	if err == nil && app.Life != Alive && !tx.s.has(string(Units)+name+"/") && !tx.s.has(relationsOf(name)) {
		tx.t.remove(app.key())
		tx.t.remove(Leadership{Application: name}.key())
		tx.t.remove(statusRecord{Entity: name}.key())
		tx.dropSecretsOf(name)
		tx.dropRefreshOf(app)
	}
}

// DestroyMachine starts or escalates a machine's removal. Only force removes
// its units too.
func (tx ModelTx) DestroyMachine(id string, force Force) error {
	machine, err := tx.Machine(id)
	if err != nil {
		return err
	}
	if machine.IsController {
		return fault.New(errors.NotValid, "cannot remove machine %s: it runs the controller; use `reeve destroy-controller`", id)
	}
	if !force.Forced {
		for _, unit := range tx.UnitsOn(id) {
			if unit.Life == Alive && unit.Principal == "" {
				return fault.New(fault.HasUnits, "cannot remove machine %s: it has unit %s; remove the unit first, or use --force", id, unit.Name)
			}
		}
	}
	tx.destroyMachine(machine, force.deadline(tx.t.now))
	return nil
}

func (tx ModelTx) destroyMachine(machine Machine, forceAt time.Time) {
	if machine.destroy(forceAt) {
		tx.t.put(machine)
	}
	units := tx.UnitsOn(machine.ID)
	for _, unit := range units {
		tx.destroyUnit(unit, forceAt)
	}
	if len(units) == 0 {
		tx.retire(machine)
	}
}

// retire decides the fate of the instance of a machine that has no units left.
// The record stays until the cloud has seen to that, unless it is forced out.
func (tx ModelTx) retire(machine Machine) {
	ledger := tx.EditLedger()
	r, started := tx.ResourceOf(machine)
	if machine.Life != Dead {
		machine.Life, machine.Since = Dead, tx.t.now
		r.KeyHash, r.NonceHash, machine.NonceHash = machine.KeyHash, machine.NonceHash, ""
		tx.endTasksOf(machine.ID)
		r.HostKeys = strings.Join(machine.HostKeys, "\n")
		ledger.WantSurvey()
	}
	if tx.t.put(machine); !started || !machine.ForceAt.IsZero() {
		tx.t.remove(machine.key())
	}
	if started {
		ledger.update(tx.discardInstance(machine, r))
	}
}

// KeepInstance asks that a machine's instance outlive it, whatever the harvest mode.
func (tx ModelTx) KeepInstance(id string) error {
	machine, err := tx.Machine(id)
	r, started := tx.ResourceOf(machine)
	switch {
	case err != nil || !started:
		return err
	case r.State == harvest.Doomed:
		return fault.New(errors.NotValid, "cannot keep the instance of machine %s: its destruction has begun, and cannot be called off", id)
	}
	r.KeepAsked = true
	tx.EditLedger().update(r)
	return nil
}

// Behind reports whether a model's entry asks for a removal, or a harsher one,
// that its scope has not begun.
func (m Model) Behind(entry ModelEntry) bool {
	info := m.Info()
	return entry.Life != Alive && info.destroy(entry.ForceAt)
}

// Destroy brings a model's scope into step with its entry in the controller's,
// starting or escalating the removal of all that is in it.
func (tx ModelTx) Destroy(entry ModelEntry) {
	if !tx.Behind(entry) {
		return
	}
	info := tx.Info()
	info.destroy(entry.ForceAt)
	tx.t.put(info)
	tx.EditLedger().WantSurvey()
	for _, app := range tx.Applications() {
		tx.destroyApplication(app, info.ForceAt)
	}
	for _, machine := range tx.Machines() {
		if !machine.IsController {
			tx.destroyMachine(machine, info.ForceAt)
		}
	}
}

// NextDeadline returns when ForceOverdue will next have work, if ever.
func (m Model) NextDeadline(now time.Time) (next time.Time, ok bool) {
	consider := func(at time.Time) {
		if !ok || at.Before(next) {
			next, ok = at, true
		}
	}
	for unit := range scan[Unit](m.s, string(ForcedUnits), "") {
		if m.unitOverdue(unit, now) {
			return now, true
		}
		consider(unit.ForceAt)
	}
	for r := range scan[Relation](m.s, string(ForcedRelations), "") {
		consider(r.ForceAt)
	}
	return next, ok
}

// ForceOverdue removes the units and relations whose forced removal has waited
// long enough. It needs no agent.
func (tx ModelTx) ForceOverdue() {
	for _, r := range list[Relation](tx.s, string(ForcedRelations)) {
		tx.tidyRelation(r.ID)
	}
	for _, unit := range list[Unit](tx.s, string(ForcedUnits)) {
		if tx.unitOverdue(unit, tx.t.now) {
			tx.removeUnit(unit)
		}
	}
}
