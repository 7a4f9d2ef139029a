package uniter

import (
	"context"
	"crypto/rand"
	"encoding/json"
	mathrand "math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uniter/hookenv"
)

// uniter runs one unit's hooks: it asks package hook for the next, runs it, and
// commits the result. It can be stopped anywhere.
type uniter struct {
	*machine
	unit, dir string
	logger    loggo.Logger

	progress hook.Progress
	promise  hookenv.Promise
	// deployed is the URL of the charm that is known to be unpacked.
	deployed string
	timers   timers
}

func (u *uniter) ref() params.UnitRef { return params.UnitRef{Unit: u.unit} }
func (u *uniter) charmDir() string    { return filepath.Join(u.dir, "charm") }

func (u *uniter) run(ctx context.Context, _ *worker.Group) error {
	err := u.resume(ctx)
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

// resume commits the run that the last uniter did not.
func (u *uniter) resume(ctx context.Context) (err error) {
	if u.progress, err = rpc.Call(ctx, u.Link, params.GetProgress, u.ref()); err != nil {
		return errors.Annotate(err, "cannot read the unit's progress")
	}
	u.timers = newTimers(time.Now(), mathrand.Float64())
	entry, err := journalIn(u.dir).last()
	if err != nil || entry.Result.Seq != u.progress.Seq+1 {
		return err
	}
	if entry.Context != "" && entry.Result.Outcome == hook.Failed {
		u.logger.Errorf("hook %q failed: the agent ended while it was running", entry.Result.Hook.Name())
	}
	return u.commit(ctx, entry.Result)
}

// step performs the run that is owed, or waits until one may be.
func (u *uniter) step(ctx context.Context) error {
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
func (u *uniter) caughtUp(r replica.Replica) bool {
	unit, ok := r.Units[u.unit]
	return ok && unit.Seq >= u.progress.Seq
}

func (u *uniter) next(r replica.Replica) (hook.Run, bool) {
	if !u.caughtUp(r) {
		return hook.Run{}, false
	}
	view := r.View(u.unit)
	if at, ok := u.timers.next(u.progress, r.Machine.ModelConfig); ok && !time.Now().Before(at) {
		view.RetryDue, view.UpdateStatusDue = u.progress.Failures > 0, u.progress.Failures == 0
	}
	return hook.Next(u.progress, view)
}

// perform reports false if the run turned out not to be owed.
func (u *uniter) perform(ctx context.Context, r replica.Replica) (bool, error) {
	// Fetched before the lock is taken, so that no other unit waits for it.
	if err := u.fetchCharm(ctx, r.ApplicationFor(u.unit).Charm); err != nil {
		return false, err
	}
	select {
	case u.hookLock <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	unlock := sync.OnceFunc(func() { <-u.hookLock })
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
		u.flushLog(ctx)
	}
	return true, u.commit(ctx, result)
}

// commitLocked commits a run that concerns the whole machine, whose hook lock the
// caller holds: the next hook has to wait for a reboot, and to know which ports
// are taken.
func (u *uniter) commitLocked(ctx context.Context, result hook.Result) error {
	if err := u.commit(ctx, result); err != nil {
		return err
	}
	if result.Reboot != "" && u.progress.Reboot == result.Reboot {
		return u.reboot(ctx)
	}
	_, err := u.Link.Await(ctx, func(r replica.Replica) bool {
		_, present := r.Units[u.unit]
		return !present || u.caughtUp(r)
	})
	return err
}

// runNext runs the next hook. The caller holds the hook lock.
func (u *uniter) runNext(ctx context.Context) (result hook.Result, ran bool, err error) {
	// Chosen again, since the wait for the lock may have been long.
	r, _ := u.Link.Replica()
	run, owed := u.next(r)
	if !owed {
		return result, false, nil
	}
	if run.Hook.Kind == hook.Reboot {
		return result, false, u.reboot(ctx)
	}
	if allowed, err := u.Link.Begin(ctx, u.unit, run); !allowed {
		return result, false, err
	}
	if run.Hook.Swaps() {
		// If the agent dies with the files half swapped, its successor must finish the job.
		if err := journalIn(u.dir).beginSwap(run); err != nil {
			return result, false, err
		}
	}
	if r.View(u.unit).Deploys(u.progress, run.Hook) {
		if err := u.deployCharm(ctx, r.ApplicationFor(u.unit).Charm); err != nil {
			return result, false, err
		}
		close(*u.unpacked.Swap(new(make(chan struct{}))))
	}
	result = hook.Result{Run: run, Outcome: hook.Done}
	if err := u.prepareStorage(ctx, r, run); err != nil {
		u.logger.Errorf("hook %q failed: %v", run.Hook.Name(), err)
		result.Outcome = hook.Failed
	} else if path, ok := findHook(u.charmDir(), run.Hook); ok && !run.Skip && !u.neverMade(run.Hook.Storage) {
		result = u.runHook(ctx, path, run, r)
	}
	return result, true, nil
}

func (u *uniter) runHook(ctx context.Context, path string, run hook.Run, r replica.Replica) hook.Result {
	name, contextID := run.Hook.Name(), u.unit+"-"+run.Hook.Name()+"-"+rand.Text()
	result := hook.Result{Run: run, Outcome: hook.Interrupted}
	hookCtx, cut := context.WithCancel(ctx)
	defer cut()
	reboot := rebootRequest{uniter: u, run: run, boot: r.Machine.Boot, contextID: contextID, cut: cut}
	env := hookenv.New(hookenv.Config{
		Unit: u.unit, Hook: run.Hook, Progress: u.progress, Replica: r,
		Controller: u.Link, Promise: &u.promise, Logger: u.Log.UnitLogger(u.unit), Dir: u.dir, ModelUUID: u.ModelUUID,
		Reboot: reboot.asker(),
	})
	tools, socket, err := hooktool.Serve(contextID, env.Handle)
	if err == nil {
		if err = journalIn(u.dir).begin(run, contextID); err == nil {
			defer journalIn(u.dir).syncSoon()()
			variables := u.environment(run.Hook, r, contextID, socket)
			result.Outcome, err = runProcess(hookCtx, path, u.charmDir(), variables, u.Log.UnitLogger(u.unit).Child(name))
		}
		if toolsErr := worker.Stop(tools); toolsErr != nil {
			result.Outcome, err = hook.Failed, toolsErr
		}
	}
	if result.Outcome == hook.Done {
		if result.Effects, err = sendable(env.Effects(), "hook", 1<<20); err != nil {
			result.Outcome = hook.Failed
		}
	}
	if reboot.now.Load() {
		result, err = reboot.interruption(), errors.New("it asked for a reboot")
	} else if reboot.later.Load() && result.Outcome == hook.Done {
		result.Reboot = reboot.boot
	}
	switch result.Outcome {
	case hook.Done:
		u.logger.Infof("ran %q hook", name)
	case hook.Failed:
		u.logger.Errorf("hook %q failed: %v", name, err)
	default:
		// Those that left its process group must not outlive it either.
		killStrays(contextID)
		u.logger.Warningf("hook %q was cut short, and will run again: %v", name, err)
	}
	if err := journalIn(u.dir).end(result); err != nil {
		// The commit can still succeed. Without it, the hook counts as failed.
		u.logger.Errorf("%v", err)
	}
	return result
}

// sendable refuses effects that are each within their limit, and together too large
// for one request, in which spare bytes are kept for the rest. Sending that would end
// the connection of all the machine's units.
func sendable(effects hook.Effects, of string, spare int) (hook.Effects, error) {
	limit := rpc.MaxRequest - spare
	encoded, err := json.Marshal(effects)
	if err == nil && len(encoded) > limit {
		return hook.Effects{}, errors.Errorf("its writes take %d MiB as JSON, past the limit of %d; store less in one %s", len(encoded)>>20, limit>>20, of)
	}
	return effects, err
}

func (u *uniter) commit(ctx context.Context, result hook.Result) error {
	callOff := journalIn(u.dir).syncSoon()
	verdict, err := rpc.Call(ctx, u.Link, params.CommitRun, params.CommitRunArgs{UnitRef: u.ref(), Result: result})
	if err == nil {
		callOff() // Until then, the journal has the only copy.
	}
	if errors.Is(err, errors.QuotaLimitExceeded) && result.Outcome == hook.Done {
		verdict.Refusal = err.Error()
	} else if err != nil {
		return errors.Annotatef(err, "cannot commit hook %q", result.Hook.Name())
	}
	if verdict.Refusal != "" {
		u.logger.Errorf("hook %q failed: %s", result.Hook.Name(), verdict.Refusal)
		return u.commit(ctx, hook.Result{Run: result.Run, Outcome: hook.Failed})
	}
	u.progress = u.progress.After(result)
	u.noteProgress()
	u.releaseStorage(ctx)
	return worker.Sleep(ctx, u.timers.ran(result, time.Now(), mathrand.Float64()))
}
