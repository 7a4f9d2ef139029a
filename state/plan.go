package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
)

// Rehearse applies f and throws its effect away.
func (s *Scope[S, T]) Rehearse(ctx context.Context, f func(T) error) error {
	return s.rehearse(ctx, func(t *txn) error { return f(s.edit(t)) })
}

func (s *Scope[S, T]) rehearse(ctx context.Context, f func(*txn) error) error {
	const rehearsed = errors.ConstError("only a rehearsal")
	err := s.change(ctx, func(t *txn) error { return cmp.Or[error](f(t), rehearsed) })
	if errors.Is(err, rehearsed) {
		return nil
	}
	return err
}

// RehearseLedger is Rehearse for the ledger alone.
func (s *Scope[S, T]) RehearseLedger(ctx context.Context, f func(LedgerTx)) error {
	return s.rehearse(ctx, func(t *txn) error {
		f(editLedger(t))
		return nil
	})
}

// Step is the fate of one thing.
type Step struct {
	Kind, ID, Model, Machine string
	// Fate is "remove" for a record, and a harvest.Fate for an instance.
	Fate, Reason string
}

// Foresee makes a removal, sees it through as if every hook had run, and
// returns all that went. It is for a rehearsal.
func (tx ModelTx) Foresee(remove func(ModelTx) error) ([]Step, error) {
	before := Model{tx.s.fork()}
	if err := remove(tx); err != nil {
		return nil, err
	}
	ordered := Model{tx.s.fork()}
	for _, unit := range tx.Units() {
		if unit.Life != Alive {
			tx.removeUnit(unit)
		}
	}
	for _, r := range tx.Relations() {
		if r.Life != Alive {
			for _, side := range r.Sides {
				for _, unit := range tx.UnitsOf(side.Application) {
					tx.leaveScope(r.ID, unit.Name)
				}
			}
		}
	}
	for _, machine := range tx.Controllers() {
		tx.ReleaseController(machine.ID)
	}
	// A host that stays has waited for its containers to be seen to.
	for _, machine := range tx.Machines() {
		if r, ok := tx.ResourceOf(machine); ok && machine.Life == Dying && tx.vacated(machine) {
			tx.t.put(tx.discardInstance(machine, r))
		}
	}
	f := forecast{before: before, ordered: ordered, after: tx.Model}
	return slices.Concat(f.records(), f.instances()), nil
}

// forecast is a model before a removal is ordered, just after, and at its end.
type forecast struct{ before, ordered, after Model }

func (f forecast) records() []Step {
	var steps []Step
	add := func(kind, id, machine string, was Life, reason string) {
		switch {
		case was != Alive:
			reason = "it is already being removed"
		case kind != "model" && f.after.Info().Life != Alive:
			reason = "its model is destroyed"
		}
		steps = append(steps, Step{Kind: kind, ID: id, Model: f.before.Info().Label(), Machine: machine, Fate: "remove", Reason: reason})
	}
	const named = "it was named"
	gone := func(r record) bool { return f.after.s.revOf(r.key()) == 0 }
	appGone := func(name string) bool { return gone(Application{Name: name}) }
	// A machine that only loses its units is alive until they have gone.
	machineNamed := func(id string) bool {
		machine, _ := f.ordered.Machine(id)
		return machine.Life == Dying
	}

	if info := f.before.Info(); f.after.Info().Life != Alive {
		add("model", info.Label(), "", info.Life, named)
	}
	for _, app := range f.before.Applications() {
		if gone(app) {
			add("application", app.Name, "", app.Life, named)
		}
	}
	for _, r := range f.before.Relations() {
		reason := named
		for _, side := range r.Sides {
			if appGone(side.Application) {
				reason = "application " + side.Application + " is removed"
			}
		}
		if gone(r) {
			add("relation", r.String(), "", r.Life, reason)
		}
	}
	for _, unit := range f.before.Units() {
		reason := named
		switch {
		case appGone(unit.Application()):
			reason = "its application is removed"
		case machineNamed(unit.Machine):
			reason = "its machine is removed"
		case unit.Principal != "":
			reason = "it goes with its principal, or their relation"
		}
		if gone(unit) {
			add("unit", unit.Name, unit.Machine, unit.Life, reason)
			for _, s := range f.before.listStorage(storageOf(unit.Name)) {
				add("storage", s.ID, unit.Machine, unit.Life, "its data is deleted with unit "+unit.Name)
			}
		}
	}
	for _, machine := range f.before.Machines() {
		reason := named
		if host, _ := f.ordered.Machine(machine.Host()); machine.Host() != "" && host.Life != Alive {
			reason = "its host is removed"
		} else if f.before.s.has(unitsOn(machine.ID)) && !machineNamed(machine.ID) {
			reason = "no unit is left on it"
		}
		if now, _ := f.after.Machine(machine.ID); now.Life != Alive {
			add("machine", machine.ID, machine.ID, machine.Life, reason)
		}
	}
	return steps
}

func (f forecast) instances() []Step {
	ledger := f.after.Ledger()
	if f.after.Info().Life != Alive {
		return ledger.Leftovers()
	}
	return steps(slices.DeleteFunc(ledger.Resources(), func(r Resource) bool {
		was, _ := f.before.Ledger().Resource(r)
		// An unknown instance is news only where the removal touches the cloud.
		return r.State == was.State && r.State != harvest.Doomed && (r.State != harvest.Unknown || !ledger.Survey().Due)
	}))
}

// Leftovers returns the fate of each instance in a ledger whose model, or
// controller, has no more use for any.
func (l Ledger) Leftovers() []Step {
	resources := l.Resources()
	for i, r := range resources {
		resources[i] = l.discard(r)
	}
	return steps(resources)
}

// Kind says, for people, what the entry stands for.
func (r Resource) Kind() string {
	if r.IsContainer() {
		return "container"
	}
	return "instance"
}

// Fate returns what is to become of an entry's instance.
func (r Resource) Fate() Step {
	fate, reason := harvest.Leave, r.Reason
	switch {
	case r.Missing && !r.Released:
		reason = "it is no longer in the cloud, or has lost its tags"
	case r.State == harvest.Doomed:
		fate = harvest.Destroy
	case r.State == harvest.Kept:
		fate = harvest.Keep
	}
	return Step{Kind: r.Kind(), ID: r.InstanceID, Model: r.ModelName, Machine: r.Machine, Fate: string(fate), Reason: reason}
}

// Fates returns an entry's fate, and then those of the containers on its instance.
func (l Ledger) Fates(r Resource) []Step { return append([]Step{r.Fate()}, steps(l.Hosted(r))...) }

func steps(resources []Resource) []Step {
	var all []Step
	for _, r := range resources {
		if (r.InstanceID != "" || r.Open) && (!r.Existing || !r.Marks.Kept) {
			all = append(all, r.Fate())
		}
		if r.Reserved() && r.Reservation != "" {
			step := Step{Kind: "address", ID: r.Reservation, Model: r.ModelName, Machine: r.Machine, Fate: string(harvest.Keep), Reason: "it stays with its container"}
			if r.State == harvest.Doomed {
				step.Fate, step.Reason = string(harvest.Destroy), "it goes with its container"
			}
			all = append(all, step)
		}
	}
	slices.SortStableFunc(all, func(a, b Step) int { return names.Compare(a.Machine, b.Machine) })
	return all
}
