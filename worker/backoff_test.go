package worker_test

import (
	"math"
	"testing"
	"time"

	"github.com/reeve-project/reeve/worker"
)

func fixed(jitter float64) func() float64 { return func() float64 { return jitter } }

func TestBackoffDelay(t *testing.T) {
	exact := worker.Backoff{Jitter: fixed(0.5)}
	custom := worker.Backoff{Min: time.Second, Max: 5 * time.Second, Jitter: fixed(0.5)}
	for _, tc := range []struct {
		name    string
		backoff worker.Backoff
		n       int
		want    time.Duration
	}{
		{"the first failure waits 100ms", exact, 1, 100 * time.Millisecond},
		{"each further one doubles it", exact, 9, 25600 * time.Millisecond},
		{"it stops at 30s", exact, 10, 30 * time.Second},
		{"a long outage does not overflow", exact, math.MaxInt, 30 * time.Second},
		{"no failure counts as one", exact, 0, 100 * time.Millisecond},
		{"the least is configurable", custom, 2, 2 * time.Second},
		{"so is the most", custom, 4, 5 * time.Second},
		{"jitter takes off a tenth at most", worker.Backoff{Jitter: fixed(0)}, 1, 90 * time.Millisecond},
		{"jitter applies after the cap", worker.Backoff{Jitter: fixed(1)}, 20, 33 * time.Second},
	} {
		if got := tc.backoff.Delay(tc.n); got != tc.want {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestDefaultJitterVariesWithinATenth(t *testing.T) {
	seen := make(map[time.Duration]bool)
	for range 100 {
		d := worker.Backoff{}.Delay(1)
		if d < 90*time.Millisecond || d > 110*time.Millisecond {
			t.Fatalf("got %v, want 90ms to 110ms", d)
		}
		seen[d] = true
	}
	if len(seen) == 1 {
		t.Error("every delay was the same")
	}
}
