package cycle

import (
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/worker"
)

// timers says when a unit runs a hook that no change has asked for. It holds
// only past events, so a new setting takes effect at once.
type timers struct {
	lastFailure, lastUpdateStatus time.Time
	// jitter, from 0 to 1, keeps units from moving in step.
	jitter        float64
	interruptions int
}

func newTimers(now time.Time, jitter float64) timers {
	return timers{lastFailure: now, lastUpdateStatus: now, jitter: jitter}
}

// next returns when a failed hook is to be retried or, if there is none, when
// update-status is due.
func (t *timers) next(p hook.Progress, config modelconfig.Config) (time.Time, bool) {
	if p.Failures > 0 {
		backoff := worker.Backoff{Min: 5 * time.Second, Max: 5 * time.Minute, Jitter: func() float64 { return t.jitter }}
		return t.lastFailure.Add(backoff.Delay(p.Failures)), config.RetryHooks()
	}
	return t.lastUpdateStatus.Add(time.Duration(float64(config.UpdateStatusInterval()) * (0.8 + 0.4*t.jitter))), true
}

// ran notes a run's result, and returns how long to pause before the next:
// whatever cut a hook short may do so every time.
func (t *timers) ran(result hook.Result, now time.Time, jitter float64) time.Duration {
	if result.Outcome == hook.Interrupted {
		t.interruptions++
		return worker.Backoff{Jitter: func() float64 { return jitter }}.Delay(t.interruptions)
	}
	t.interruptions = 0
	if result.Outcome == hook.Failed {
		t.lastFailure, t.jitter = now, jitter
	}
	if result.Hook.Kind == hook.UpdateStatus || result.Hook.Kind == hook.Start {
		t.lastUpdateStatus, t.jitter = now, jitter
	}
	return 0
}
