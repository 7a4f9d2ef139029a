// Package cycle is the loop of one unit: it asks package hook for the next run, has
// the controller allow it, and commits the result. It can be stopped anywhere.
//
// It touches no disk and starts no process. Those are its [Host]'s.
package cycle

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

// Host is a unit's folder and its hooks' processes.
type Host interface {
	// Journalled returns how the run with a number ended, if it was the last to begin.
	Journalled(seq int64) (hook.Result, bool, error)
	// Fetch gets a charm ready, without the hook lock.
	Fetch(context.Context, replica.Charm) error
	// Perform carries out a run that has been allowed, with the hook lock.
	Perform(context.Context, hook.Run, replica.Replica) (hook.Result, error)
	// Protect keeps a result safe from a power cut, until it is known to be stored.
	Protect() (stored func())
	// Committed is called once the unit's progress has moved on.
	Committed(context.Context)
	// RebootMachine returns only when ctx ends, or if it may not.
	RebootMachine(context.Context) error
}

// Unit is one unit's loop. It is for one goroutine, from which it calls its Host.
type Unit struct {
	Name string
	Host Host
	Link *uplink.Link
	Log  *logqueue.Queue
	// HookLock has room for one, and is shared by the machine's units.
	HookLock chan struct{}

	progress hook.Progress
	timers   timers
}

// Progress returns what the charm has been told, as the controller has stored it.
func (u *Unit) Progress() hook.Progress { return u.progress }

// Logger is where the unit's agent speaks, as opposed to its charm.
func (u *Unit) Logger() loggo.Logger { return u.Log.UnitLogger(u.Name).Child("uniter") }

func (u *Unit) ref() params.UnitRef { return params.UnitRef{Unit: u.Name} }

// Run is the unit's worker.
func (u *Unit) Run(ctx context.Context, _ *worker.Group) error {
	err := u.Resume(ctx)
	for err == nil {
		err = u.step(ctx)
	}
	if errors.Is(err, errors.Unauthorized) || errors.Is(err, errors.NotFound) {
		// Most likely the unit has been removed, and the replica is about to say so.
		if worker.Sleep(ctx, time.Second) != nil {
			return nil
		}
	}
	return err
}

// Resume commits the run that the unit's last loop did not.
func (u *Unit) Resume(ctx context.Context) (err error) {
	if u.progress, err = rpc.Call(ctx, u.Link, params.GetProgress, u.ref()); err != nil {
		return errors.Annotate(err, "cannot read the unit's progress")
	}
	u.timers = newTimers(time.Now(), rand.Float64())
	result, found, err := u.Host.Journalled(u.progress.Seq + 1)
	if !found || err != nil {
		return err
	}
	return u.commit(ctx, result)
}

// step performs the run that is owed, or waits until one may be.
func (u *Unit) step(ctx context.Context) error {
	r, changed := u.Link.Replica()
	var wake <-chan time.Time
	if _, owed := u.next(r); owed {
		if ran, err := u.perform(ctx, r); ran || err != nil {
			return err
		}
	} else if at, ok := u.timers.next(u.progress, r.Machine.ModelConfig); ok && u.caughtUp(r) {
		wake = time.After(time.Until(at))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-changed:
	case <-wake:
	}
	return nil
}

// caughtUp reports whether r holds the effects of the unit's own last run.
func (u *Unit) caughtUp(r replica.Replica) bool {
	unit, ok := r.Units[u.Name]
	return ok && unit.Seq >= u.progress.Seq
}

func (u *Unit) next(r replica.Replica) (hook.Run, bool) {
	if !u.caughtUp(r) {
		return hook.Run{}, false
	}
	view := r.View(u.Name)
	if at, ok := u.timers.next(u.progress, r.Machine.ModelConfig); ok && !time.Now().Before(at) {
		view.RetryDue, view.UpdateStatusDue = u.progress.Failures > 0, u.progress.Failures == 0
	}
	return hook.Next(u.progress, view)
}

// perform reports false if the run turned out not to be owed.
func (u *Unit) perform(ctx context.Context, r replica.Replica) (bool, error) {
	// Fetched before the lock is taken, so that no other unit waits for it.
	if err := u.Host.Fetch(ctx, r.ApplicationFor(u.Name).Charm); err != nil {
		return false, err
	}
	select {
	case u.HookLock <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	unlock := sync.OnceFunc(func() { <-u.HookLock })
	defer unlock()
	result, ran, err := u.runNext(ctx)
	if !ran || err != nil {
		return false, err
	}
	if result.Ports != nil || result.Reboot != "" {
		return true, u.commitLocked(ctx, result)
	}
	unlock()
	if result.Hook.Kind == hook.Finish {
		// The machine may be destroyed the moment that this is committed.
		u.Log.Flush(ctx)
	}
	return true, u.commit(ctx, result)
}

// runNext runs the next hook. The caller holds the hook lock.
func (u *Unit) runNext(ctx context.Context) (result hook.Result, ran bool, err error) {
	// Chosen again, since the wait for the lock may have been long.
	r, _ := u.Link.Replica()
	run, owed := u.next(r)
	if !owed {
		return result, false, nil
	}
	if run.Hook.Kind == hook.Reboot {
		return result, false, u.Host.RebootMachine(ctx)
	}
	if allowed, err := u.Link.Begin(ctx, u.Name, run); !allowed {
		return result, false, err
	}
	result, err = u.Host.Perform(ctx, run, r)
	return result, err == nil, err
}

// commitLocked commits a run that concerns the whole machine, whose hook lock the
// caller holds: the next hook has to wait for a reboot, and to know which ports
// are taken.
func (u *Unit) commitLocked(ctx context.Context, result hook.Result) error {
	if err := u.commit(ctx, result); err != nil {
		return err
	}
	if result.Reboot != "" && u.progress.Reboot == result.Reboot {
		return u.Host.RebootMachine(ctx)
	}
	_, err := u.Link.Await(ctx, func(r replica.Replica) bool {
		_, present := r.Units[u.Name]
		return !present || u.caughtUp(r)
	})
	return err
}

func (u *Unit) commit(ctx context.Context, result hook.Result) error {
	stored := u.Host.Protect()
	verdict, err := rpc.Call(ctx, u.Link, params.CommitRun, params.CommitRunArgs{UnitRef: u.ref(), Result: result})
	if err == nil {
		stored()
	}
	if errors.Is(err, errors.QuotaLimitExceeded) && result.Outcome == hook.Done {
		verdict.Refusal = err.Error()
	} else if err != nil {
		return errors.Annotatef(err, "cannot commit hook %q", result.Hook.Name())
	}
	if verdict.Refusal != "" {
		u.Logger().Errorf("hook %q failed: %s", result.Hook.Name(), verdict.Refusal)
		return u.commit(ctx, hook.Result{Run: result.Run, Outcome: hook.Failed})
	}
	u.progress = u.progress.After(result)
	u.Host.Committed(ctx)
	if pause := u.timers.ran(result, time.Now(), rand.Float64()); pause > 0 {
		return worker.Sleep(ctx, pause)
	}
	return ctx.Err()
}
