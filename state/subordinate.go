package state

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
)

// A subordinate unit is made beside each principal unit that enters a relation of
// container scope with its application, and goes with the last such relation.

func subordinatesOf(principal string) string { return "subordinate-of/" + principal + "/" }

// SubordinatesOf lists a unit's.
func (m Model) SubordinatesOf(principal string) []Unit {
	return list[Unit](m.s, subordinatesOf(principal))
}

// container names the units that see each other in a relation of container scope.
func (u Unit) container() string { return cmp.Or(u.Principal, u.Name) }

// Scope is container if that of either endpoint is.
func (r Relation) Scope() string {
	if hook.IsContainer(r.Sides) {
		return charm.ScopeContainer
	}
	return charm.ScopeGlobal
}

// attaches returns the subordinate application that a relation puts beside the
// units of a principal one, if it does.
func (r Relation) attaches(principalApp string) (string, bool) {
	if !hook.IsContainer(r.Sides) || len(r.Sides) != 2 || r.Life != Alive {
		return "", false
	}
	for i, side := range r.Sides {
		if other := r.Sides[1-i]; side.Application == principalApp && !side.Subordinate && other.Subordinate {
			return other.Application, true
		}
	}
	return "", false
}

// attachSubordinates adds those that a unit lacks. One that is still dying is
// replaced once it has gone.
func (tx ModelTx) attachSubordinates(name string) {
	principal, err := tx.Unit(name)
	// A machine that is forced out may lose a subordinate before its principal.
	if machine, _ := tx.Machine(principal.Machine); err != nil || principal.Life != Alive || principal.Principal != "" || machine.Life != Alive {
		return
	}
	for _, r := range tx.RelationsOf(principal.Application()) {
		appName, ok := r.attaches(principal.Application())
		if b, _ := tx.Bag(r.ID, name); !ok || !b.InScope || tx.s.has(subordinatesOf(name)+appName+"/") {
			continue
		}
		app, _ := tx.Application(appName)
		tx.addUnit(app, principal.Machine, name)
	}
}

// detachSubordinates removes the units that a dying relation alone was keeping.
func (tx ModelTx) detachSubordinates(r Relation) {
	for i, side := range r.Sides {
		if other := r.Sides[len(r.Sides)-1-i]; !side.Subordinate || other.Subordinate || !hook.IsContainer(r.Sides) {
			continue
		}
		relations := tx.RelationsOf(side.Application)
		for _, unit := range tx.UnitsOf(side.Application) {
			principalApp := names.ApplicationOf(unit.Principal)
			keeps := func(r Relation) bool { _, ok := r.attaches(principalApp); return ok }
			if hook.Enters(r.Sides, side.Application, unit.Principal) && !slices.ContainsFunc(relations, keeps) {
				tx.destroyUnit(unit, r.ForceAt)
			}
		}
	}
}

// checkContainer refuses a relation of container scope whose units could never
// share a machine.
func (m Model) checkContainer(r Relation) error {
	if !hook.IsContainer(r.Sides) {
		return nil
	}
	a, _ := m.Application(r.Sides[0].Application)
	b, _ := m.Application(r.Sides[1].Application)
	switch {
	case !a.Subordinate && !b.Subordinate:
		return fault.New(errors.NotValid, "cannot add %q: it has container scope, so one of its applications must be a subordinate", r)
	case a.Base != b.Base:
		return fault.New(fault.IncompatibleBase, "cannot add %q: %s is for %s and %s for %s, but they would share machines; deploy the subordinate with the other's --base",
			r, a.Name, a.Base, b.Name, b.Base)
	}
	return nil
}
