package state

import (
	"strings"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// Chronicler turns a trail's steps into past statuses. It does no I/O, and looks
// only at the entities that a step names.
type Chronicler struct {
	// Batch holds the statuses that have yet to be stored.
	Batch HistoryBatch

	model  Model
	agents recalled
	last   map[subject]Status
	// ended holds the units that may have become idle, and when.
	ended map[string]time.Time
	// workloads counts each application's units by the status that counted gives each.
	workloads map[string]map[string]int
	counted   map[string]string
	// stirred holds the applications whose status the current step may have changed.
	stirred map[string]bool
}

type subject struct{ entity, kind string }

// recalled is the agents as of the current step. The real ones may be further on.
type recalled struct {
	// connected has every machine whose agent has ever greeted the controller.
	connected map[string]bool
	runs      map[string]hook.Run
}

func (r recalled) Connected(machine string) bool   { return r.connected[machine] }
func (r recalled) LastRun(_, unit string) hook.Run { return r.runs[unit] }

// NewChronicler begins at a snapshot. It takes every agent to be connected, until
// RollCall finds otherwise.
func NewChronicler(m Model) *Chronicler {
	c := &Chronicler{
		model: m, agents: recalled{map[string]bool{}, map[string]hook.Run{}},
		last: map[subject]Status{}, ended: map[string]time.Time{},
		workloads: map[string]map[string]int{}, counted: map[string]string{}, stirred: map[string]bool{},
	}
	for machine := range scan[Machine](m.s, string(Machines), "") {
		if machine.Boot != "" {
			c.agents.connected[machine.ID] = true
		}
	}
	for unit := range scan[Unit](m.s, string(Units), "") {
		c.recount(unit.Name, m.WorkloadStatus(unit, c.agents).Value)
	}
	clear(c.stirred)
	return c
}

// Observe takes the next step.
func (c *Chronicler) Observe(step Footprint) {
	defer c.applications(step.at)
	if step.machine != "" {
		c.heard(step)
	}
	if step.after == nil {
		return
	}
	c.model = Model{step.after}
	for key := range step.keys {
		switch kind, name, _ := strings.Cut(key, "/"); kind {
		case "status":
			c.charmSaid(name)
		case "unit", "progress":
			c.unit(name, step.at)
		case "task":
			if t, _ := get[Task](step.after, key); t.Unit != "" && t.Shelved == 0 {
				c.unit(t.Unit, step.at)
			}
		case "application":
			c.stirred[name] = true
		case "machine":
			c.machine(name, step.at)
		case "ledger":
			r, _ := get[Resource](step.after, key)
			c.machine(r.Machine, step.at)
		}
	}
}

func (c *Chronicler) heard(step Footprint) {
	var units []string
	for name, run := range step.runs {
		if unit, _ := c.model.Unit(name); unit.Machine == step.machine {
			c.agents.runs[name], units = run, append(units, name)
		}
	}
	if _, noted := c.last[subject{step.machine, params.MachineAgentHistory}]; !noted || !c.agents.connected[step.machine] {
		c.agents.connected[step.machine] = true
		c.machine(step.machine, step.at)
	}
	for _, name := range units {
		c.unit(name, step.at)
	}
}

// RollCall notes the agents that have gone, and any machine of which nothing has been
// noted yet.
func (c *Chronicler) RollCall(agents Agents, now time.Time) {
	for machine := range scan[Machine](c.model.s, string(Machines), "") {
		_, noted := c.last[subject{machine.ID, params.MachineAgentHistory}]
		if c.agents.connected[machine.ID] && !agents.Connected(machine.ID) {
			c.agents.connected[machine.ID], noted = false, false
		}
		if !noted {
			c.machine(machine.ID, now)
		}
	}
	c.applications(now)
}

// Busy reports whether there is anything to settle or to store.
func (c *Chronicler) Busy() bool { return len(c.ended) > 0 || c.Batch.Size() > 0 }

// Settle notes the units that owe no more hooks. That is the one costly question, so
// it is asked once for a batch, and not after each hook.
func (c *Chronicler) Settle() {
	for name, at := range c.ended {
		unit, _ := c.model.Unit(name)
		s := c.model.AgentStatus(unit, c.agents)
		if s.Value != "executing" {
			c.note(name, params.UnitAgentHistory, s, at)
		}
	}
	clear(c.ended)
}

// charmSaid notes a status even if the operator sees another, as in a hook's retry.
func (c *Chronicler) charmSaid(entity string) {
	switch s, ok := get[statusRecord](c.model.s, statusRecord{Entity: entity}.key()); {
	case ok && names.IsUnit(entity):
		c.workload(entity, s.Status, s.Since)
	case ok:
		c.note(entity, params.ApplicationHistory, s.Status, s.Since)
	}
}

func (c *Chronicler) machine(id string, at time.Time) {
	machine, ok := get[Machine](c.model.s, Machine{ID: id}.key())
	if !ok {
		delete(c.agents.connected, id)
		c.forget(id, params.InstanceHistory, params.MachineAgentHistory)
		return
	}
	if _, known := c.agents.connected[id]; !known && machine.Boot != "" {
		c.agents.connected[id] = true // Its greeting is stored just before it counts as connected.
	}
	c.note(id, params.InstanceHistory, c.model.InstanceStatus(machine), at)
	if c.note(id, params.MachineAgentHistory, c.model.MachineAgentStatus(machine, c.agents), at) {
		for _, unit := range c.model.UnitsOn(id) {
			c.unit(unit.Name, at)
		}
	}
}

func (c *Chronicler) unit(name string, at time.Time) {
	unit, ok := get[Unit](c.model.s, Unit{Name: name}.key())
	if !ok {
		c.recount(name, "")
		delete(c.agents.runs, name)
		delete(c.ended, name)
		c.forget(name, params.WorkloadHistory, params.UnitAgentHistory)
		return
	}
	s := c.model.StandingOf(unit, c.agents)
	c.workload(name, s.Workload(), at)
	_, inTask := c.model.runningTask(name)
	switch skipped := s.running && s.run.Skip; {
	case !s.connected || !skipped && (inTask || s.running && s.run.Hook.Kind != hook.UpdateStatus):
		c.note(name, params.UnitAgentHistory, s.Agent(), at)
		delete(c.ended, name)
	case c.last[subject{name, params.UnitAgentHistory}].Value != "idle":
		c.ended[name] = at
	}
}

func (c *Chronicler) workload(unit string, s Status, at time.Time) {
	if c.note(unit, params.WorkloadHistory, s, at) {
		c.recount(unit, s.Value)
	}
}

// recount moves a unit from its last workload status to another, or to none.
func (c *Chronicler) recount(unit, value string) {
	app := names.ApplicationOf(unit)
	if c.workloads[app] == nil {
		c.workloads[app] = map[string]int{}
	}
	c.workloads[app][c.counted[unit]]--
	c.workloads[app][value]++
	if c.counted[unit], c.stirred[app] = value, true; value == "" {
		delete(c.counted, unit)
	}
}

// applications notes a derived status without a message, which would be any one unit's.
func (c *Chronicler) applications(at time.Time) {
	for name := range c.stirred {
		app, ok := get[Application](c.model.s, Application{Name: name}.key())
		if !ok {
			delete(c.workloads, name)
			c.forget(name, params.ApplicationHistory)
			continue
		}
		var present []Status
		for _, value := range workloadStatuses {
			if c.workloads[name][value] > 0 {
				present = append(present, Status{Value: value})
			}
		}
		c.note(name, params.ApplicationHistory, c.model.ApplicationStatus(app, present), at)
	}
	clear(c.stirred)
}

// note adds a status to the batch, unless it is the entity's last.
func (c *Chronicler) note(entity, kind string, s Status, at time.Time) bool {
	key := subject{entity, kind}
	if c.last[key].same(s) {
		return false
	}
	s.Since = at
	c.last[key] = s
	c.Batch.add(entity, PastStatus{kind, s})
	return true
}

func (c *Chronicler) forget(entity string, kinds ...string) {
	for _, kind := range kinds {
		delete(c.last, subject{entity, kind})
	}
}
