package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/rollout"
)

// RolloutsDue lists the applications whose rollouts have a step to take. active
// says whether any could come to have one without the operator's doing.
func (m Model) RolloutsDue(agents Agents) (due []string, active bool) {
	for r := range scan[rolloutRecord](m.s, string(ActiveRollouts), "") {
		if app, _ := m.Application(r.Application); app.Life == Alive {
			if active = true; m.rolloutStep(r, agents).Wait == "" {
				due = append(due, r.Application)
			}
		}
	}
	return due, active
}

// AdvanceRollout takes the step that is due, if one still is, and describes it.
func (tx ModelTx) AdvanceRollout(name string, agents Agents) string {
	app, _ := tx.Application(name)
	r := tx.rollout(name)
	if app.Life != Alive || !r.active() {
		return ""
	}
	switch step := tx.rolloutStep(r, agents); {
	case step.Wait != "":
		return ""
	case step.Pause != "":
		r.Pause = step.Pause
		tx.t.put(r)
		return "paused the rolling refresh: " + step.Pause
	case r.Phase == rollingBack && step.Finish:
		tx.t.remove(r.key())
		return "rolled back to " + app.CharmURL
	case r.Phase == rollingBack:
		for _, unit := range step.Release {
			tx.rescueUnit(unit)
		}
		return fmt.Sprintf("rolling back the failed units %v", step.Release)
	case step.Finish:
		tx.finishRollout(r, app)
		return "finished the rolling refresh to " + app.CharmURL
	default:
		batch := map[string]string{}
		for _, unit := range step.Release {
			batch[unit] = tx.CharmStatus(unit).Value
		}
		tx.release(r, app, batch)
		tx.retryUpgrades(name)
		return fmt.Sprintf("refreshing %v to %s", step.Release, app.CharmURL)
	}
}

// ResumeRollout goes on from a pause, taking the units' present statuses to be good
// enough, and returns the charm's URL. A batch size of 0 stays as it is.
func (tx ModelTx) ResumeRollout(name string, batchSize int, agents Agents) (string, error) {
	app, err := tx.Application(name)
	r := tx.rollout(name)
	switch {
	case err != nil:
		return "", err
	case r.Phase != rolling:
		return "", fault.New(errors.NotFound, "%s has no rolling refresh to resume; start one with --path and --rolling", name)
	case batchSize < 0:
		return "", errBatchSize(batchSize)
	}
	// A failure shows in status a moment before the pause is stored.
	if view := tx.rolloutView(r, agents); r.Pause != "" || rollout.Next(view).Pause != "" {
		r.Batch = maps.Clone(r.Batch)
		for _, u := range view.Units {
			if u.Was != "" && rollout.Worse(u.Status, u.Was) {
				r.Batch[u.Name] = u.Status
			}
		}
	}
	r.Pause, r.BatchSize = "", cmp.Or(batchSize, r.BatchSize)
	tx.t.put(r)
	return app.CharmURL, nil
}

func (m Model) rolloutStep(r rolloutRecord, agents Agents) rollout.Step {
	if r.Phase == rolling {
		return rollout.Next(m.rolloutView(r, agents))
	}
	// A rollback lasts while a hook of the abandoned charm may yet fail.
	var failed []string
	step := rollout.Step{Finish: true}
	for _, unit := range m.UnitsOf(r.Application) {
		if m.rescue(unit) != "" {
			failed = append(failed, unit.Name)
		} else if b := m.unitBusy(unit, Goal{}, agents); step.Finish && b.Reason != "" && !b.Failed {
			step = rollout.Step{Wait: unit.Name + ": " + b.Reason}
		}
	}
	if len(failed) > 0 {
		return rollout.Step{Release: failed}
	}
	return step
}

func (m Model) rolloutView(r rolloutRecord, agents Agents) rollout.View {
	v, leader, doubt := rollout.View{BatchSize: r.BatchSize}, m.Leadership(r.Application).Holder, false
	for _, unit := range m.UnitsOf(r.Application) {
		if unit.Life != Alive {
			continue
		}
		machine, _ := m.Machine(unit.Machine)
		status, busy := m.CharmStatus(unit.Name), m.unitBusy(unit, Goal{}, agents)
		u := rollout.Unit{
			Name: unit.Name, Leader: unit.Name == leader, Held: r.holds(unit.Name), Was: r.Batch[unit.Name],
			Status: status.Value, Message: status.Message, Busy: busy.Reason, Lost: machine.Boot != "" && !agents.Connected(machine.ID),
		}
		if busy.Failed {
			u.Status, u.Message, u.Busy = rollout.Failed, busy.Reason, ""
		}
		v.Units, doubt = append(v.Units, u), doubt || u.Was != "" && rollout.Worse(u.Status, u.Was)
	}
	slices.SortFunc(v.Units, func(a, b rollout.Unit) int { return names.Compare(a.Name, b.Name) })
	// Only then does it matter, and the neighbours may be many.
	v.Stirring = doubt && m.stirring(r.Application, agents)
	return v
}

// stirring reports whether a unit of an application, or of one that is related to
// it, has work that its agent is there to do.
func (m Model) stirring(name string, agents Agents) bool {
	apps := map[string]bool{name: true}
	for _, r := range m.RelationsOf(name) {
		for _, side := range r.Sides {
			apps[side.Application] = true
		}
	}
	for app := range apps {
		for _, unit := range m.UnitsOf(app) {
			if b := m.unitBusy(unit, Goal{}, agents); b.Reason != "" && !b.Failed && agents.Connected(unit.Machine) {
				return true
			}
		}
	}
	return false
}

// RolloutNote says how an application's rolling refresh or rollback stands, if it has one.
func (m Model) RolloutNote(app Application, agents Agents) string {
	b := m.rolloutBusy(app)
	if b.Reason != "" && !b.Failed {
		if wait := m.rolloutStep(m.rollout(app.Name), agents).Wait; wait != "" {
			b.Reason += "; " + wait
		}
	}
	return b.Reason
}

func (m Model) rolloutBusy(app Application) Busy {
	r := m.rollout(app.Name)
	if app.Life != Alive || r.Phase != rolling && r.Phase != rollingBack {
		return Busy{}
	}
	b := Busy{Entity: "application " + app.Name, Reason: "rolling back to " + app.CharmURL}
	if r.Phase == rolling {
		units := m.UnitsOf(app.Name)
		all := len(units)
		reached := len(slices.DeleteFunc(units, func(u Unit) bool { return r.holds(u.Name) }))
		b.Reason = fmt.Sprintf("rolling refresh at %d of %d units", reached, all)
	}
	if r.Pause != "" {
		b.Reason, b.Failed = b.Reason+" is paused: "+r.Pause, true
		b.Remedy = fmt.Sprintf("to go on, run %s; to go back, run %s", m.command("refresh %s --resume", app.Name), m.command("refresh %s --rollback", app.Name))
	}
	return b
}

// RefreshNote is RolloutNote with, after a pause, the commands that end it.
func (m Model) RefreshNote(app Application, agents Agents) string {
	note := m.RolloutNote(app, agents)
	if remedy := m.rolloutBusy(app).Remedy; remedy != "" {
		note += "; " + remedy
	}
	return note
}
