package cycle

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
)

func TestTimers(t *testing.T) {
	start := time.Unix(0, 0)
	later := start.Add(time.Hour)
	for _, tc := range []struct {
		name     string
		kind     hook.Kind
		outcome  hook.Outcome
		failures int
		config   modelconfig.Config
		want     time.Duration
	}{
		{"other hooks do not put update-status off", hook.ConfigChanged, hook.Done, 0, nil, 5 * time.Minute},
		{"start does", hook.Start, hook.Done, 0, nil, time.Hour + 5*time.Minute},
		{"a new interval counts at once", hook.UpdateStatus, hook.Done, 0, modelconfig.Config{"update-status-hook-interval": "1m"}, time.Hour + time.Minute},
		{"the first retry", hook.Install, hook.Failed, 1, nil, time.Hour + 5*time.Second},
		{"retries double", hook.Install, hook.Failed, 3, nil, time.Hour + 20*time.Second},
		{"up to five minutes", hook.Install, hook.Failed, 5000, nil, time.Hour + 5*time.Minute},
		{"unless they are off", hook.Install, hook.Failed, 1, modelconfig.Config{"automatically-retry-hooks": "false"}, 0},
	} {
		timers := newTimers(start, 0.5)
		pause := timers.ran(hook.Result{Run: hook.Run{Hook: hook.Hook{Kind: tc.kind}}, Outcome: tc.outcome}, later, 0.5)
		if at, ok := timers.next(hook.Progress{Failures: tc.failures}, tc.config); pause != 0 || ok != (tc.want != 0) || ok && at.Sub(start) != tc.want {
			t.Errorf("%s: got %v, %v, after a pause of %v", tc.name, at.Sub(start), ok, pause)
		}
	}
}

func TestInterruptionsInARowBackOff(t *testing.T) {
	var timers timers
	var got []time.Duration
	for _, outcome := range []hook.Outcome{hook.Interrupted, hook.Interrupted, hook.Done, hook.Interrupted} {
		got = append(got, timers.ran(hook.Result{Outcome: outcome}, time.Time{}, 0.5)/time.Millisecond)
	}
	if !cmp.Equal(got, []time.Duration{100, 200, 0, 100}) {
		t.Errorf("got %d ms", got)
	}
}
