package uniter

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/worker"
)

// rebootRequest is what one run of a hook has asked for with juju-reboot.
type rebootRequest struct {
	*uniter
	run             hook.Run
	boot, contextID string
	// cut ends the hook.
	cut        func()
	now, later atomic.Bool
}

// asker returns what the tool is to call, or nil if the agent may not reboot.
func (r *rebootRequest) asker() func(now bool) {
	if r.Reboot == nil {
		return nil
	}
	return func(now bool) {
		if !now {
			r.later.Store(true)
		} else if !r.now.Swap(true) {
			// First, since a charm that has noted its request will not make it again.
			if err := journalIn(r.dir).amend(r.interruption(), r.contextID); err != nil {
				r.logger.Errorf("%v", err)
			}
			r.cut()
		}
	}
}

func (r *rebootRequest) interruption() hook.Result {
	return hook.Result{Run: r.run, Outcome: hook.Interrupted, Reboot: r.boot}
}

// RebootMachine returns only when ctx ends. Its caller keeps hooks from starting.
func (u *uniter) RebootMachine(ctx context.Context) error {
	if u.Reboot == nil {
		return errors.New("the unit's charm has asked for a reboot, which this agent may not make; reboot the machine")
	}
	u.logger.Infof("rebooting the machine, as the charm has asked")
	// The request is repeated, since one that was accepted may still be cancelled.
	backoff := worker.Backoff{Min: 30 * time.Second, Max: 5 * time.Minute}
	for n := 1; ; n++ {
		u.Log.Flush(ctx)
		if err := u.Reboot(ctx); err != nil && ctx.Err() == nil {
			u.logger.Errorf("cannot reboot the machine, and no hook runs until it has: %v; reboot it by hand", err)
		}
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return err
		}
	}
}

// resumeReboot makes the reboot that the last agent was asked for, if there is one,
// before anything else starts. Only the journal may know of it.
func (m *machine) resumeReboot(ctx context.Context) error {
	r, _ := m.Link.Replica()
	for unit := range r.Units {
		u := m.newUniter(unit)
		if last, _ := journalIn(u.dir).last(); m.Reboot == nil || last.Result.Reboot != r.Machine.Boot {
			continue
		}
		// After an error, the unit's own uniter tries again.
		if err := u.cycle.Resume(ctx); err == nil && u.cycle.Progress().Reboot == r.Machine.Boot {
			return u.RebootMachine(ctx)
		}
	}
	return nil
}
