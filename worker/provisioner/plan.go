package provisioner

import (
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/state"
)

// action is what the provisioner can do.
type action int

const (
	// survey holds the ledger against the cloud's list.
	survey action = iota
	// start gives a machine an instance.
	start
	// abandon gives up on a start that nobody is making any more.
	abandon
	// expire fails a machine whose agent is late.
	expire
	// tend destroys or marks an entry's instance.
	tend
	// interrupt cuts short a start whose machine has been removed.
	interrupt
)

// task is one step, and what it is for.
type task struct {
	action   action
	machine  string
	resource state.Resource
	// troubled means that the records still show its last failure. Clearing that
	// is how an operator asks for a try at once.
	troubled bool
}

// key is the same for tasks that must not run at once.
func (t task) key() string {
	switch t.action {
	case survey:
		return "survey"
	case tend:
		return t.resource.Key()
	default:
		return "machine " + t.machine
	}
}

// plan returns the steps that bring the cloud closer to the records, leaving
// out whatever a task under way already has in hand.
func plan(ledger state.Ledger, unstarted, late []state.Machine, surveyDue bool, running func(task) bool) []task {
	var tasks []task
	add := func(t task) {
		if !running(t) {
			tasks = append(tasks, t)
		}
	}
	s := ledger.Survey()
	if ledger.Closed() {
		return nil
	} else if s.Due || surveyDue {
		add(task{action: survey, troubled: s.Trouble != ""})
	}
	for _, r := range ledger.Resources() {
		t := task{machine: r.Machine, resource: r, troubled: r.Trouble != ""}
		switch chore := ledger.Chore(r); {
		case chore == state.ToEnd && !running(task{action: start, machine: r.Machine}):
			t.action = abandon
			tasks = append(tasks, t)
		case chore == state.ToEnd && r.State == harvest.Doomed:
			t.action = interrupt
			tasks = append(tasks, t)
		case (chore == state.ToDestroy || chore == state.ToMark) && (!s.Rejected || r.Existing):
			t.action = tend
			add(t)
		}
	}
	for _, m := range unstarted {
		if !s.Rejected {
			add(task{action: start, machine: m.ID, troubled: m.Trouble != ""})
		}
	}
	for _, m := range late {
		add(task{action: expire, machine: m.ID, resource: state.Resource{Token: m.Token}})
	}
	return tasks
}
