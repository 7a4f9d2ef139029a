package dependency_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

func TestKillStopsDependentsBeforeTheirInputs(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "a", stopTime: time.Second})
		r.add(part{name: "b", inputs: "a", stopTime: time.Second, stopErr: errBoom})
		r.add(part{name: "c", optional: "b", stopTime: time.Second})
		r.add(part{name: "d", inputs: "a"})
		r.settle()
		equal(t, "result", worker.Stop(r), nil)
		r.note("ended")
		r.expect("0s kill c1", "0s kill d1", "1s kill b1", "2s kill a1", "3s ended")
		equal(t, "log", r.logged(), []string{`worker "b" did not stop cleanly: boom`})
	})
}

func TestKillCancelsPendingStartsAtOnce(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.install("a", manifold{Start: func(ctx context.Context, _ dependency.Inputs) (worker.Worker, string, error) {
			<-ctx.Done()
			r.note("a gives up")
			return nil, "", ctx.Err()
		}})
		r.add(part{name: "b", optional: "a", stopTime: time.Second})
		r.add(part{name: "retrying"})(errBoom)
		equal(t, "result", worker.Stop(r), nil)
		r.note("ended")
		r.expect("0s start b1", "0s start retrying1", "0s a gives up", "0s kill b1", "1s ended")
		equal(t, "next retry", r.report("retrying").NextRetry, time.Time{})
	})
}

func TestEnginesNest(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		var inner *dependency.Engine
		r.install("model", manifold{Start: func(context.Context, dependency.Inputs) (worker.Worker, string, error) {
			inner = dependency.New(dependency.Config{})
			return inner, "", dependency.Install(inner, "leaf", manifold{Start: startIdle})
		}})
		equal(t, "leaf", r.report("model").Workers["leaf"].State, "started")
		equal(t, "result", worker.Stop(r), nil)
		equal(t, "inner engine", inner.Report(t.Context()).State, "stopped")
	})
}

func TestReportFollowsAWorkersLife(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		want := worker.Report{State: "stopped", Inputs: []string{"a", "absent"}, MissingInputs: []string{"a"}}
		check := func(when, engineState string) {
			t.Helper()
			synctest.Wait()
			equal(t, when, r.report("b"), want)
			equal(t, when, r.Report(t.Context()).State, engineState)
		}
		endB := r.add(part{name: "b", inputs: "a", optional: "absent", startTime: time.Second, stopTime: time.Second})
		check("without its input", "started")

		r.add(part{name: "a"})
		want.State, want.MissingInputs = "starting", nil
		check("starting", "started")

		advance(time.Second)
		want.State, want.StartCount, want.StartedAt = "started", 1, time.Now()
		check("running", "started")

		endB(errBoom)
		want.State, want.NextRetry = "stopped", time.Now().Add(100*ms)
		want.LastError, want.LastErrorAt = "boom", time.Now()
		check("in backoff", "started")

		advance(1100 * ms)
		want.State, want.StartCount, want.StartedAt, want.NextRetry = "started", 2, time.Now(), time.Time{}
		check("recovered", "started")

		r.Kill()
		want.State = "stopping"
		check("stopping", "stopping")

		equal(t, "result", r.Wait(), nil)
		want.State, want.MissingInputs = "stopped", []string{"a"}
		check("stopped", "stopped")
	})
}

func TestSlowReportDoesNotStallSupervision(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.install("b", manifold{Inputs: keys("a"), Start: func(context.Context, dependency.Inputs) (worker.Worker, string, error) {
			r.note("start b")
			return worker.WithReport(idle(), func(context.Context) worker.Report {
				time.Sleep(time.Minute)
				return worker.Report{}
			}), "", nil
		}})
		r.settle()
		go func() { r.note("report says " + r.report("b").State) }()
		synctest.Wait()
		endA(errBoom)
		r.expect("100ms start a2", "100ms start b", "1s report says started")
	})
}

func TestWrapCanFailAWorkerFromOutsideAndKeepsItsReport(t *testing.T) {
	faults := 1
	wrap := func(name string, start func() (worker.Worker, error)) (worker.Worker, error) {
		w, _ := start()
		if faults--; faults < 0 {
			return parentOf(w), nil
		}
		// This one does not even stop the worker that it stands for.
		return worker.Go(func(context.Context, *worker.Group) error { return fmt.Errorf("%s: %w", name, errBoom) }), nil
	}
	run(t, dependency.Config{Wrap: wrap}, func(t *testing.T, r *rig) {
		details := map[string]string{"k": "v"}
		r.install("a", manifold{Start: func(context.Context, dependency.Inputs) (worker.Worker, string, error) {
			w := idle()
			go func() { r.note(fmt.Sprint("ended: ", w.Wait())) }()
			return worker.WithReport(w, func(context.Context) worker.Report { return worker.Report{Details: details} }), "", nil
		}})
		r.expect("0s ended: <nil>")
		equal(t, "details", r.report("a").Details, details)
		equal(t, "last error", r.report("a").LastError, "a: boom")
	})
}

