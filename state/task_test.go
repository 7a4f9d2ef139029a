package state_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// taskRig is a settled model with db/0 on machine 0 and web/0 on machine 1, related.
type taskRig struct {
	*statetest.Model
	t       *testing.T
	archive state.Archive
}

func newTaskRig(t *testing.T) taskRig {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1, "provider db sql")
	m.Deploy("web", 1, "requirer db sql")
	m.Provision()
	m.Relate("db", "web")
	m.Elect("db/0")
	m.RunHooks()
	return taskRig{m, t, m.Controller.DB.Archive(m.Entry.UUID)}
}

// exec adds an operation whose tasks take the hook lock, and returns its id.
func (r taskRig) exec(receivers ...string) (id int) {
	var asked []state.NewTask
	for _, receiver := range receivers {
		asked = append(asked, state.NewTask{Receiver: receiver, Name: task.Exec, Parallel: new(false), Params: map[string]any{"command": "true"}})
	}
	r.Change(func(tx tx) (err error) {
		id, _, err = tx.Enqueue(asked)
		return err
	})
	return id
}

func (r taskRig) start(id int, attempt string) (allowed bool) {
	r.Change(func(tx tx) (err error) {
		_, allowed, err = tx.StartTask("0", id, attempt)
		return err
	})
	return allowed
}

func (r taskRig) finish(id int, output task.Output, writes ...hook.Write) {
	r.Change(func(tx tx) error {
		return tx.FinishTask("0", id, task.End{Output: output}, hook.Effects{Writes: writes})
	})
}

func (r taskRig) task(id int) state.Task {
	r.t.Helper()
	t, err := r.archive.Task(r.t.Context(), r.Snapshot(), id)
	statetest.Check(r.t, err)
	return t
}

func (r taskRig) shelve() {
	statetest.Check(r.t, errOf(r.archive.ShelveTasks(r.t.Context(), r.Scope)))
}

func (r taskRig) operations() (listed string) {
	for o, err := range r.archive.Operations(r.t.Context(), r.Snapshot()) {
		statetest.Check(r.t, err)
		listed += fmt.Sprintf("%d:%s ", o.ID, o.Status())
	}
	return strings.TrimSpace(listed)
}

func TestTaskStartsOnceAndEndsOnce(t *testing.T) {
	r := newTaskRig(t)
	id := r.exec("db/leader") + 1
	r.finish(id, task.Output{})
	equal(t, "the end of a task that never started", r.task(id).Status, task.Pending)
	isKind(t, r.Scope.Change(t.Context(), func(tx tx) error { _, _, err := tx.StartTask("1", id, "a"); return err }), errors.Unauthorized)

	equal(t, "the first start, its repeat, and another", []bool{r.start(id, "a"), r.start(id, "a"), r.start(id, "b")}, []bool{true, true, false})
	r.Reload()
	r.finish(id, task.Output{Code: new(0), Stdout: []byte("first")})
	r.finish(id, task.Output{Code: new(0), Stdout: []byte("second")})
	equal(t, "its output", string(r.task(id).Output.Stdout), "first")
	equal(t, "a start after the end", r.start(id, "a"), false)
}

func TestTaskStoresAllItsEffectsOrNone(t *testing.T) {
	r := newTaskRig(t)
	relation := r.Snapshot().Relations()[0].ID
	own := func(key string) hook.Write { return hook.Write{Relation: relation, Changes: hook.Settings{key: "x"}} }
	deposed := hook.Write{Relation: relation, Term: 99, Changes: hook.Settings{"a": "x"}}
	for _, tc := range []struct {
		key    string
		code   int
		more   []hook.Write
		stored bool
	}{{"done", 0, nil, true}, {"crashed", 1, nil, false}, {"refused", 0, []hook.Write{deposed}, false}} {
		id := r.exec("db/0") + 1
		r.start(id, "a")
		r.finish(id, task.Output{Code: &tc.code}, append([]hook.Write{own(tc.key)}, tc.more...)...)
		bag, _ := r.Snapshot().Bag(relation, "db/0")
		equal(t, tc.key+" is stored", bag.Settings[tc.key] != "", tc.stored)
		if got := r.task(id); tc.more != nil && (got.Status != task.Failed || got.Output.Code != nil || !strings.Contains(got.Message, "leader")) {
			t.Errorf("the refused task is %+v", got)
		}
	}
}

