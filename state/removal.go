package state

import (
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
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
	if tx.removeAnnotated(unit); len(unit.Ports) > 0 {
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
	tx.unitLeft(unit)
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
		tx.removeAnnotated(app)
		tx.t.remove(Leadership{Application: name}.key())
		tx.t.remove(statusRecord{Entity: name}.key())
		tx.dropSecretsOf(name)
		tx.dropRefreshOf(app)
	}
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
		if !machine.Joined() {
			tx.destroyMachine(machine.ID, info.ForceAt)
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
	for machine := range scan[Machine](m.s, string(ForcedMachines), "") {
		switch {
		case m.mayRetire(machine, now):
			return now, true
		case !machine.Overdue(now):
			consider(machine.ForceAt)
		case m.vacated(machine):
			consider(machine.ForceAt.Add(hostGrace))
		}
	}
	return next, ok
}

// ForceOverdue removes the units, relations and hosts whose forced removal has
// waited long enough. It needs no agent.
func (tx ModelTx) ForceOverdue() {
	for _, r := range list[Relation](tx.s, string(ForcedRelations)) {
		tx.tidyRelation(r.ID)
	}
	for _, unit := range list[Unit](tx.s, string(ForcedUnits)) {
		if tx.unitOverdue(unit, tx.t.now) {
			tx.removeUnit(unit)
		}
	}
	for _, machine := range list[Machine](tx.s, string(ForcedMachines)) {
		tx.tidyMachine(machine.ID)
	}
}
