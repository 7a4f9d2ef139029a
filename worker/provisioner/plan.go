package provisioner

import "github.com/reeve-project/reeve/state"

// action is what the provisioner can do about a machine or a ledger entry.
type action int

const (
	// start gives a machine an instance.
	start action = iota
	// abandon gives up on a start that nobody is making any more.
	abandon
	// reap destroys what is doomed.
	reap
)

// task is one step, and what it is for.
type task struct {
	action   action
	machine  string
	resource state.Resource
}

// key is the same for tasks that must not run at once.
func (t task) key() string {
	if t.action == start {
		return "machine " + t.machine
	}
	return t.resource.Token
}

// plan returns the steps that bring the cloud closer to the model, leaving out
// whatever a task under way already has in hand.
func plan(machines []state.Machine, ledger []state.Resource, busy func(key string) bool) []task {
	var tasks []task
	for _, r := range ledger {
		// A start's token is not known until it has been recorded.
		starting := r.InstanceID == "" && busy(task{action: start, machine: r.Machine}.key())
		switch {
		case starting || busy(r.Token):
		case r.State == state.Starting:
			tasks = append(tasks, task{action: abandon, machine: r.Machine, resource: r})
		case r.State == state.Doomed:
			tasks = append(tasks, task{action: reap, machine: r.Machine, resource: r})
		}
	}
	for _, m := range machines {
		if t := (task{action: start, machine: m.ID}); m.Life == state.Alive && m.Token == "" && !m.GaveUp && !busy(t.key()) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
