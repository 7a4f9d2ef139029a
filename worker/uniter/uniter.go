package uniter

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uniter/cycle"
	"github.com/reeve-project/reeve/worker/uniter/hookenv"
)

// uniter is the host of one unit's cycle: its folder, and its hooks' processes.
type uniter struct {
	*machine
	cycle     cycle.Unit
	unit, dir string
	logger    loggo.Logger

	promise hookenv.Promise
	// deployed is the URL of the charm that is known to be unpacked.
	deployed string
}

func (u *uniter) ref() params.UnitRef { return params.UnitRef{Unit: u.unit} }
func (u *uniter) charmDir() string    { return filepath.Join(u.dir, "charm") }

// Journalled implements cycle.Host, as do the other exported methods.
func (u *uniter) Journalled(seq int64) (hook.Result, bool, error) {
	entry, err := journalIn(u.dir).last()
	if err != nil || entry.Result.Seq != seq {
		return hook.Result{}, false, err
	}
	if entry.Context != "" && entry.Result.Outcome == hook.Failed {
		u.logger.Errorf("hook %q failed: the agent ended while it was running", entry.Result.Hook.Name())
	}
	return entry.Result, true, nil
}

func (u *uniter) Protect() (stored func()) {
	callOff := journalIn(u.dir).syncSoon()
	return func() { callOff() }
}

func (u *uniter) Committed(ctx context.Context) {
	u.noteProgress()
	u.releaseStorage(ctx)
}

func (u *uniter) Perform(ctx context.Context, run hook.Run, r replica.Replica) (result hook.Result, err error) {
	if run.Hook.Swaps() {
		// If the agent dies with the files half swapped, its successor must finish the job.
		if err := journalIn(u.dir).beginSwap(run); err != nil {
			return result, err
		}
	}
	if r.View(u.unit).Deploys(u.cycle.Progress(), run.Hook) {
		if err := u.deployCharm(ctx, r.ApplicationFor(u.unit).Charm); err != nil {
			return result, err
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
	return result, nil
}

func (u *uniter) runHook(ctx context.Context, path string, run hook.Run, r replica.Replica) hook.Result {
	name, contextID := run.Hook.Name(), u.unit+"-"+run.Hook.Name()+"-"+rand.Text()
	result := hook.Result{Run: run, Outcome: hook.Interrupted}
	hookCtx, cut := context.WithCancel(ctx)
	defer cut()
	reboot := rebootRequest{uniter: u, run: run, boot: r.Machine.Boot, contextID: contextID, cut: cut}
	env := hookenv.New(hookenv.Config{
		Unit: u.unit, Hook: run.Hook, Progress: u.cycle.Progress(), Replica: r,
		Controller: u.Link, Promise: &u.promise, Logger: u.Log.UnitLogger(u.unit), Dir: u.dir, ModelUUID: u.ModelUUID,
		Reboot: reboot.asker(),
	})
	tools, socket, err := toolserver.Serve(contextID, env.Handle)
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
