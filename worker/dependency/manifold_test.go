package dependency_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

func TestInstallRefusesAndChangesNothing(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "b", optional: "x c"})
		r.add(part{name: "c", inputs: "a"})
		r.settle()
		before := r.Report(t.Context()).Workers
		install := func(name key, inputs string) error {
			return dependency.Install(r.Engine, name, manifold{Inputs: keys(inputs), Start: startIdle})
		}

		wantErr(t, install("b", ""), errors.AlreadyExists, `cannot install "b": a manifold of that name already exists`)
		wantErr(t, install("a", "a"), errors.NotValid, `cannot install "a": its inputs form a cycle: a -> a`)
		wantErr(t, install("a", "b"), errors.NotValid, `cannot install "a": its inputs form a cycle: a -> b -> c -> a`)
		wantErr(t, dependency.Install(r.Engine, "a", manifold{}), errors.NotValid,
			`cannot install "a": not valid without both a name and a Start`)
		r.expect()
		equal(t, "report", r.Report(t.Context()).Workers, before)

		r.Kill()
		wantErr(t, install("a", ""), nil, `cannot install "a": the engine is stopping`)
		equal(t, "manifolds", len(r.Report(t.Context()).Workers), 2)
	})
}

func TestValidateNamesInputsThatNothingProvides(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "c", inputs: "a", optional: "b"})
		wantErr(t, r.Validate(), errors.NotFound, `nothing provides "a" (an input of "c"), "b" (an input of "c")`)
		r.add(part{name: "a"})
		r.add(part{name: "b", inputs: "a"})
		equal(t, "a complete graph", r.Validate(), nil)
	})
}

func TestStartWaitsForRequiredInputsInAnyInstallOrder(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		r.add(part{name: "c", inputs: "a b", optional: "absent"})
		r.add(part{name: "b"})
		r.expect("0s start b1")
		r.add(part{name: "a"})
		r.expect("0s start a1", "0s start c1 on a1 on b1")
	})
}

func TestSlowStartDelaysOnlyItsDependents(t *testing.T) {
	run(t, dependency.Config{}, func(_ *testing.T, r *rig) {
		r.add(part{name: "slow", startTime: time.Minute})
		r.add(part{name: "b", inputs: "slow"})
		r.add(part{name: "c"})
		r.expect("0s start slow1", "0s start c1", "1m0s start b1 on slow1")
	})
}

func TestStartsContextBoundsOnlyTheStart(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		r.install("b", manifold{Inputs: keys("a"), Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
			context.AfterFunc(ctx, func() { r.note("context ends") })
			if dependency.Need(in, key("a")) == "a1" {
				<-ctx.Done()
				return nil, "", ctx.Err()
			}
			return startIdle(ctx, in)
		}})
		r.expect("0s start a1")
		endA(dependency.ErrBounce)
		r.expect("0s context ends", "10ms start a2", "10ms context ends")
		b := r.report("b")
		equal(t, "state and error", []string{b.State, b.LastError}, []string{"started", ""})
	})
}

func TestInputsAreAFixedSnapshot(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		endA := r.add(part{name: "a"})
		snapshots := make(chan dependency.Inputs, 10)
		r.install("c", manifold{Inputs: keys("a"), Optional: keys("b"), Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
			snapshots <- in
			return startIdle(ctx, in)
		}})
		first := <-snapshots
		endA(dependency.ErrBounce)
		r.add(part{name: "b"})
		r.settle()

		equal(t, "required input", dependency.Need(first, key("a")), "a1")
		_, err := dependency.Get(first, key("b"))
		wantErr(t, err, dependency.ErrMissing, `input "b": dependency not available`)
	})
}

func TestNilOutputCountsAsRunning(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		const a dependency.Key[fmt.Stringer] = "a"
		equal(t, "install", dependency.Install(r.Engine, a, dependency.Manifold[fmt.Stringer]{
			Start: func(context.Context, dependency.Inputs) (worker.Worker, fmt.Stringer, error) { return idle(), nil, nil },
		}), nil)
		r.install("b", manifold{Inputs: keys("a"), Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
			r.note(fmt.Sprint("got ", dependency.Need(in, a)))
			return startIdle(ctx, in)
		}})
		r.expect("0s got <nil>")
	})
}

func TestMisreadingAnInputIsAReportedFailure(t *testing.T) {
	for _, tc := range []struct {
		name string
		read func(dependency.Inputs) error
		want string
	}{
		{"undeclared", func(in dependency.Inputs) error {
			_, err := dependency.Get(in, key("other"))
			return err
		}, `input "other" is not declared;`},
		{"undeclared, and the error is ignored", func(in dependency.Inputs) error {
			_, _ = dependency.Get(in, key("other"))
			return nil
		}, `input "other" is not declared;`},
		{"undeclared, and taken for absent", func(in dependency.Inputs) error {
			_, _ = dependency.Get(in, key("other"))
			return dependency.ErrMissing
		}, `input "other" is not declared;`},
		{"of the wrong type", func(in dependency.Inputs) error {
			_, err := dependency.Get(in, dependency.Key[int]("a"))
			return err
		}, `input "a" was installed with another output type;`},
		{"needed but optional", func(in dependency.Inputs) error {
			dependency.Need(in, key("b"))
			return nil
		}, `panic: input "b" is not declared as required;`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			run(t, dependency.Config{}, func(t *testing.T, r *rig) {
				for _, name := range []key{"a", "b", "other"} {
					r.add(part{name: name})
				}
				r.install("c", manifold{Inputs: keys("a"), Optional: keys("b"), Start: func(ctx context.Context, in dependency.Inputs) (worker.Worker, string, error) {
					if err := tc.read(in); err != nil {
						return nil, "", err
					}
					return startIdle(ctx, in)
				}})
				if c := r.report("c"); !strings.HasPrefix(c.LastError, tc.want) || c.NextRetry.IsZero() {
					t.Errorf("got %+v, want a retry after %q", c, tc.want)
				}
			})
		})
	}
}

func TestPanicInAManifoldIsAFailureWithItsStackLogged(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.install("start", manifold{Start: func(context.Context, dependency.Inputs) (worker.Worker, string, error) {
			panic(dependency.ErrUninstall)
		}})
		r.add(part{name: "filter", filter: func(error) error { panic("oops") }})(errBoom)

		equal(t, "start", r.report("start").LastError, "panic: worker asked to be uninstalled")
		equal(t, "filter", r.report("filter").LastError, "panic: oops")
		equal(t, "lines logged", len(r.logged()), 2)
		for _, line := range r.logged() {
			if !strings.Contains(line, "manifold_test.go") {
				t.Errorf("no stack in %q", line)
			}
		}
	})
}

func TestStartWithoutAWorkerFailsAndPublishesNothing(t *testing.T) {
	run(t, dependency.Config{}, func(t *testing.T, r *rig) {
		r.add(part{name: "b", inputs: "a"})
		r.install("a", manifold{Start: func(context.Context, dependency.Inputs) (worker.Worker, string, error) { return nil, "", nil }})
		r.expect()
		equal(t, "last error", r.report("a").LastError, "start returned neither a worker nor an error")
	})
}
