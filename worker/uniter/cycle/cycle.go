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

// maxLogWithCommit keeps the lines that go with a commit within the megabyte that its
// effects leave them, even if the last is as long as can be and all escapes.
const maxLogWithCommit = 16 << 10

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
	// took is how long the run that is being committed lasted.
	took time.Duration
	// view is the unit's in the last replica that it looked at, and good until news is closed.
	view hook.View
	news <-chan struct{}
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
	_, err = u.commit(ctx, result, false)
	return err
}

// step performs the run that is owed, or waits until one may be.
func (u *Unit) step(ctx context.Context) error {
	r := u.look()
	changed := u.news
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

// look returns the latest replica.
func (u *Unit) look() replica.Replica {
	r, news := u.Link.News()
	if news != u.news {
		u.view, u.news = r.View(u.Name), news
	}
	return r
}

// next is for the replica that look has just returned.
func (u *Unit) next(r replica.Replica) (hook.Run, bool) {
	if !u.caughtUp(r) {
		return hook.Run{}, false
	}
	view := u.view
	if at, ok := u.timers.next(u.progress, r.Machine.ModelConfig); ok && !time.Now().Before(at) {
		view.RetryDue, view.UpdateStatusDue = u.progress.Failures > 0, u.progress.Failures == 0
	}
	return hook.Next(u.progress, view)
}

// perform runs one hook and then, for as long as no other unit wants the lock, those
// that follow it. It reports false if none turned out to be owed.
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
	run, r, allowed, err := u.begin(ctx)
	if !allowed {
		<-u.HookLock
		return false, err
	}
	for allowed && err == nil {
		var begun *hook.Run
		if begun, err = u.carryOut(ctx, run, r); begun == nil {
			break
		}
		if err := u.awaitOwnRun(ctx); err != nil {
			return true, err
		}
		run = *begun
		if r, allowed = u.takeUp(run); !allowed {
			err = u.Link.Withdraw(ctx, u.Name)
		}
	}
	return true, err
}

// begin has the controller allow the next run. The caller holds the hook lock.
func (u *Unit) begin(ctx context.Context) (run hook.Run, r replica.Replica, allowed bool, err error) {
	// Chosen again, since the wait for the lock may have been long.
	r = u.look()
	run, owed := u.next(r)
	if owed && run.Hook.Kind == hook.Reboot {
		err = u.Host.RebootMachine(ctx)
	} else if owed {
		allowed, err = u.Link.Begin(ctx, u.Name, run)
	}
	return run, r, allowed, err
}

// takeUp takes the hook lock for a run that was allowed with the last commit, if that is
// free and the run is still the next. After any wait, the answer would be stale.
func (u *Unit) takeUp(run hook.Run) (replica.Replica, bool) {
	select {
	case u.HookLock <- struct{}{}:
	default:
		return replica.Replica{}, false
	}
	chosenAt := u.news
	r := u.look()
	if u.news == chosenAt {
		return r, true
	} else if next, owed := u.next(r); owed && next == run {
		return r, true
	}
	<-u.HookLock
	return r, false
}

// carryOut performs a run, releases the hook lock and commits. It returns the run that
// follows, if the controller has allowed that too.
func (u *Unit) carryOut(ctx context.Context, run hook.Run, r replica.Replica) (*hook.Run, error) {
	unlock := sync.OnceFunc(func() { <-u.HookLock })
	defer unlock()
	began := time.Now()
	result, err := u.Host.Perform(ctx, run, r)
	if u.took = time.Since(began); err != nil {
		return nil, err
	}
	if result.Ports != nil || result.Reboot != "" {
		return nil, u.commitLocked(ctx, result)
	}
	unlock()
	if result.Hook.Kind == hook.Finish {
		// The machine may be destroyed the moment that this is committed.
		u.Log.FlushTo(ctx, maxLogWithCommit)
	}
	return u.commit(ctx, result, len(u.HookLock) == 0)
}

// foresee returns the run that will be owed after a result, if it could start at once.
func (u *Unit) foresee(result hook.Result, after hook.Progress) *hook.Run {
	r := u.look()
	// What follows these depends on what their commit does to the replica.
	unforeseeable := result.Outcome != hook.Done || result.Resolved || result.Hook.IsSecret() || result.Hook.Storage != "" || result.Hook.Kind == hook.Finish
	if _, present := r.Units[u.Name]; !present || unforeseeable {
		return nil
	}
	run, owed := hook.Next(after, u.view)
	if !owed || run.Hook.Swaps() || run.Hook.Kind == hook.Reboot {
		return nil
	}
	return &run
}

// commitLocked commits a run that concerns the whole machine, whose hook lock the
// caller holds: the next hook has to wait for a reboot, and to know which ports
// are taken.
func (u *Unit) commitLocked(ctx context.Context, result hook.Result) error {
	if _, err := u.commit(ctx, result, false); err != nil {
		return err
	}
	if result.Reboot != "" && u.progress.Reboot == result.Reboot {
		return u.Host.RebootMachine(ctx)
	}
	return u.awaitOwnRun(ctx)
}

// awaitOwnRun waits for the replica to show the last commit, which it does at once or with
// the update that is on its way.
func (u *Unit) awaitOwnRun(ctx context.Context) error {
	_, err := u.Link.Await(ctx, func(r replica.Replica) bool {
		_, present := r.Units[u.Name]
		return !present || u.caughtUp(r)
	})
	return err
}

// commit may also ask for the run that follows, and returns that if it is allowed.
func (u *Unit) commit(ctx context.Context, result hook.Result, ask bool) (*hook.Run, error) {
	args, after := params.CommitRunArgs{UnitRef: u.ref(), Result: result, Took: u.took}, u.progress.After(result)
	if ask {
		args.Next = u.foresee(result, after)
	}
	var logged func(bool)
	args.Log, logged = u.Log.Lend(maxLogWithCommit)
	stored := u.Host.Protect()
	verdict, err := u.Link.Commit(ctx, args, u.news)
	if logged(verdict.Logged); err == nil {
		stored()
	}
	if errors.Is(err, errors.QuotaLimitExceeded) && result.Outcome == hook.Done {
		verdict.Refusal = err.Error()
	} else if err != nil {
		return nil, errors.Annotatef(err, "cannot commit hook %q", result.Hook.Name())
	}
	if verdict.Refusal != "" {
		u.Logger().Errorf("hook %q failed: %s", result.Hook.Name(), verdict.Refusal)
		return u.commit(ctx, hook.Result{Run: result.Run, Outcome: hook.Failed}, false)
	}
	u.progress = after
	u.Host.Committed(ctx)
	if err := worker.Sleep(ctx, u.timers.ran(result, time.Now(), rand.Float64())); err != nil || !verdict.Begun {
		return nil, err
	}
	return args.Next, nil
}
