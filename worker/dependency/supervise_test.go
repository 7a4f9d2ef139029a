package dependency_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

func TestRestartReachesDownTheGraph(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a"})
		r.add(part{name: "c", inputs: "b"})
		r.add(part{name: "unrelated"})
		r.settle()
		endA(errBoom)
		r.expect("0s kill b1", "0s kill c1", "100ms start a2", "100ms start b2 on a2", "100ms start c2 on b2")
	})
}

func TestOptionalInputRestartsItsDependentAsItComesAndGoes(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		r.add(part{name: "b", optional: "a"})
		r.expect("0s start b1")
		endA := r.add(part{name: "a"})
		r.expect("0s start a1", "0s kill b1", "10ms start b2 on a1")
		endA(nil)
		r.expect("0s kill b2", "10ms start b3")
	})
}

func TestSlowExitDelaysItsSuccessorButNotItsInput(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a", stopTime: time.Second})
		r.add(part{name: "c", inputs: "b"})
		r.settle()
		endA(errBoom)
		r.expect("0s kill b1", "0s kill c1", "100ms start a2", "1.01s start b2 on a2", "1.01s start c2 on b2")
	})
}

func TestWorkerBuiltOnAStaleSnapshotIsNeverPublished(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.settle()
		r.add(part{name: "b", inputs: "a", startTime: time.Second, stopTime: time.Second})
		r.add(part{name: "c", inputs: "b"})
		endA(errBoom)
		r.expect("0s start b1 on a1", "100ms start a2", "1s kill b1", "2.01s start b2 on a2", "3.01s start c1 on b2")
		equal(t, "start count", r.report("b").StartCount, 1)
	})
}

func TestFatalErrorStopsEverythingInOrder(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "a"})
		endB := r.add(part{name: "b", inputs: "a"})
		r.add(part{name: "c", inputs: "b", stopTime: time.Second})
		r.add(part{name: "d", inputs: "c", stopTime: time.Second})
		r.settle()
		endB(errors.Annotate(errFatal, "b"))
		r.expect("0s kill d1", "1s kill c1", "2s kill a1")
		wantErr(t, r.Wait(), errFatal, "b: fatal")
		equal(t, "last error", r.report("b").LastError, "b: fatal")
	})
}

func TestWaitReturnsTheGravestFatalError(t *testing.T) {
	for want, graver := range map[error]func(a, b error) bool{
		errFatal:  nil,
		errGraver: func(a, _ error) bool { return errors.Is(a, errGraver) },
	} {
		run(t, dependency.Config{Graver: graver}, func(t *testing.T, r *rig) {
			r.add(part{name: "a", stopTime: time.Second, stopErr: errGraver})
			r.add(part{name: "b", stopTime: time.Minute, stopErr: errFatal})
			r.add(part{name: "c"})(errFatal)
			equal(t, "result", r.Wait(), want)
		})
	}
}

func TestFatalErrorOutranksUninstallAndBeingAskedToStop(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "b", optional: "a", stopErr: fmt.Errorf("%w, %w", dependency.ErrUninstall, errFatal)})
		r.add(part{name: "a"})
		wantErr(t, r.Wait(), errFatal, "worker asked to be uninstalled, fatal")
	})
}

func TestUninstallRemovesTheManifoldAndFreesItsName(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a"})
		r.settle()
		endA(errors.Annotate(dependency.ErrUninstall, "done"))
		r.expect("0s kill b1")
		equal(t, "removed", r.report("a"), worker.Report{})
		equal(t, "missing", r.report("b").MissingInputs, []string{"a"})
		r.add(part{name: "a"})
		r.expect("0s start a1", "0s start b2 on a1")
	})
}

func TestUninstallHoldsInMidRestart(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a", stopErr: dependency.ErrUninstall})
		r.settle()
		endA(dependency.ErrBounce)
		r.expect("0s kill b1", "10ms start a2")
		equal(t, "removed", r.report("b"), worker.Report{})
	})
}

func TestWorkerAskedToStopComesBackHoweverItEnds(t *testing.T) {
	for stopErr, lastError := range map[error]string{nil: "", dependency.ErrMissing: "", dependency.ErrBounce: "", errBoom: "boom"} {
		run(t, dependency.Config{}, func(t *testing.T, r *rig) {
			r.add(part{name: "b", optional: "a", stopErr: stopErr})
			r.settle()
			endA := r.add(part{name: "a"})
			advance(time.Second)
			endA(nil)
			r.expect("0s start a1", "0s kill b1", "10ms start b2 on a1", "1s kill b2", "1.01s start b3")
			equal(t, "last error", r.report("b").LastError, lastError)
		})
	}
}

