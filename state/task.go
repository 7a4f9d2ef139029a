package state

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/task"
)

// FinishedTasks covers the tasks and operations that may be ready to be shelved.
const FinishedTasks Topic = "finished-task/"

// Task is one run of an action or a command. Once it has finished it moves to
// the model's archive.
type Task struct {
	ID        int    `json:"id"`
	Operation int    `json:"operation"`
	Machine   string `json:"machine"`
	// Unit is empty for a command on the machine itself.
	Unit     string      `json:"unit,omitempty"`
	Name     string      `json:"name"`
	Parallel bool        `json:"parallel,omitempty"`
	Group    string      `json:"group,omitempty"`
	Status   task.Status `json:"status"`
	// Attempt names the one start that was allowed.
	Attempt   string    `json:"attempt,omitempty"`
	Enqueued  time.Time `json:"enqueued"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
	// Shelved, if not 0, is the size of the task in the archive. The rest is then only there.
	Shelved int `json:"shelved,omitempty"`

	Params  json.RawMessage `json:"params,omitempty"`
	Message string          `json:"message,omitempty"`
	Output  task.Output     `json:"output,omitzero"`
	// Log holds the last of the Logged lines. A record has neither, since its
	// lines are records of their own.
	Log    []task.Line `json:"log,omitempty"`
	Logged int         `json:"logged,omitempty"`
}

// ordinal is a number as a key that sorts.
func ordinal(n int) string { return fmt.Sprintf("%012d", n) }

func (t Task) key() string { return "task/" + ordinal(t.ID) }

func (t Task) indexes() []string {
	switch {
	case !t.Status.Finished():
		return []string{tasksIn(t.Machine) + ordinal(t.ID), tasksOf(t.Receiver()) + ordinal(t.ID)}
	case t.Shelved == 0:
		return []string{string(FinishedTasks) + t.key()}
	}
	return nil
}

// These have a colon for the same reason as unitsOn.
func tasksIn(machine string) string  { return "task-on/" + machine + ":/" }
func tasksOf(receiver string) string { return "task-of/" + receiver + ":/" }

// Receiver is the name of the task's unit, or else the number of its machine.
func (t Task) Receiver() string { return cmp.Or(t.Unit, t.Machine) }

// taskLine is one line of a task's log.
type taskLine struct {
	Task   int `json:"task"`
	Number int `json:"number"`
	task.Line
}

func (l taskLine) key() string { return logOfTask(l.Task) + ordinal(l.Number) }

func logOfTask(id int) string { return "task-line/" + ordinal(id) + "/" }

// TaskTopics covers all that can happen to one task.
func TaskTopics(id int) []Topic { return []Topic{Topic(Task{ID: id}.key()), Topic(logOfTask(id))} }

func (m Model) task(id int) (Task, bool) { return get[Task](m.s, Task{ID: id}.key()) }

// TaskHasNews reports whether a task has finished, or has logged more than so many lines.
func (m Model) TaskHasNews(id, logged int) bool {
	for range scan[taskLine](m.s, logOfTask(id), ordinal(logged)) {
		return true
	}
	t, ok := m.task(id)
	return !ok || t.Status.Finished()
}

// withLog fills in the log of a task that has not been shelved.
func (m Model) withLog(t Task) Task {
	for line := range scan[taskLine](m.s, logOfTask(t.ID), "") {
		t.Log, t.Logged = append(t.Log, line.Line), line.Number+1
	}
	return t
}

// tasksOn lists the unfinished tasks of a machine and its units, oldest first.
func (m Model) tasksOn(machine string) (tasks []replica.Task) {
	for t := range scan[Task](m.s, tasksIn(machine), "") {
		tasks = append(tasks, replica.Task{ID: t.ID, Unit: t.Unit, Name: t.Name, Status: t.Status, Parallel: t.Parallel, Group: t.Group})
	}
	return tasks
}

// taskTopics covers all that tasksOn reads.
func taskTopics(machine string) []Topic { return []Topic{Topic(tasksIn(machine))} }

// taskBusy says what a unit or machine is doing for a task, if anything.
func (m Model) taskBusy(receiver string) (reason string) {
	for t := range scan[Task](m.s, tasksOf(receiver), "") {
		switch {
		case t.Status == task.Running:
			return "running " + t.String()
		case t.Status == task.Aborting:
			return "aborting " + t.String()
		case reason == "":
			reason = "about to run " + t.String()
		}
	}
	return reason
}

// behindTask adds to the reason of a unit that owes a hook, if a task has its
// machine's hook lock.
func (m Model) behindTask(unit Unit) string {
	for t := range scan[Task](m.s, tasksIn(unit.Machine), "") {
		if t.Status != task.Pending && !t.Parallel {
			return fmt.Sprintf(", after %s on %s, which %s would end", t, t.Receiver(), m.command("cancel-task %d", t.ID))
		}
	}
	return ""
}

func (t Task) String() string { return fmt.Sprintf("task %d (%s)", t.ID, t.Name) }

// endTasksOf ends those of a unit or machine that has been removed.
func (tx ModelTx) endTasksOf(receiver string) {
	for _, t := range list[Task](tx.s, tasksOf(receiver)) {
		status, what := task.Aborted, "unit"
		if t.Status == task.Pending {
			status = task.Cancelled
		}
		if t.Unit == "" {
			what = "machine"
		}
		tx.endTask(t, status, what+" "+receiver+" was removed")
	}
}

func (tx ModelTx) endTask(t Task, status task.Status, message string) {
	t.Status, t.Message, t.Completed = status, task.Clip(message), tx.t.now
	tx.t.put(t)
}

// CancelTask keeps a task from starting, or tells its agent to end it. One that
// has finished, or is not there, is left alone.
func (tx ModelTx) CancelTask(id int) {
	switch t, _ := tx.task(id); t.Status {
	case task.Pending:
		tx.endTask(t, task.Cancelled, "it was cancelled before it started")
	case task.Running:
		t.Status = task.Aborting
		tx.t.put(t)
	}
}

// activeTask returns a task on behalf of a machine's agent, if it is at one of the stages.
func (m Model) activeTask(machine string, id int, stages ...task.Status) (Task, bool, error) {
	t, ok := m.task(id)
	if ok && t.Machine != machine {
		return Task{}, false, fault.New(errors.Unauthorized, "permission denied")
	}
	return t, slices.Contains(stages, t.Status), nil
}

// StartTask reports whether an attempt may start a task, and returns its
// parameters if so. No task is started twice.
func (tx ModelTx) StartTask(machine string, id int, attempt string) (json.RawMessage, bool, error) {
	t, active, err := tx.activeTask(machine, id, task.Pending, task.Running)
	if t.Status == task.Pending {
		t.Status, t.Attempt, t.Started = task.Running, attempt, tx.t.now
		tx.t.put(t)
	}
	if !active || t.Attempt != attempt {
		return nil, false, err
	}
	return t.Params, true, nil
}

// LogTask adds a line to the log of a running task, which loses its oldest.
func (tx ModelTx) LogTask(machine string, id, number int, message string) error {
	_, active, err := tx.activeTask(machine, id, task.Running, task.Aborting)
	line := taskLine{id, number, task.Line{Time: tx.t.now, Message: task.Clip(message)}}
	if !active || number < 0 || tx.s.revOf(line.key()) != 0 {
		return err
	}
	tx.t.put(line)
	lines := list[taskLine](tx.s, logOfTask(id))
	for _, old := range lines[:max(0, len(lines)-task.MaxLogLines)] {
		tx.t.remove(old.key())
	}
	return nil
}

// FinishTask stores the results of a running task together with its effects. If
// those are refused, the task fails.
func (tx ModelTx) FinishTask(machine string, id int, end task.End, effects hook.Effects) error {
	t, active, err := tx.activeTask(machine, id, task.Running, task.Aborting)
	if !active {
		return err
	}
	if unit, err := tx.Unit(t.Unit); err == nil && end.Code != nil && *end.Code == 0 {
		if err := tx.Try(func(tx ModelTx) error { return tx.applyEffects(unit, effects) }); err != nil {
			end = end.Refused(err)
		}
	}
	t.Output = end.Output
	switch {
	case t.Status == task.Aborting && end.Code == nil:
		tx.endTask(t, task.Aborted, "it was cancelled while it ran")
	case end.Failure != "":
		tx.endTask(t, task.Failed, end.Failure)
	default:
		tx.endTask(t, task.Completed, "")
	}
	return nil
}

// runningTask returns the oldest that a unit has started and not yet finished.
func (m Model) runningTask(unit string) (Task, bool) {
	for t := range scan[Task](m.s, tasksOf(unit), "") {
		if !t.Started.IsZero() {
			return t, true
		}
	}
	return Task{}, false
}
