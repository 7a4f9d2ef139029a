package state

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/reeve-project/reeve/internal/hook"
)

// Busy is one thing that keeps a model from having settled.
type Busy struct {
	// Entity reads as "unit db/0".
	Entity string
	Reason string
	// Failed means that it needs the operator.
	Failed bool
	Remedy string
}

// Goal narrows or widens what counts as settled.
type Goal struct {
	// Applications, if any are named, are all that matter, with their machines
	// and relations. One that has gone has settled.
	Applications []string
	// Status, if set, is the workload status that every unit must have.
	Status string
}

func (g Goal) covers(app string) bool {
	return len(g.Applications) == 0 || slices.Contains(g.Applications, app)
}

// Unsettled lists all that is still to happen without the operator's doing, and
// all that has failed. If it is empty, nothing will stir but update-status.
func (m Model) Unsettled(goal Goal, agents Agents) []Busy {
	var busy []Busy
	note := func(kind, name, reason string, failed bool) {
		if reason != "" {
			busy = append(busy, Busy{Entity: kind + " " + name, Reason: reason, Failed: failed})
		}
	}
	for _, machine := range m.Machines() {
		covered := func(u Unit) bool { return goal.covers(u.Application()) }
		if len(goal.Applications) == 0 || slices.ContainsFunc(m.UnitsOn(machine.ID), covered) {
			note("machine", machine.ID, machine.busy(agents), machine.GaveUp)
		}
	}
	for _, app := range m.Applications() {
		if !goal.covers(app.Name) {
			continue
		}
		units := m.UnitsOf(app.Name)
		for _, unit := range units {
			reason, failed := m.unitBusy(unit, goal, agents)
			note("unit", unit.Name, reason, failed)
		}
		note("application", app.Name, m.applicationBusy(app, units), false)
	}
	for _, r := range m.Relations() {
		if slices.ContainsFunc(r.Sides, func(s hook.Side) bool { return goal.covers(s.Application) }) {
			reason, failed := m.relationBusy(r, goal, agents)
			note("relation", strconv.Quote(r.String()), reason, failed)
		}
	}
	return busy
}

func (m Machine) busy(agents Agents) string {
	switch {
	case m.GaveUp:
		return fmt.Sprintf("cannot start an instance: %s; remove it with `reeve remove-machine %s --force`", m.Trouble, m.ID)
	case m.Life == Dead && m.Trouble != "":
		return "cannot destroy its instance yet: " + m.Trouble
	case m.Life == Dead:
		return "destroying its instance"
	case m.Trouble != "":
		return m.InstanceStatus().Message
	case m.InstanceID == "":
		return "waiting for an instance"
	case m.IsController || agents.Connected(m.ID):
		return ""
	case m.Boot == "":
		return "waiting for its agent to start"
	}
	// Without the agent, nobody can say that no hook is running.
	return "its agent is not connected"
}

func (m Model) unitBusy(unit Unit, goal Goal, agents Agents) (reason string, failed bool) {
	p := m.Progress(unit.Name)
	// A forced removal is about to get past the failure by itself.
	if p.Failures > 0 && unit.Resolution == "" && unit.ForceAt.IsZero() {
		if goal.Status == "error" {
			return "", false
		}
		return fmt.Sprintf("hook failed: %q; see `reeve debug-log -i %s`, then run `reeve resolved %[2]s`", p.Failed.Name(), unit.Name), true
	}
	if !agents.Connected(unit.Machine) {
		return "waiting for machine " + unit.Machine, false
	}
	if h, ok := m.running(unit, agents); ok {
		return "running " + h.Name() + " hook", false
	}
	if run, ok := hook.Next(p, m.view(unit)); ok {
		return describeOwed(run), false
	}
	if unit.Life != Alive {
		return "being removed", false
	}
	if s := m.WorkloadStatus(unit, agents); goal.Status != "" && s.Value != goal.Status {
		return fmt.Sprintf("status is %s (%q), not %s", s.Value, s.Message, goal.Status), false
	}
	return "", false
}

func (m Model) applicationBusy(app Application, units []Unit) string {
	if app.Life != Alive {
		return "being removed"
	}
	holder := m.Leadership(app.Name).Holder
	if len(units) > 0 && !slices.ContainsFunc(units, func(u Unit) bool { return u.Name == holder }) {
		return "waiting for a leader to be elected"
	}
	return ""
}

// relationBusy also speaks for the units on a side that the goal leaves out:
// what they or their next leader are about to write will owe the other side
// a hook.
func (m Model) relationBusy(r Relation, goal Goal, agents Agents) (reason string, failed bool) {
	for _, side := range r.Sides {
		if goal.covers(side.Application) {
			continue
		}
		units := m.UnitsOf(side.Application)
		for _, unit := range units {
			if machine, _ := m.Machine(unit.Machine); machine.GaveUp {
				return fmt.Sprintf("waiting for machine %s: %s", machine.ID, machine.busy(agents)), true
			}
			if reason, failed := m.unitBusy(unit, Goal{}, agents); reason != "" {
				return fmt.Sprintf("waiting for unit %s: %s", unit.Name, reason), failed
			}
		}
		app, _ := m.Application(side.Application)
		if reason := m.applicationBusy(app, units); reason != "" {
			return fmt.Sprintf("waiting for application %s: %s", app.Name, reason), false
		}
	}
	switch {
	case r.Life != Alive:
		return "being removed", false
	case r.Status != m.DerivedStatus(r):
		return "waiting for its status to be updated", false
	}
	return "", false
}
