package dependency_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

const (
	errBoom   = errors.ConstError("boom")
	errFatal  = errors.ConstError("fatal")
	errGraver = errors.ConstError("graver")

	ms = time.Millisecond
)

type (
	key      = dependency.Key[string]
	manifold = dependency.Manifold[string]
)

// rig is an engine without jitter, and a transcript of what its workers did.
type rig struct {
	*dependency.Engine
	t     *testing.T
	began time.Time
	log   loggo.TestWriter

	mu     sync.Mutex
	events []string
}

// run calls test in a bubble, with an engine configured by config.
func run(t *testing.T, config dependency.Config, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, began: time.Now()}
		logs := loggo.NewContext(loggo.WARNING)
		if err := logs.AddWriter("test", &r.log); err != nil {
			t.Fatal(err)
		}
		config.Logger = logs.GetLogger("test")
		config.Backoff.Jitter = func() float64 { return 0.5 }
		config.IsFatal = func(err error) bool { return errors.Is(err, errFatal) || errors.Is(err, errGraver) }
		r.Engine = dependency.New(config)
		defer func() { _ = worker.Stop(r) }()
		test(t, r)
	})
}

// part describes a manifold. Its nth worker is called, and outputs, name+n.
type part struct {
	name             key
	inputs, optional string // names, separated by spaces
	startTime        time.Duration
	stopTime         time.Duration
	stopErr          error
	filter           func(error) error
}

func keys(names string) (keys []dependency.Named) {
	for name := range strings.FieldsSeq(names) {
		keys = append(keys, key(name))
	}
	return keys
}

// add installs p, and returns a function that ends its running worker.
func (r *rig) add(p part) (end func(error)) {
	r.t.Helper()
	ends := make(chan error)
	count := 0
	start := func(_ context.Context, in dependency.Inputs) (worker.Worker, string, error) {
		count++
		self := fmt.Sprint(p.name, count)
		event := []string{"start " + self}
		for name := range strings.FieldsSeq(p.inputs + " " + p.optional) {
			if output, err := dependency.Get(in, key(name)); err == nil {
				event = append(event, output)
			}
		}
		r.note(strings.Join(event, " on "))
		time.Sleep(p.startTime)
		return worker.Go(func(ctx context.Context, _ *worker.Group) error {
			select {
			case err := <-ends:
				return err
			case <-ctx.Done():
				r.note("kill " + self)
				time.Sleep(p.stopTime)
				return p.stopErr
			}
		}), self, nil
	}
	r.install(p.name, manifold{Inputs: keys(p.inputs), Optional: keys(p.optional), Start: start, Filter: p.filter})
	return func(err error) {
		ends <- err
		synctest.Wait()
	}
}

func (r *rig) install(name key, m manifold) {
	r.t.Helper()
	if err := dependency.Install(r.Engine, name, m); err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, fmt.Sprint(time.Since(r.began), " ", event))
}

// settle lets an hour pass, and begins a new transcript with its clock at zero.
// It returns the old one.
func (r *rig) settle() []string {
	advance(time.Hour)
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events, r.began = nil, time.Now()
	return events
}

// expect settles and checks the transcript. Events of one instant have no order.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	equal(r.t, "transcript", slices.Sorted(slices.Values(r.settle())), slices.Sorted(slices.Values(want)))
}

func (r *rig) report(name string) worker.Report { return r.Report(r.t.Context()).Workers[name] }

func (r *rig) logged() (lines []string) {
	for _, entry := range r.log.Log() {
		lines = append(lines, entry.Message)
	}
	return lines
}

func idle() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		<-ctx.Done()
		return nil
	})
}

func startIdle(context.Context, dependency.Inputs) (worker.Worker, string, error) {
	return idle(), "", nil
}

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

func wantErr(t *testing.T, got, kind error, text string) {
	t.Helper()
	if got == nil || got.Error() != text || (kind != nil && !errors.Is(got, kind)) {
		t.Errorf("got error %v, want %q of kind %v", got, text, kind)
	}
}
