package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/hook"
)

// Busy is one thing that keeps a model from having settled.
type Busy struct {
	// Entity reads as "unit db/0".
	Entity string
	Reason string
	// Failed means that it will not clear without the operator.
	Failed bool
	// Remedy says which command clears it, if any does.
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
	note := func(b Busy) {
		if b.Reason != "" {
			busy = append(busy, b)
		}
	}
	for _, machine := range m.Machines() {
		covered := func(u Unit) bool { return goal.covers(u.Application()) }
		if len(goal.Applications) == 0 || slices.ContainsFunc(m.UnitsOn(machine.ID), covered) {
			note(m.machineBusy(machine, agents))
		}
	}
	for _, app := range m.Applications() {
		if !goal.covers(app.Name) {
			continue
		}
		units := m.UnitsOf(app.Name)
		for _, unit := range units {
			note(m.unitBusy(unit, goal, agents))
		}
		note(m.applicationBusy(app, units))
	}
	for _, r := range m.Relations() {
		if slices.ContainsFunc(r.Sides, func(s hook.Side) bool { return goal.covers(s.Application) }) {
			note(m.relationBusy(r, goal, agents))
		}
	}
	for _, b := range m.cloudBusy() {
		// What was forced out must not hold up the rest of the model after all.
		if m.Info().Life != Alive || len(goal.Applications) == 0 && b.Remedy == "" {
			note(b)
		}
	}
	if m.Firewall().Due {
		note(m.firewallBusy())
	}
	return busy
}

// StillBusy drops, from the front of what Unsettled has listed, all that comes before the first
// unit which is still busy. While anything is left, the model has not settled.
func (m Model) StillBusy(busy []Busy, goal Goal, agents Agents) []Busy {
	for i, b := range busy {
		if name, isUnit := strings.CutPrefix(b.Entity, "unit "); isUnit {
			if unit, err := m.Unit(name); err == nil {
				if now := m.unitBusy(unit, goal, agents); now.Failed {
					return nil
				} else if now.Reason != "" {
					return busy[i:]
				}
			}
		}
	}
	return nil
}

func (m Model) machineBusy(machine Machine, agents Agents) Busy {
	if b, busy := m.restoreBusy(machine, agents); busy {
		return b
	}
	b := Busy{Entity: "machine " + machine.ID}
	r, _ := m.ResourceOf(machine)
	switch survey := m.Ledger().Survey(); {
	case machine.Life == Dead:
		return m.choreBusy(b.Entity, "its instance", r, m.forceMachine(machine))
	case machine.Life == Dying && machine.Enrolled() && m.vacated(machine):
		if b.Reason = "waiting for its containers to go"; !agents.Connected(machine.ID) {
			b.Reason, b.Remedy = "its agent, which has to see to its containers, is not connected", m.agentRemedy(machine)
		}
	case machine.unstarted() && machine.Host() != "" && !agents.Connected(machine.Host()):
		host, _ := m.Machine(machine.Host())
		cause := m.machineBusy(host, agents)
		b.Reason, b.Failed, b.Remedy = "waiting for machine "+host.ID+": "+cause.Reason, cause.Failed, cause.Remedy
	case machine.GaveUp:
		b.Reason, b.Failed = "cannot start an instance: "+machine.Trouble, true
		if machine.InstanceID != "" {
			b.Reason = machine.Trouble
		}
		if b.Remedy = "mend the cause, then run " + m.command("retry-provisioning %s", machine.ID); r.Existing {
			b.Remedy = m.agentRemedy(machine)
		}
	case machine.InstanceID == "" && survey.Rejected:
		b.Reason, b.Remedy = survey.Trouble, m.cloudRemedy("")
	case machine.Trouble != "" || machine.Deploying:
		b.Reason = m.InstanceStatus(machine).Message
	case machine.InstanceID == "":
		b.Reason = "waiting for an instance"
	case m.Lag(machine).Reason != "" && (machine.Joined() || agents.Connected(machine.ID)):
		return m.Lag(machine)
	case machine.Joined():
		return m.memberBusy(machine)
	case agents.Connected(machine.ID):
		b.Reason = m.taskBusy(machine.ID)
	case r.Missing:
		b.Reason, b.Failed = m.InstanceStatus(machine).Message, machine.ForceAt.IsZero()
		b.Remedy = "run " + cmp.Or(m.forceModel(), m.forceCommand("machine", machine.ID))
	case !machine.Enrolled():
		b.Reason = "waiting for its agent to start"
	default:
		// Without the agent, nobody can say that no hook is running.
		b.Reason, b.Remedy = "its agent is not connected", m.agentRemedy(machine)
	}
	return b
}

