package state

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

// view returns what the model says of a unit: the same as its agent's replica
// says once it has caught up.
func (m Model) view(unit Unit) hook.View {
	machine, _ := m.Machine(unit.Machine)
	return m.viewOn(machine, unit)
}

func (m Model) viewOn(machine Machine, unit Unit) hook.View {
	app := m.ApplicationFor(unit)
	host := replica.Machine{Address: machine.Address, Boot: machine.Boot, ModelConfig: m.Info().Config}
	v := m.bareUnit(unit).View(unit.Name, host, app.stamps(), m.Leadership(app.Name).Leadership)
	for _, r := range m.RelationsOf(app.Name) {
		v.AddRelation(r.ID, r.Sides, r.Life != Alive, m.bagsSince(0, remoteBags(r, unit)...))
	}
	return v
}

// bareUnit is a unit's part of the replica, as far as its next hook depends on it.
func (m Model) bareUnit(unit Unit) replica.Unit {
	return replica.Unit{
		Dying: unit.Life != Alive, Resolution: unit.Resolution, Storage: m.storesOf(unit), SecretHooks: m.secretHooks(unit),
		Principal: unit.Principal, HasSubordinates: m.s.has(subordinatesOf(unit.Name)), Withheld: m.withheld(unit),
	}
}

// stamps is the same for an application.
func (a Application) stamps() replica.Application {
	return replica.Application{ConfigHash: a.ConfigHash, CharmStamp: a.charmStamp(), ForceUpgrade: a.ForceUpgrade}
}

// MayRun says whether a unit may start a run that it chose from its replica.
// A slightly stale choice is fine, since the next hook makes up for it. But no
// hook may start on a unit that owes none, or a model that was seen to have
// settled would stir again; and none may lie about who leads.
func (m Model) MayRun(name string, run hook.Run) error {
	unit, err := m.Unit(name)
	if err != nil {
		return err
	}
	p, v := m.Progress(name), m.view(unit)
	v.RetryDue, v.UpdateStatusDue = true, run.Hook.Kind == hook.UpdateStatus
	if _, owed := hook.Next(p, v); !owed || run.Seq != p.Seq+1 || !run.Skip && v.Forbids(run.Hook) {
		return errors.Errorf("hook %q is no longer owed", run.Hook.Name())
	}
	return nil
}

// CommitRun stores a run's outcome together with its writes. A run that was
// stored before is ignored.
func (tx ModelTx) CommitRun(name string, result hook.Result) error {
	unit, err := tx.Unit(name)
	if err != nil {
		return err
	}
	p := tx.progress(name)
	if result.Seq <= p.Seq {
		return nil
	} else if result.Seq != p.Seq+1 {
		return fault.New(errors.NotValid, "unit %s is at run %d, and cannot commit run %d", name, p.Seq, result.Seq)
	}
	p.Progress, p.Since = p.After(result), tx.t.now
	tx.t.put(p)
	answered := result.Resolved && result.Outcome != hook.Interrupted
	if unit.Resolution != "" && (answered || p.Failures == 0) {
		unit.Resolution = ""
		tx.t.put(unit)
	}
	if result.Outcome != hook.Done {
		return nil
	}

	if result.Hook.Kind == hook.RelationCreated {
		tx.enterScope(result.Hook.Relation.ID, unit)
	}
	if result.Hook.Kind == hook.ConfigChanged {
		tx.refreshAddresses(unit)
	}
	// Before the effects, which may owe the same hook anew.
	if result.Hook.IsSecret() {
		tx.secretHookRan(unit, result.Hook)
	}
	if err := tx.applyEffects(unit, result.Effects); err != nil {
		return err
	}
	switch result.Hook.Kind {
	case hook.RelationBroken:
		tx.leaveScope(result.Hook.Relation.ID, name)
	case hook.StorageAttached, hook.StorageDetaching:
		tx.storageHookRan(unit, result.Hook)
	case hook.Finish:
		if unit.Life == Alive {
			return fault.New(errors.NotValid, "unit %s cannot finish: it is not being removed", name)
		}
		tx.resign(unit)
		tx.removeUnit(unit)
	}
	return nil
}
