package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/task"
)

const (
	maxTasksAtOnce = 10_000
	// maxTasksOnMachine bounds those that have not finished.
	maxTasksOnMachine = 200
	// taskSequence numbers operations and tasks alike, as in Juju.
	taskSequence = "task"
	operations   = "operation/"
)

// Operation is the tasks that were asked for together. Their ids follow its own.
type Operation struct {
	ID      int    `json:"id"`
	Summary string `json:"summary"`
	// Fail says why some tasks could not be added.
	Fail     string    `json:"fail,omitempty"`
	Enqueued time.Time `json:"enqueued"`
	Count    int       `json:"count"`
	// Tasks is not set in a record. They may lack what only the archive's tasks have.
	Tasks []Task `json:"tasks,omitempty"`
}

func (o Operation) key() string { return operations + ordinal(o.ID) }

func (o Operation) indexes() []string {
	if o.Count == 0 {
		return []string{string(FinishedTasks) + o.key()}
	}
	return nil
}

func (m Model) withTasks(o Operation) Operation {
	o.Tasks = make([]Task, o.Count)
	for i := range o.Tasks {
		o.Tasks[i], _ = m.task(o.ID + 1 + i)
	}
	return o
}

// Status sums up those of the tasks.
func (o Operation) Status() task.Status {
	for _, status := range task.Statuses() {
		if status == task.Error && o.Fail != "" || slices.ContainsFunc(o.Tasks, func(t Task) bool { return t.Status == status }) {
			return status
		}
	}
	return task.Error
}

// Times returns when the first task started and when the last finished, if they have.
func (o Operation) Times() (started, completed time.Time) {
	completed = o.Enqueued
	for _, t := range o.Tasks {
		if !t.Started.IsZero() && (started.IsZero() || t.Started.Before(started)) {
			started = t.Started
		}
		if t.Completed.After(completed) {
			completed = t.Completed
		}
	}
	if !o.Status().Finished() {
		return started, time.Time{}
	}
	return started, completed
}

// NewTask asks for a task.
type NewTask struct {
	// Receiver is a unit, "db/leader", or a machine.
	Receiver string
	Name     string
	Params   map[string]any
	// These two, if set, take the place of what the charm says.
	Parallel *bool
	Group    *string
	// Err, if set, is why the request cannot be met.
	Err error
}

// Enqueued is a new task, or why there is none.
type Enqueued struct {
	Task Task
	Err  error
}

// Enqueue adds an operation and returns its id. A task that is refused does not
// keep the others from running.
func (tx ModelTx) Enqueue(asked []NewTask) (int, []Enqueued, error) {
	if len(asked) == 0 || len(asked) > maxTasksAtOnce {
		return 0, nil, fault.New(errors.NotValid, "cannot run %d tasks; ask for 1 to %d at a time", len(asked), maxTasksAtOnce)
	}
	o := Operation{ID: tx.t.next(taskSequence, 1), Enqueued: tx.t.now}
	results, name := make([]Enqueued, len(asked)), asked[0].Name
	var receivers, refusals []string
	for i, a := range asked {
		t, err := tx.newTask(a)
		if err != nil {
			refusals = append(refusals, err.Error())
		} else {
			t.ID, t.Operation, t.Enqueued = tx.t.next(taskSequence, 1), o.ID, tx.t.now
			tx.t.put(t)
			o.Count++
		}
		if a.Name != name {
			name = "several actions"
		}
		results[i], receivers = Enqueued{t, err}, append(receivers, cmp.Or(t.Receiver(), a.Receiver))
	}
	o.Summary = task.Clip(fmt.Sprintf("%s run on %s", name, strings.Join(receivers, ",")))
	o.Fail = task.Clip(strings.Join(slices.Compact(refusals), "; "))
	tx.t.put(o)
	return o.ID, results, nil
}

