package worker_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/worker"
)

// newRunner returns a runner without jitter, and a function that reads its log.
func newRunner(t *testing.T) (*worker.Runner, func() []string) {
	var log loggo.TestWriter
	logs := loggo.NewContext(loggo.INFO)
	if err := logs.AddWriter("test", &log); err != nil {
		t.Fatal(err)
	}
	r := worker.NewRunner(worker.RunnerConfig{Logger: logs.GetLogger("test"), Backoff: worker.Backoff{Jitter: fixed(0.5)}})
	t.Cleanup(func() {
		if err := worker.Stop(r); err != nil {
			t.Error(err)
		}
	})
	return r, func() (lines []string) {
		for _, entry := range log.Log() {
			lines = append(lines, entry.Message)
		}
		return lines
	}
}

// startEach starts key, with a worker from next for each try, counting from 1.
func startEach(r *worker.Runner, key string, next func(try int) worker.Worker) {
	try := 0
	r.Start(key, func(context.Context) (worker.Worker, error) {
		try++
		return next(try), nil
	})
	synctest.Wait()
}

func steady(int) worker.Worker { return lingering(0, nil) }

func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestRunnerKeepsOneWorkerPerKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		startEach(r, "b", steady)
		startEach(r, "a", steady)
		startEach(r, "a", func(int) worker.Worker {
			t.Error("started a second worker for the key")
			return steady(0)
		})
		equal(t, "keys", r.Keys(), []string{"a", "b"})
	})
}

func TestRunnerRestartsAFailedWorkerAloneWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		startEach(r, "steady", steady)
		var tries []time.Duration
		began := time.Now()
		r.Start("shaky", func(context.Context) (worker.Worker, error) {
			switch tries = append(tries, time.Since(began)); len(tries) {
			case 1:
				return nil, errBoom
			case 2:
				return nil, nil
			case 3:
				return ending(0, errBoom), nil
			case 4:
				return ending(time.Minute, errBoom), nil // Long enough to reset the backoff.
			}
			return steady(0), nil
		})
		advance(time.Hour)
		const ms = time.Millisecond
		equal(t, "tries", tries, []time.Duration{0, 100 * ms, 300 * ms, 700 * ms, time.Minute + 800*ms})
		equal(t, "the other key's starts", r.Report(t.Context()).Workers["steady"].StartCount, 1)
	})
}

func TestRunnerForgetsAKeyWhoseWorkerEndsCleanly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		startEach(r, "a", func(int) worker.Worker { return ending(time.Second, nil) })
		advance(time.Second)
		equal(t, "keys", r.Keys(), nil)
		startEach(r, "a", steady)
		equal(t, "keys after another start", r.Keys(), []string{"a"})
	})
}

func TestRunnerStopEndsAKeyInAnyState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := newRunner(t)
		r.Start("starting", func(ctx context.Context) (worker.Worker, error) {
			<-ctx.Done()
			return lingering(time.Second, nil), nil
		})
		startEach(r, "waiting", func(int) worker.Worker { return ending(0, errBoom) })
		startEach(r, "running", func(int) worker.Worker { return lingering(time.Minute, errOther) })
		stop := func(key string) func() error { return func() error { return r.Stop(t.Context(), key) } }

		wantEnd(t, stop("absent"), 0, nil)
		wantEnd(t, stop("waiting"), 0, nil)
		wantEnd(t, stop("starting"), time.Second, nil)
		wantEnd(t, stop("running"), time.Minute, nil)
		equal(t, "keys", r.Keys(), nil)
		equal(t, "log", log(), []string{
			`worker "waiting" failed, restarting in 100ms: boom`,
			`worker "running" did not stop cleanly: other`,
		})
	})
}

func TestRunnerStartsAStoppingKeysSuccessorOnceItHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		began := time.Now()
		startEach(r, "a", func(int) worker.Worker { return lingering(time.Minute, nil) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantEnd(t, func() error { return r.Stop(ctx, "a") }, time.Second, context.DeadlineExceeded)

		startEach(r, "a", steady)
		advance(time.Hour)
		equal(t, "report", r.Report(t.Context()).Workers, map[string]worker.Report{
			"a": {State: "started", StartCount: 1, StartedAt: began.Add(time.Minute)},
		})
	})
}

func TestRunnerNeverRunsTwoForAKeyWhateverRaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		var live, starts atomic.Int32
		start := func(context.Context) (worker.Worker, error) {
			if live.Add(1) > 1 {
				t.Error("two workers at once")
			}
			life := time.Duration(starts.Add(1)%3) * time.Millisecond
			return worker.Go(func(context.Context, *worker.Group) error {
				defer live.Add(-1)
				time.Sleep(life)
				return nil
			}), nil
		}
		var wg sync.WaitGroup
		for i := range 4 {
			wg.Go(func() {
				for range 200 {
					r.Start("a", start)
					time.Sleep(time.Millisecond)
					if i%2 == 0 {
						equal(t, "stop", r.Stop(t.Context(), "a"), nil)
					}
				}
			})
		}
		wg.Wait()
		if starts.Load() < 10 {
			t.Errorf("only %d starts", starts.Load())
		}
	})
}

func TestKilledRunnerWaitsForItsWorkersAndStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRunner(t)
		startEach(r, "a", func(int) worker.Worker { return lingering(time.Minute, nil) })
		equal(t, "state", r.Report(t.Context()).State, "started")
		r.Kill()
		startEach(r, "late", steady)
		report := r.Report(t.Context())
		equal(t, "states", []string{report.State, report.Workers["a"].State}, []string{"stopping", "stopping"})
		equal(t, "keys", r.Keys(), []string{"a"})
		wantEnd(t, r.Wait, time.Minute, nil)
		equal(t, "state", r.Report(t.Context()).State, "stopped")
	})
}

func TestRepeatingErrorIsLoggedAtWideningCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := newRunner(t)
		try := 0
		r.Start("a", func(context.Context) (worker.Worker, error) {
			switch try++; {
			case try <= 150:
				return nil, errBoom
			case try <= 153:
				return ending(0, errOther), nil
			case try == 154:
				return ending(time.Hour, errOther), nil
			}
			return steady(0), nil
		})
		advance(24 * time.Hour)
		equal(t, "log", log(), []string{
			`worker "a" failed, restarting in 100ms: boom`,
			`worker "a" failed, restarting in 30s: boom (10 times in a row)`,
			`worker "a" failed, restarting in 30s: boom (100 times in a row)`,
			`worker "a" started again`,
			`worker "a" failed, restarting in 30s: other`,
			`worker "a" started again`,
			`worker "a" failed, restarting in 100ms: other`, // News again, after a good run.
			`worker "a" started again`,
		})
	})
}

func TestPanicsStackIsLoggedOnceAndKeptOutOfTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := newRunner(t)
		startEach(r, "a", func(int) worker.Worker { panic("two\nlines") })
		advance(time.Hour)
		equal(t, "last error", r.Report(t.Context()).Workers["a"].LastError, "panic: two; lines")
		withStack := slices.DeleteFunc(log(), func(line string) bool { return !strings.Contains(line, t.Name()) })
		equal(t, "stacks logged", len(withStack), 1)
	})
}