func parentOf(w worker.Worker) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return worker.Run(ctx, w) })
}

func TestWrapsFailureIsAFailedStart(t *testing.T) {
	calls := 0
	wrap := func(_ string, start func() (worker.Worker, error)) (worker.Worker, error) {
		if calls++; calls == 1 {
			return nil, errBoom
		}
		w, _ := start()
		switch calls {
		case 2:
			panic("oops")
		case 3:
			return nil, nil
		}
		return w, nil
	}
	run(t, dependency.Config{Wrap: wrap}, func(_ *testing.T, r *rig) {
		r.add(part{name: "b", inputs: "a"})
		r.add(part{name: "a"})
		r.expect("100ms start a1", "100ms kill a1", "300ms start a2", "300ms kill a2", "700ms start a3", "700ms start b1 on a3")
	})
}

// instance is one worker of a random graph, and its output.
type instance struct {
	inputs []*instance // indexed by manifold; nil if not an input
	ends   chan error
	ended  atomic.Bool
}

func TestRandomGraphSettlesOnLiveInputsAfterAnyFaults(t *testing.T) {
	const size = 8
	name := func(i int) dependency.Key[*instance] { return dependency.Key[*instance](fmt.Sprint(i)) }
	for seed := range uint64(30) {
		run(t, dependency.Config{}, func(t *testing.T, r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			var current [size]atomic.Pointer[instance]
			for _, i := range random.Perm(size) {
				var m dependency.Manifold[*instance]
				var inputs []int
				for j := range i {
					switch random.IntN(4) {
					case 0:
						m.Inputs, inputs = append(m.Inputs, name(j)), append(inputs, j)
					case 1:
						m.Optional, inputs = append(m.Optional, name(j)), append(inputs, j)
					}
				}
				lag := time.Duration(random.IntN(3)) * 10 * ms
				m.Start = func(_ context.Context, in dependency.Inputs) (worker.Worker, *instance, error) {
					self := &instance{inputs: make([]*instance, size), ends: make(chan error, 1)}
					for _, j := range inputs {
						self.inputs[j], _ = dependency.Get(in, name(j))
					}
					if old := current[i].Swap(self); old != nil && !old.ended.Load() {
						t.Errorf("seed %d: two workers for %d", seed, i)
					}
					time.Sleep(lag)
					return worker.Go(func(ctx context.Context, _ *worker.Group) (err error) {
						defer self.ended.Store(true)
						select {
						case err = <-self.ends:
							return err
						case <-ctx.Done():
						}
						time.Sleep(lag)
						for j, input := range self.inputs {
							if r.Report(ctx).State == "stopping" && input != nil && input.ended.Load() {
								t.Errorf("seed %d: %d ended before its dependent %d", seed, j, i)
							}
						}
						return nil
					}), self, nil
				}
				equal(t, "install", dependency.Install(r.Engine, name(i), m), nil)
				defer func() {
					for _, j := range inputs {
						if self := current[i].Load(); self.inputs[j] != current[j].Load() {
							t.Errorf("seed %d: %d is not on the latest %d", seed, i, j)
						}
					}
				}()
			}
			for range 40 {
				time.Sleep(time.Duration(random.IntN(4)) * 10 * ms)
				err := []error{errBoom, dependency.ErrBounce}[random.IntN(2)]
				if victim := current[random.IntN(size)].Load(); victim != nil && len(victim.ends) == 0 {
					victim.ends <- err
				}
			}
			r.settle()
			for name, report := range r.Report(t.Context()).Workers {
				equal(t, fmt.Sprintf("seed %d: %s", seed, name), report.State, "started")
			}
		})
	}
}

// BenchmarkEngine starts and stops an engine with a chain of five manifolds, and
// reports how many goroutines it keeps at rest, besides its workers' own.
func BenchmarkEngine(b *testing.B) {
	const manifolds = 5
	var goroutines int
	for b.Loop() {
		before := runtime.NumGoroutine()
		e := dependency.New(dependency.Config{})
		var started sync.WaitGroup
		started.Add(manifolds)
		var inputs []dependency.Named
		for i := range manifolds {
			name := key(fmt.Sprint(i))
			err := dependency.Install(e, name, manifold{Inputs: inputs, Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
				defer started.Done()
				return startIdle(ctx, in)
			}})
			if err != nil {
				b.Fatal(err)
			}
			inputs = []dependency.Named{name}
		}
		started.Wait()
		goroutines += runtime.NumGoroutine() - before - manifolds
		if err := worker.Stop(e); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(goroutines)/float64(b.N), "goroutines")
}