func (m Model) newTask(a NewTask) (Task, error) {
	if a.Err != nil {
		return Task{}, a.Err
	}
	t, action, err := m.findAction(a.Receiver, a.Name)
	if err != nil {
		return Task{}, err
	}
	if len(list[Task](m.s, tasksIn(t.Machine))) >= maxTasksOnMachine {
		return Task{}, fault.New(errors.QuotaLimitExceeded, "machine %s has the limit of %d tasks that have not finished; wait for some, or use `reeve cancel-task`", t.Machine, maxTasksOnMachine)
	}
	if t.Params, err = action.Params(a.Params); err != nil {
		return Task{}, fault.New(errors.NotValid, "the parameters of %s are not valid: %v", a.Name, err)
	}
	t.Name, t.Status = a.Name, task.Pending
	t.Parallel, t.Group = *cmp.Or(a.Parallel, &action.Parallel), task.Clip(*cmp.Or(a.Group, &action.Group))
	return t, nil
}

// findAction returns an action, and a task that says only where it is to run.
func (m Model) findAction(receiver, name string) (Task, charm.Action, error) {
	if names.IsMachine(receiver) || !strings.Contains(receiver, "/") {
		machine, err := m.Machine(receiver)
		switch {
		case err != nil:
		case machine.IsController:
			err = errNoAgent(machine)
		case machine.Life == Dead:
			err = machine.mustLive("machine", machine.ID)
		case name != task.Exec:
			err = fault.New(errors.NotValid, "a machine has no actions; run %.64q on a unit", name)
		}
		return Task{Machine: receiver}, charm.ExecAction(), err
	}
	unit, err := m.unitOrLeader(receiver)
	t := Task{Machine: unit.Machine, Unit: unit.Name}
	if err != nil || name == task.Exec {
		return t, charm.ExecAction(), err
	}
	actions := m.CharmOf(m.ApplicationFor(unit)).Meta.Actions
	action, ok := actions[name]
	if !ok {
		err = fault.New(errors.NotFound, "action %.64q not defined on unit %q; %s", name, unit.Name,
			spelling.Hint(name, slices.Collect(maps.Keys(actions)), "`reeve actions "+unit.Application()+"` lists them"))
	}
	return t, action, err
}

func errNoAgent(machine Machine) error {
	return fault.New(errors.NotSupported, "machine %s runs the controller, and has no agent to run commands; use `reeve ssh`", machine.ID)
}

func (m Model) unitOrLeader(name string) (Unit, error) {
	app, ok := strings.CutSuffix(name, "/leader")
	if !ok {
		return m.Unit(name)
	}
	if _, err := m.Application(app); err != nil {
		return Unit{}, err
	}
	unit, err := m.Unit(m.Leadership(app).Holder)
	if err != nil {
		err = fault.New(errors.NotFound, "application %s has no leader at present; wait for one with `reeve wait %[1]s`, or name a unit", app)
	}
	return unit, err
}

// ExecTargets says where a command is to run.
type ExecTargets struct {
	// AllMachines leaves out the controller's.
	AllMachines                   bool
	Machines, Applications, Units []string
}

// ExecTasks returns a task like the given one for each target, once.
func (m Model) ExecTasks(like NewTask, on ExecTargets) (tasks []NewTask, _ error) {
	seen := map[string]bool{}
	add := func(receiver string, err error) {
		if like.Receiver, like.Err = receiver, err; err != nil || !seen[receiver] {
			tasks, seen[receiver] = append(tasks, like), err == nil
		}
	}
	for _, name := range on.Units {
		unit, err := m.unitOrLeader(name)
		add(cmp.Or(unit.Name, name), err)
	}
	for _, name := range on.Applications {
		_, err := m.Application(name)
		units := m.UnitsOf(name)
		if err != nil || len(units) == 0 {
			add(name, cmp.Or(err, fault.New(errors.NotFound, "application %s has no units", name)))
			continue
		}
		slices.SortFunc(units, func(a, b Unit) int { return names.Compare(a.Name, b.Name) })
		for _, unit := range units {
			add(unit.Name, nil)
		}
	}
	for _, id := range on.Machines {
		machine, err := m.Machine(id)
		if machine.IsController {
			return nil, errNoAgent(machine)
		}
		add(id, err)
	}
	for _, machine := range m.Machines() {
		if on.AllMachines && !machine.IsController && machine.Life != Dead {
			add(machine.ID, nil)
		}
	}
	if on.AllMachines && len(tasks) == 0 {
		return nil, fault.New(errors.NotValid, "the model has no machine with an agent to run commands; add one with `reeve add-machine`")
	}
	return tasks, nil
}
