package state

import (
	"slices"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
)

// Why is what an entity is waiting for, down to the root causes. Its Reason is
// empty if the entity is at rest.
type Why struct {
	Busy
	Causes []Why
}

// because returns b with those causes that are not at rest.
func because(b Busy, otherwise string, causes ...Why) Why {
	causes = slices.DeleteFunc(causes, func(w Why) bool { return w.Reason == "" })
	if b.Reason == "" && len(causes) > 0 {
		b.Reason = otherwise
	}
	return Why{b, causes}
}

// Blocked reports whether the operator can do something about it or a cause.
func (w Why) Blocked() bool { return w.Remedy != "" || slices.ContainsFunc(w.Causes, Why.Blocked) }

// Why explains an application, a unit, a machine, a relation by its two
// endpoints or, with no name, the model.
func (m Model) Why(agents Agents, name ...string) (Why, error) {
	i := inquiry{m, agents}
	switch {
	case len(name) == 0:
		return i.model(), nil
	case len(name) > 1:
		r, err := m.FindRelation(name[0], name[1])
		if err != nil {
			return Why{}, err
		}
		return i.relation(r), nil
	case names.IsUnit(name[0]):
		unit, err := m.Unit(name[0])
		return i.unit(unit), err
	case names.IsMachine(name[0]):
		machine, err := m.Machine(name[0])
		return i.machine(machine), err
	}
	app, err := m.Application(name[0])
	return i.application(app), err
}

type inquiry struct {
	Model
	agents Agents
}

func (i inquiry) model() Why {
	b := Busy{Entity: "model " + i.Info().Name}
	if i.Info().Life != Alive {
		b.Reason = "being destroyed"
	}
	var causes []Why
	for _, app := range i.Applications() {
		causes = append(causes, i.application(app))
	}
	for _, machine := range i.Machines() {
		if !i.s.has(unitsOn(machine.ID)) { // The others are reached through their units.
			causes = append(causes, i.machine(machine))
		}
	}
	for _, cloud := range i.cloudBusy() {
		causes = append(causes, Why{Busy: cloud})
	}
	return because(b, "not settled", append(causes, Why{Busy: i.firewallBusy()})...)
}

func (i inquiry) application(app Application) Why {
	units := i.UnitsOf(app.Name)
	causes := i.units(units)
	for _, r := range i.RelationsOf(app.Name) {
		if r.Life != Alive && len(r.Sides) > 1 {
			// Its own units have been named already.
			causes = append(causes, i.relationThrough(r, func(s hook.Side) bool { return s.Application != app.Name }))
		}
	}
	return because(i.applicationBusy(app, units), "not settled", causes...)
}

func (i inquiry) relation(r Relation) Why {
	return i.relationThrough(r, func(hook.Side) bool { return true })
}

func (i inquiry) relationThrough(r Relation, shown func(hook.Side) bool) Why {
	var members []Unit
	for _, side := range r.Sides {
		for _, unit := range i.UnitsOf(side.Application) {
			if _, in := i.Progress(unit.Name).Relations[r.ID]; shown(side) && (in || r.Life == Alive) {
				members = append(members, unit)
			}
		}
	}
	return because(i.relationBusy(r, Goal{}, i.agents), "not settled", i.units(members)...)
}

func (i inquiry) units(units []Unit) []Why {
	causes := make([]Why, len(units))
	for n, unit := range units {
		causes[n] = i.unit(unit)
	}
	return causes
}

func (i inquiry) unit(unit Unit) Why {
	b, running := i.hookBusy(unit)
	machine, _ := i.Machine(unit.Machine)
	causes := []Why{{Busy: i.machineBusy(machine, i.agents)}}
	if _, owed := hook.Next(i.Progress(unit.Name), i.view(unit)); owed && !running {
		// One hook runs at a time on a machine.
		for _, neighbour := range i.UnitsOn(machine.ID) {
			if _, running := i.running(neighbour, i.agents); running {
				ahead, _ := i.hookBusy(neighbour)
				causes = append(causes, Why{Busy: ahead})
			}
		}
	}
	if unit.Life != Alive {
		causes = append(causes, i.units(i.SubordinatesOf(unit.Name))...)
	}
	return because(b, "waiting for machine "+machine.ID, causes...)
}

// hookBusy is unitBusy, with the way past a hook that is running, if one is.
func (i inquiry) hookBusy(unit Unit) (b Busy, running bool) {
	b = i.unitBusy(unit, Goal{}, i.agents)
	if _, running = i.running(unit, i.agents); running && b.Remedy == "" && i.agents.Connected(unit.Machine) {
		// Only whoever asks why is told this: most hooks do end.
		if command := i.forcePast(unit); command != "" {
			b.Remedy = "if it never ends, run " + command
		}
	}
	return b, running
}

func (i inquiry) machine(machine Machine) Why {
	b := i.machineBusy(machine, i.agents)
	if b.Reason != "" || machine.Life != Dying {
		return Why{Busy: b}
	}
	causes := i.units(i.UnitsOn(machine.ID))
	for _, container := range i.ContainersOn(machine.ID) {
		causes = append(causes, i.machine(container))
	}
	return because(b, "being removed", causes...)
}
