package state

import (
	"fmt"
	"slices"

	"github.com/reeve-project/reeve/internal/harvest"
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
	return because(b, "not settled", causes...)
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
	b := i.unitBusy(unit, Goal{}, i.agents)
	machine, _ := i.Machine(unit.Machine)
	return because(b, "waiting for machine "+machine.ID, Why{Busy: i.machineBusy(machine, i.agents)})
}

func (i inquiry) machine(machine Machine) Why {
	b := i.machineBusy(machine, i.agents)
	if b.Reason != "" || machine.Life != Dying {
		return Why{Busy: b}
	}
	return because(b, "being removed", i.units(i.UnitsOn(machine.ID))...)
}

// command returns a command line for this model, in backquotes.
func (m Model) command(format string, args ...any) string {
	return fmt.Sprintf("`reeve %s -m %s`", fmt.Sprintf(format, args...), m.Info().Label())
}

// forceOut returns the command that ends a removal without the cloud or agent.
func (m Model) forceOut(machine string) string { return m.forceOutWith("remove-machine", machine) }

// forceOutWith returns the command that forces a removal, or that of the whole
// model if it is dying.
func (m Model) forceOutWith(command, name string) string {
	if info := m.Info(); info.Life != Alive {
		if m.hasController() {
			return "`reeve kill-controller`"
		}
		return fmt.Sprintf("`reeve destroy-model %s --force --no-wait`", info.Label())
	}
	return m.command("%s %s --force --no-wait", command, name)
}

func (m Model) hasController() bool {
	first, _ := m.Machine("0")
	return first.IsController
}

// cloudRemedy says how to get past an error of the cloud's.
func (m Model) cloudRemedy(machine string) string {
	remedy := "Reeve keeps trying"
	if m.Ledger().Survey().Rejected {
		remedy = "give it one with `reeve update-credential`"
	}
	if _, err := m.Machine(machine); err == nil || m.Info().Life != Alive {
		remedy += "; to go on without the cloud, run " + m.forceOut(machine)
	}
	return remedy
}

// choreBusy says what the cloud has yet to do with a removed machine's instance.
func (m Model) choreBusy(entity, instance string, r Resource) Busy {
	verb, doing := "mark "+instance, "marking "+instance
	switch {
	case r.Open:
		doing = "ending the start of " + instance
	case r.State == harvest.Doomed:
		verb, doing = "destroy "+instance, "destroying "+instance
	case r.State == harvest.Kept:
		verb, doing = verb+" as kept", doing+" as kept"
	}
	switch survey := m.Ledger().Survey(); {
	case survey.Rejected:
		return Busy{Entity: entity, Reason: survey.Trouble, Remedy: m.cloudRemedy(r.Machine)}
	case r.Trouble != "":
		return Busy{Entity: entity, Reason: "cannot " + verb + ": " + r.Trouble, Remedy: m.cloudRemedy(r.Machine)}
	}
	return Busy{Entity: entity, Reason: doing}
}

// cloudBusy lists the cloud work that no machine's record stands for.
func (m Model) cloudBusy() []Busy {
	var busy []Busy
	for _, r := range m.Ledger().Unfinished() {
		if machine, _ := m.Machine(r.Machine); machine.Token != r.Token || r.Found {
			entity := "instance " + r.InstanceID
			if r.InstanceID == "" {
				entity = "the instance of machine " + r.Machine
			}
			busy = append(busy, m.choreBusy(entity, "it", r))
		}
	}
	switch survey := m.Ledger().Survey(); {
	case survey.Rejected:
		busy = append(busy, Busy{Entity: "the cloud", Reason: survey.Trouble, Remedy: m.cloudRemedy("")})
	case survey.Trouble != "":
		busy = append(busy, Busy{Entity: "the cloud", Reason: "cannot list instances: " + survey.Trouble, Remedy: m.cloudRemedy("")})
	case survey.Due:
		busy = append(busy, Busy{Entity: "the cloud", Reason: "listing instances"})
	}
	return busy
}