func TestCleanOrMissingExitWaitsForAnInputToChange(t *testing.T) {
	for _, err := range []error{nil, errors.Annotate(dependency.ErrMissing, "not yet")} {
		run(t, dependency.Config{}, func(t *testing.T, r *rig) {
			endB := r.add(part{name: "b", optional: "a"})
			endB(err)
			r.expect("0s start b1")
			r.add(part{name: "a"})
			r.expect("0s start a1", "0s start b2 on a1")
			equal(t, "log", r.logged(), nil)
		})
	}
}

func TestBounceHandsDependentsTheNewOutput(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a"})
		r.settle()
		endA(errors.Annotate(dependency.ErrBounce, "new address"))
		r.expect("0s kill b1", "10ms start a2", "10ms start b2 on a2")
		equal(t, "log", r.logged(), nil)
	})
}

func TestOtherErrorIsRetriedWithoutLimitOrAFloodOfLogs(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		tries := 0
		r.install("a", manifold{Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
			if tries++; tries < 500 {
				return nil, "", context.Canceled // Nobody asked it to stop.
			}
			return startIdle(ctx, in)
		}})
		advance(24 * time.Hour)
		equal(t, "state", r.report("a").State, "started")
		equal(t, "log", r.logged(), []string{
			`worker "a" failed, restarting in 100ms: context canceled`,
			`worker "a" failed, restarting in 30s: context canceled (10 times in a row)`,
			`worker "a" failed, restarting in 30s: context canceled (100 times in a row)`,
		})
	})
}

func TestFilterTranslatesErrorsBeforeTheyAreMatched(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "a", filter: func(error) error { return dependency.ErrBounce }})(errFatal)
		r.add(part{name: "b", filter: func(error) error { return errFatal }})(nil)
		r.expect("0s start a1", "10ms start a2", "0s start b1")

		r.install("c", manifold{
			Start:  func(context.Context, dependency.Inputs) (worker.Worker, string, error) { return nil, "", errBoom },
			Filter: func(err error) error { return fmt.Errorf("%w: %w", errFatal, err) },
		})
		wantErr(t, r.Wait(), errFatal, "fatal: boom")
	})
}

func TestDelaysGrowUntilALongRunResetsThem(t *testing.T) {
	custom := dependency.Config{
		Backoff:     worker.Backoff{Min: 2 * time.Second, Max: 3 * time.Second},
		BounceDelay: time.Second,
		ResetAfter:  time.Hour,
	}
	for _, tc := range []struct {
		name    string
		config  dependency.Config
		err     error
		longRun time.Duration
		want    []time.Duration
	}{
		{"failures", dependency.Config{}, errBoom, time.Minute, []time.Duration{100 * ms, 200 * ms, 400 * ms, 100 * ms}},
		{"bounces", dependency.Config{}, dependency.ErrBounce, time.Minute, []time.Duration{10 * ms, 20 * ms, 40 * ms, 10 * ms}},
		{"configured failures", custom, errBoom, time.Hour, []time.Duration{2000 * ms, 3000 * ms, 3000 * ms, 2000 * ms}},
		{"configured bounces", custom, dependency.ErrBounce, time.Hour, []time.Duration{1000 * ms, 2000 * ms, 3000 * ms, 1000 * ms}},
	} {
		run(t, tc.config, func(t *testing.T, r *rig) {
			end := r.add(part{name: "a"})
			var delays []time.Duration
			for _, life := range []time.Duration{0, 0, tc.longRun - 1, tc.longRun} {
				advance(life)
				ended := time.Now()
				end(tc.err)
				advance(time.Until(r.report("a").NextRetry))
				delays = append(delays, r.report("a").StartedAt.Sub(ended))
			}
			equal(t, tc.name, delays, tc.want)
		})
	}
}

func TestInputChangeCutsADelayShort(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		r.add(part{name: "b", optional: "a"})(errBoom)
		advance(30 * ms)
		r.add(part{name: "a"})
		r.expect("0s start b1", "30ms start a1", "30ms start b2 on a1")
	})
}
