package uniter

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/worker"
)

// startTasks returns the worker that runs the tasks of the machine and its units.
// It must be called before any uniter starts.
func (m *machine) startTasks() worker.Worker {
	// No hook may run before the last agent's tasks have ended and been stored.
	m.hookLock <- struct{}{}
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		logger := m.Log.Logger("reeve.tasks")
		err := m.resumeTasks(ctx, logger)
		if <-m.hookLock; err != nil {
			return err
		}
		runner := worker.NewRunner(worker.RunnerConfig{Logger: logger})
		children.Add(runner)
		for {
			r, changed := m.Link.Replica()
			for _, t := range r.Tasks {
				runner.Start("task "+strconv.Itoa(t.ID), func(context.Context) (worker.Worker, error) {
					return worker.Go((&tasker{machine: m, Task: t, journal: m.taskJournal(t.ID), logger: logger}).run), nil
				})
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changed:
			}
		}
	})
}

// resumeTasks fails only if ctx ends. Other trouble is each task's own, to be met
// again when its turn comes.
func (m *machine) resumeTasks(ctx context.Context, logger loggo.Logger) error {
	for _, id := range m.journalledTasks() {
		t := &tasker{machine: m, Task: replica.Task{ID: id}, journal: m.taskJournal(id), logger: logger}
		if err := t.resume(ctx); err != nil && ctx.Err() == nil {
			logger.Errorf("%v", err)
		}
	}
	return ctx.Err()
}

// tasker sees one task through. It can be stopped anywhere.
type tasker struct {
	*machine
	replica.Task
	journal taskJournal
	logger  loggo.Logger
}

func (t *tasker) run(ctx context.Context, children *worker.Group) error {
	if err := t.resume(ctx); err != nil {
		return err
	}
	r, _ := t.Link.Replica()
	if now, _ := r.Task(t.ID); now.Status != task.Pending {
		return t.finish(ctx, t.cutOff()) // If it has not finished, its journal was lost.
	}
	wanted, withdraw := context.WithCancel(ctx)
	defer withdraw()
	children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
		_, err := t.Link.Await(ctx, func(r replica.Replica) bool {
			now, ok := r.Task(t.ID)
			return !ok || now.Status == task.Aborting
		})
		withdraw()
		return err
	}))
	if err := t.perform(ctx, wanted); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// perform runs the task when its turn comes, for as long as it is wanted.
func (t *tasker) perform(ctx, wanted context.Context) error {
	if err := t.awaitTurn(wanted); err != nil {
		return err
	}
	if !t.Parallel {
		select {
		case t.hookLock <- struct{}{}:
			defer func() { <-t.hookLock }()
		case <-wanted.Done():
			return wanted.Err()
		}
	}
	progress, r, err := t.catchUp(wanted)
	if err != nil {
		return err
	}

	// Recorded first: after a crash, this is all that leads to its processes.
	contextID := fmt.Sprintf("task-%d-%s", t.ID, rand.Text())
	errJournal := t.journal.write(taskEntry{Context: contextID})
	start, err := rpc.Call(ctx, t.Link, params.StartTask, params.StartTaskArgs{ID: t.ID, Attempt: contextID})
	if err != nil {
		return errors.Annotate(err, "cannot start it")
	}
	end := t.cutOff()
	if errJournal != nil {
		end.End.Failure = errJournal.Error()
	} else if start.Allowed {
		end.End, end.Effects = t.execute(wanted, start.Params, contextID, progress, r)
		if err := t.journal.write(taskEntry{Ended: &end}); err != nil {
			t.logger.Errorf("%v", err) // The controller can still be told.
		}
	}
	return t.finish(ctx, end)
}

// awaitTurn waits for the tasks that come first, and then for the unit's charm.
func (t *tasker) awaitTurn(ctx context.Context) error {
	ahead := func(other replica.Task) bool {
		inTurn := !t.Parallel && !other.Parallel && other.Unit == t.Unit
		return other.ID < t.ID && (inTurn || t.Group != "" && other.Group == t.Group)
	}
	if _, err := t.Link.Await(ctx, func(r replica.Replica) bool { return !slices.ContainsFunc(r.Tasks, ahead) }); err != nil || t.Unit == "" {
		return err
	}
	for {
		r, changed := t.Link.Replica()
		unpacked := *t.unpacked.Load()
		if ready, err := t.charmIsReady(ctx, r); ready || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-unpacked:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// charmIsReady holds for a command once the charm's files are there, since it
// may be meant to find out why the first hook hangs. An action also waits for
// the hook that installs the charm which defines it, and for the start that
// follows a reboot, unless the unit is in error.
func (t *tasker) charmIsReady(ctx context.Context, r replica.Replica) (bool, error) {
	u := t.newUniter(t.Unit)
	if url, err := readNote(u.charmMarker()); url == "" || t.Name == task.Exec {
		return url != "", err
	}
	p, err := rpc.Call(ctx, t.Link, params.GetProgress, u.ref())
	return p.Failures > 0 || p.Installed && p.Charm == r.ApplicationFor(t.Unit).CharmStamp && !p.Rebooted(r.Machine.Boot), err
}

// catchUp returns the unit's progress, and a replica that holds the effects of
// every hook of it that has ended. A hook lets go of the lock before it commits.
func (t *tasker) catchUp(ctx context.Context) (p hook.Progress, r replica.Replica, err error) {
	if t.Unit == "" {
		r, _ = t.Link.Replica()
		return p, r, nil
	}
	last, _ := journalIn(t.unitDir(t.Unit)).last() // An unreadable one is its uniter's to report.
	for {
		if p, err = rpc.Call(ctx, t.Link, params.GetProgress, params.UnitRef{Unit: t.Unit}); err != nil {
			return p, r, errors.Annotate(err, "cannot read the unit's progress")
		}
		seq := p.Seq
		if last.Context == "" && last.Result.Seq == p.Seq+1 {
			seq++
		}
		if r, err = t.Link.Await(ctx, func(r replica.Replica) bool { return r.Units[t.Unit].Seq >= seq }); err != nil || seq == p.Seq {
			return p, r, err
		}
	}
}

func (t *tasker) cutOff() params.FinishTaskArgs {
	return params.FinishTaskArgs{ID: t.ID, End: task.End{Failure: "the agent ended while it was running; it will not be run again"}}
}

// resume finishes what the journal says was begun, if anything.
func (t *tasker) resume(ctx context.Context) error {
	entry, ok := t.journal.read()
	switch {
	case !ok:
		return nil
	case entry.Ended != nil:
		return t.finish(ctx, *entry.Ended)
	case entry.Context != "":
		killStrays(entry.Context)
	}
	return t.finish(ctx, t.cutOff())
}

// finish reports the end of a task, which means nothing to the controller unless
// it has allowed a start. It waits until the replica shows any effects.
func (t *tasker) finish(ctx context.Context, end params.FinishTaskArgs) error {
	_, err := rpc.Call(ctx, t.Link, params.FinishTask, end)
	if errors.Is(err, errors.QuotaLimitExceeded) {
		_, err = rpc.Call(ctx, t.Link, params.FinishTask, params.FinishTaskArgs{ID: t.ID, End: end.End.Refused(err)})
	}
	if err != nil {
		return errors.Annotatef(err, "cannot store the end of task %d", t.ID)
	}
	if t.journal.remove(); end.End.Code == nil {
		return nil
	}
	_, err = t.Link.Await(ctx, func(r replica.Replica) bool {
		_, unfinished := r.Task(t.ID)
		return !unfinished
	})
	return err
}
