package provisioner

import (
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/state"
)

// action is what the provisioner can do.
type action int

const (
	// survey holds the ledger against the cloud's list, or a host's.
	survey action = iota
	// start gives a machine an instance.
	start
	// abandon gives up on a start that nobody is making any more.
	abandon
	// expire fails a machine whose agent is late.
	expire
	// tend destroys or marks an entry's instance.
	tend
	// free gives back a container's addresses.
	free
	// interrupt cuts short a start whose machine has been removed.
	interrupt
)

// task is one step, and what it is for.
type task struct {
	action   action
	machine  string
	resource state.Resource
	// host, if set, is the machine whose agent is called in place of the cloud.
	host string
	// troubled means that the records still show its last failure. Clearing that
	// is how an operator asks for a try at once.
	troubled bool
}

// key is the same for tasks that must not run at once.
func (t task) key() string {
	switch t.action {
	case survey:
		return "survey " + t.host
	case tend:
		return t.resource.Key()
	case free:
		// A call to a host that has been destroyed may hang, and must not hold this up.
		return "free " + t.resource.Key()
	default:
		return "machine " + t.machine
	}
}

// lane names the tasks that share a limit. Each action has room of its own, so that
// wedged destroys stop no start, and so has each host.
type lane struct {
	action action
	host   string
	// existing is for the hosts about which no cloud is called.
	existing bool
}

func (t task) lane() lane { return lane{t.action, t.host, t.action == tend && t.resource.Existing} }

// facts are what a plan rests on, beside the ledger.
type facts struct {
	unstarted, late []state.Machine
	// surveyDue says whether it is time to list a host's containers or, given no
	// host, the cloud's instances.
	surveyDue func(host string) bool
	connected func(host string) bool
	running   func(task) bool
}

// plan returns the steps that bring the cloud closer to the records, leaving
// out whatever a task under way already has in hand.
func plan(ledger state.Ledger, f facts) []task {
	var tasks []task
	add := func(t task) {
		if !f.running(t) {
			tasks = append(tasks, t)
		}
	}
	s := ledger.Survey()
	if ledger.Closed() {
		return nil
	} else if s.Due || f.surveyDue("") {
		add(task{action: survey, troubled: s.Trouble != ""})
	}
	for r := range ledger.All() {
		t := task{machine: r.Machine, resource: r, troubled: r.Trouble != ""}
		switch chore := ledger.Chore(r); {
		case chore == state.ToEnd && !f.running(task{action: start, machine: r.Machine}):
			t.action = abandon
			tasks = append(tasks, t)
		case chore == state.ToEnd && r.State == harvest.Doomed:
			t.action = interrupt
			tasks = append(tasks, t)
		case chore == state.ToFree && !s.Rejected:
			t.action = free
			add(t)
		case chore != state.ToDestroy && chore != state.ToMark:
		case r.IsContainer():
			if t, ok := f.onHost(t, tend, r.Host(), r.Trouble); ok {
				add(t)
			}
		case !s.Rejected || r.Existing:
			t.action = tend
			add(t)
		}
		if t, ok := f.hostSurvey(ledger, r); ok {
			add(t)
		}
	}
	for _, m := range f.unstarted {
		if host := m.Host(); !s.Rejected && (host == "" || f.connected(host)) {
			add(task{action: start, machine: m.ID, host: host, troubled: m.Trouble != ""})
		}
	}
	for _, m := range f.late {
		add(task{action: expire, machine: m.ID, resource: state.Resource{Token: m.Token}})
	}
	return tasks
}

// onHost completes a task for a host. One that is away is tried once, so that the
// records say why nothing happens, and again the moment that it is back.
func (f facts) onHost(t task, a action, host, trouble string) (task, bool) {
	away := trouble == awayFrom(host)
	t.action, t.host, t.troubled = a, host, trouble != "" && !away
	return t, !away || f.connected(host)
}

// hostSurvey returns that of an entry's containers, if it has any and one is due.
func (f facts) hostSurvey(ledger state.Ledger, host state.Resource) (task, bool) {
	hosted := ledger.Hosted(host)
	if len(hosted) == 0 || host.State != harvest.InUse {
		return task{}, false
	}
	var sought []state.Resource
	for _, r := range hosted {
		if ledger.Chore(r) != state.ToSeek {
			continue
		} else if sought = append(sought, r); r.Trouble == "" {
			break
		}
	}
	if len(sought) > 0 {
		return f.onHost(task{resource: host}, survey, host.Machine, sought[len(sought)-1].Trouble)
	}
	return task{action: survey, host: host.Machine, resource: host}, f.surveyDue(host.Machine) && f.connected(host.Machine)
}