func (m Model) unitBusy(unit Unit, goal Goal, agents Agents) Busy {
	b, p := Busy{Entity: "unit " + unit.Name}, m.Progress(unit.Name)
	// A forced removal is about to get past the failure by itself.
	if p.Failures > 0 && unit.Resolution == "" && unit.ForceAt.IsZero() {
		if goal.Status != "error" {
			b.Reason, b.Failed = fmt.Sprintf("hook failed: %q", p.Failed.Name()), true
			b.Remedy = fmt.Sprintf("see %s, then run %s", m.command("debug-log -i %s", unit.Name), m.command("resolved %s", unit.Name))
			if command := m.forcePast(unit); command != "" {
				b.Remedy += "; to skip its hooks, run " + command
			}
		}
		return b
	}
	if !agents.Connected(unit.Machine) {
		b.Reason = "waiting for machine " + unit.Machine
	} else if h, ok := m.running(unit, agents); ok {
		b.Reason = "running " + h.Name() + " hook"
	} else if run, ok := hook.Next(p, m.view(unit)); ok {
		b.Reason = describeOwed(run) + m.behindTask(unit)
	} else if task := m.taskBusy(unit.Name); task != "" {
		b.Reason = task
	} else if m.s.has(subordinatesOf(unit.Name)) && unit.Life != Alive {
		b.Reason = "waiting for its subordinates to go"
	} else if unit.Life != Alive {
		b.Reason = "being removed"
	} else if s := m.WorkloadStatus(unit, agents); goal.Status != "" && s.Value != goal.Status {
		b.Reason = fmt.Sprintf("status is %s (%q), not %s", s.Value, s.Message, goal.Status)
	}
	return b
}

func (m Model) applicationBusy(app Application, units []Unit) Busy {
	b, holder := Busy{Entity: "application " + app.Name}, m.Leadership(app.Name).Holder
	switch {
	case app.Life != Alive:
		b.Reason = "being removed"
	case len(units) > 0 && !slices.ContainsFunc(units, func(u Unit) bool { return u.Name == holder }):
		b.Reason = "waiting for a leader to be elected"
	default:
		return cmp.Or(m.rolloutBusy(app), b)
	}
	return b
}

// relationBusy also speaks for the units on a side that the goal leaves out:
// what they or their next leader are about to write will owe the other side
// a hook.
func (m Model) relationBusy(r Relation, goal Goal, agents Agents) Busy {
	b := Busy{Entity: "relation " + strconv.Quote(r.String())}
	for _, side := range r.Sides {
		if goal.covers(side.Application) {
			continue
		}
		if cause := m.sideBusy(side.Application, agents); cause.Reason != "" {
			cause.Entity, cause.Reason = b.Entity, "waiting for "+cause.Entity+": "+cause.Reason
			return cause
		}
	}
	switch {
	case r.Life != Alive:
		b.Reason = "being removed"
	case r.Status != m.DerivedStatus(r):
		b.Reason = "waiting for its status to be updated"
	}
	return b
}

// sideBusy returns the first thing in an application that is not at rest.
func (m Model) sideBusy(name string, agents Agents) Busy {
	units := m.UnitsOf(name)
	for _, unit := range units {
		machine, _ := m.Machine(unit.Machine)
		if b := m.machineBusy(machine, agents); b.Failed {
			return b
		}
		if b := m.unitBusy(unit, Goal{}, agents); b.Reason != "" {
			return b
		}
	}
	app, _ := m.Application(name)
	return m.applicationBusy(app, units)
}
