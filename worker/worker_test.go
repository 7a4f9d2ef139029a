package worker_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

const (
	errBoom  = errors.ConstError("boom")
	errOther = errors.ConstError("other")
)

// lingering returns a worker that runs until killed, then takes d to end with err.
func lingering(d time.Duration, err error) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		<-ctx.Done()
		time.Sleep(d)
		return err
	})
}

// ending returns a worker that ends with err after d, unless killed.
func ending(d time.Duration, err error) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		if err := worker.Sleep(ctx, d); err != nil {
			return err
		}
		return err
	})
}

// parentOf returns a worker that owns children and runs until killed.
func parentOf(children ...worker.Worker) worker.Worker {
	return worker.Go(func(ctx context.Context, g *worker.Group) error {
		for _, child := range children {
			g.Add(child)
		}
		<-ctx.Done()
		return ctx.Err()
	})
}

// wantEnd checks that wait returns want after exactly d of the bubble's time.
func wantEnd(t *testing.T, wait func() error, d time.Duration, want error) {
	t.Helper()
	began := time.Now()
	if err := wait(); !errors.Is(err, want) || time.Since(began) != d {
		t.Errorf("got %v after %v, want %v after %v", err, time.Since(began), want, d)
	}
}

func TestKillNeverBlocksAndWaitOutlastsEveryChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := parentOf(lingering(time.Second, nil), parentOf(lingering(time.Hour, nil)))
		synctest.Wait()
		wantEnd(t, func() error { w.Kill(); return nil }, 0, nil)
		wantEnd(t, w.Wait, time.Hour, nil)
	})
}

func TestEveryWaitGetsTheFirstRealError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := parentOf(lingering(0, nil), lingering(time.Second, errBoom), lingering(time.Minute, errOther))
		var wg sync.WaitGroup
		for range 5 {
			wg.Go(func() { wantEnd(t, func() error { return worker.Stop(w) }, time.Minute, errBoom) })
		}
		wg.Wait()
		wantEnd(t, func() error { return worker.Stop(w) }, 0, errBoom)
	})
}

func TestCancellationIsCleanOnlyInAKilledWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wrapped := fmt.Errorf("cannot read: %w", context.Canceled)
		if err := worker.Stop(lingering(0, wrapped)); err != nil {
			t.Errorf("killed: got %v, want a clean stop", err)
		}
		wantEnd(t, ending(time.Second, wrapped).Wait, time.Second, wrapped)
		// The child's failure kills the parent, which must not excuse it.
		wantEnd(t, parentOf(ending(time.Second, wrapped)).Wait, time.Second, wrapped)
	})
}

func TestChildsErrorKillsItsParentAndSiblings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := parentOf(ending(time.Second, errBoom), lingering(0, errOther))
		wantEnd(t, w.Wait, time.Second, errBoom)
	})
}

func TestChildsCleanExitLeavesItsParentRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := parentOf(ending(time.Second, nil), ending(time.Hour, errBoom))
		wantEnd(t, w.Wait, time.Hour, errBoom)
	})
}

func TestChildrenAreKilledWhenTheParentsFunctionReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := worker.Go(func(_ context.Context, g *worker.Group) error {
			g.Add(lingering(time.Second, nil))
			return nil
		})
		wantEnd(t, w.Wait, time.Second, nil)
	})
}

func TestStoppingParentStillTakesOwnership(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var group *worker.Group
		w := worker.Go(func(ctx context.Context, g *worker.Group) error {
			group = g
			<-ctx.Done()
			g.Add(lingering(time.Second, errBoom))
			return nil
		})
		w.Kill()
		wantEnd(t, w.Wait, time.Second, errBoom)

		wantEnd(t, func() error { group.Add(lingering(time.Minute, errOther)); return w.Wait() }, time.Minute, errBoom)
	})
}

func TestPanicBecomesAnErrorWithItsStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := worker.Stop(worker.Go(func(ctx context.Context, g *worker.Group) error {
			g.Add(lingering(time.Second, nil))
			<-ctx.Done()
			panic(ctx.Err()) // Returned, this would be a clean stop.
		}))
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "panic: context canceled\n") || !strings.Contains(text, t.Name()) {
			t.Errorf("got %q, want the panic and its stack", text)
		}
	})
}

func TestRunKillsTheWorkerWhenTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantEnd(t, func() error { return worker.Run(ctx, ending(time.Second, errBoom)) }, time.Second, errBoom)
		wantEnd(t, func() error { return worker.Run(ctx, lingering(time.Second, nil)) }, time.Minute, nil)
	})
}

func TestSleepIsCutShortByItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		wantEnd(t, func() error { return worker.Sleep(ctx, time.Second) }, time.Second, nil)
		wantEnd(t, func() error { return worker.Sleep(ctx, time.Hour) }, 59*time.Second, context.DeadlineExceeded)
		wantEnd(t, func() error { return worker.Sleep(ctx, 0) }, 0, context.DeadlineExceeded)
	})
}