func TestCancellingAndRemovalEndTasks(t *testing.T) {
	r := newTaskRig(t)
	o := r.exec("db/0", "db/0", "db/0", "db/0", "db/0", "0")
	for _, id := range []int{o + 2, o + 3, o + 4} {
		r.start(id, "a")
	}
	r.Change(func(tx tx) error {
		for id := range 4 {
			tx.CancelTask(o + id)
		}
		return nil
	})
	r.finish(o+2, task.Output{})
	r.finish(o+3, task.Output{Code: new(0)})
	r.Change(func(tx tx) error { return tx.DestroyUnit("db/0", state.Force{}) })
	why, _ := r.Snapshot().Why(agents{}, "db/0")
	if want := fmt.Sprintf("after task %d (juju-exec) on db/0, which `reeve cancel-task %[1]d", o+4); !strings.Contains(why.Reason, want) {
		t.Errorf("the unit is %q, want %q", why.Reason, want)
	}
	r.Change(func(tx tx) error { return tx.DestroyUnit("db/0", state.Force{Forced: true}) })
	for i, want := range []string{
		"cancelled: it was cancelled before it started", "aborted: it was cancelled while it ran", "completed: ",
		"aborted: unit db/0 was removed", "cancelled: unit db/0 was removed", "cancelled: machine 0 was removed",
	} {
		got := r.task(o + 1 + i)
		equal(t, got.String(), string(got.Status)+": "+got.Message, want)
	}
}

func TestTasksAndTheirLogsHaveCaps(t *testing.T) {
	r := newTaskRig(t)
	o := r.exec(strings.Fields(strings.Repeat("0 ", 201))...)
	operation, _ := r.archive.Operation(t.Context(), r.Snapshot(), o)
	if operation.Count != 200 || !strings.Contains(operation.Fail, "limit of 200 tasks") {
		t.Errorf("got %d tasks, and %q", operation.Count, operation.Fail)
	}
	r.start(o+1, "a")
	r.Change(func(tx tx) error {
		for n := range 2 * (task.MaxLogLines + 3) {
			statetest.Check(t, tx.LogTask("0", o+1, n/2, strconv.Itoa(n)))
		}
		return nil
	})
	got := r.task(o + 1)
	equal(t, "the lines kept, and logged", []int{len(got.Log), got.Logged}, []int{task.MaxLogLines, task.MaxLogLines + 3})
	equal(t, "the oldest", got.Log[0].Message, "6")
}

func TestFinishedTasksLeaveMemoryAndArePruned(t *testing.T) {
	r := newTaskRig(t)
	end := func(id int) {
		r.start(id, "a")
		r.Change(func(tx tx) error { return tx.LogTask("0", id, 0, "hello") })
		r.finish(id, task.Output{Code: new(0), Stdout: make([]byte, 30_000)})
		r.shelve()
	}
	end(r.exec("0") + 1)
	end(r.exec("0", "0") + 1)
	end(r.exec("0") + 1)
	r.exec("nobody/0")
	end(r.exec("0") + 1)
	equal(t, "operations", r.operations(), "9:completed 8:error 6:completed 3:pending 1:completed")
	for key, value := range r.Snapshot().Dump() {
		if strings.HasPrefix(key, "task") && (len(value) > 1000 || strings.Contains(value, "hello")) {
			t.Errorf("%s is still in memory", key)
		}
	}

	now := time.Now()
	prune := func(keep state.Retention, at time.Time, want string) time.Time {
		t.Helper()
		next, err := r.archive.PruneTasks(t.Context(), keep, at)
		statetest.Check(t, err)
		equal(t, fmt.Sprint(keep), r.operations(), want)
		return next
	}
	next := prune(state.Retention{Age: time.Hour, Grace: 30 * time.Minute}, now, "9:completed 8:error 6:completed 3:pending 1:completed")
	equal(t, "the next pruning", next, r.task(2).Completed.Add(30*time.Minute))
	prune(state.Retention{Age: time.Hour, Bytes: 50_000, Count: 9}, now, "9:completed 8:error 3:pending")
	isKind(t, errOf(r.archive.Task(t.Context(), r.Snapshot(), 7)), errors.NotFound)
	equal(t, "the output of a task whose operation runs on", len(r.task(4).Output.Stdout), 30_000)
	prune(state.Retention{Age: time.Hour, Bytes: 50_000, Count: 1}, now, "9:completed 3:pending")

	end(5)
	equal(t, "the log of a shelved task", r.task(5).Log[0].Message, "hello")
	next = prune(state.Retention{Age: time.Hour, Bytes: 1 << 30, Count: 9}, now.Add(2*time.Hour), "")
	equal(t, "a pruning is due", !next.IsZero(), false)
	for key := range r.Snapshot().Dump() {
		if strings.HasPrefix(key, "task") || strings.HasPrefix(key, "operation") || strings.HasPrefix(key, "finished-task") {
			t.Errorf("%s is still in memory", key)
		}
	}
}
