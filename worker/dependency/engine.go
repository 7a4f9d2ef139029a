// Package dependency keeps a graph of workers running, each on the current
// instances of the workers that it needs.
//
// A worker starts once its required inputs run, and is restarted whenever an
// input starts or stops. How it, or its Start, ends decides what comes next.
// The first match wins:
//
//	a fatal error                      the whole engine stops
//	ErrUninstall                       the manifold is removed
//	anything, if it was asked to stop  restarted after the bounce delay
//	nil or ErrMissing                  left stopped until an input changes
//	ErrBounce                          restarted after the bounce delay, which grows if this repeats
//	any other error                    logged, and restarted after a backoff
//
// A manifold never has two workers at once, but a new input does not wait for
// the dependents of the old one to exit. When the engine stops, dependents end
// before their inputs are killed.
//
// An engine at rest costs one goroutine per manifold, and no timers.
package dependency

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/worker"
)

const defaultBounceDelay = 10 * time.Millisecond

// Config configures an [Engine]. The zero value is usable.
type Config struct {
	Logger loggo.Logger

	// IsFatal picks the errors that stop the engine. Nil means that none do.
	IsFatal func(error) bool
	// Graver reports whether fatal error a outranks b. Among equals, or if
	// Graver is nil, Wait returns the first seen.
	Graver func(a, b error) bool

	// Backoff spaces out the restarts of a failing worker.
	Backoff worker.Backoff
	// BounceDelay (10ms if zero) stands in for Backoff.Min when the restart is
	// not for a failure. A run of ResetAfter (a minute if zero) brings both
	// delays back to their least.
	BounceDelay, ResetAfter time.Duration

	// Wrap, if set, stands between the engine and the start of each worker.
	Wrap Wrap
	// Failed, if set, is told of each failure that restarts a worker. It must not block.
	Failed func(name string)
}

// Engine runs manifolds. It is a [worker.Worker] and a [worker.Reporter], so
// engines nest.
type Engine struct {
	config Config
	bounce worker.Backoff
	// ctx ends, under mu, when the engine begins to stop. The workers' contexts
	// do not derive from it, as they must end in order.
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	// mu is never held while calling a worker, a manifold or the logger.
	mu    sync.Mutex
	nodes graph
	fatal []error
}

// New returns a running engine with no manifolds.
func New(config Config) *Engine {
	e := &Engine{config: config, bounce: config.Backoff, nodes: make(graph)}
	e.bounce.Min = cmp.Or(config.BounceDelay, defaultBounceDelay)
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e
}

// Install adds a manifold to the engine; its inputs may come later. It refuses
// a name in use, a cycle and a stopping engine, and then changes nothing.
func Install[T any](e *Engine, key Key[T], m Manifold[T]) error {
	if key == "" || m.Start == nil {
		return fmt.Errorf("cannot install %q: %w without both a name and a Start", key, errors.NotValid)
	}
	n := &node{
		name:     key.Name(),
		required: names(m.Inputs),
		optional: names(m.Optional),
		filter:   m.Filter,
		start: func(ctx context.Context, in Inputs) (worker.Worker, any, error) {
			w, output, err := m.Start(ctx, in)
			return w, &output, err
		},
		slot: worker.Slot{
			Name:       key.Name(),
			Logger:     e.config.Logger,
			Backoff:    e.config.Backoff,
			ResetAfter: e.config.ResetAfter,
		},
		wake: make(chan struct{}, 1),
	}
	return errors.Annotatef(e.install(n), "cannot install %q", key)
}

func names(keys []Named) []string {
	var names []string
	for _, key := range keys {
		names = append(names, key.Name())
	}
	return names
}

func (e *Engine) install(n *node) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopping() {
		return errors.New("the engine is stopping")
	}
	if e.nodes[n.name] != nil {
		return errors.AlreadyExistsf("a manifold of that name")
	}
	if path := e.nodes.cycle(n); path != nil {
		return errors.NewNotValid(nil, "its inputs form a cycle: "+strings.Join(path, " -> "))
	}
	e.nodes[n.name] = n
	e.wg.Go(func() { e.supervise(n) })
	return nil
}

// Validate returns an error that names every input, required or optional, that
// no installed manifold provides.
func (e *Engine) Validate() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var gaps []string
	for _, name := range slices.Sorted(maps.Keys(e.nodes)) {
		for _, input := range e.nodes[name].inputs() {
			if e.nodes[input] == nil {
				gaps = append(gaps, fmt.Sprintf("%q (an input of %q)", input, name))
			}
		}
	}
	if gaps != nil {
		return errors.NewNotFound(nil, "nothing provides "+strings.Join(gaps, ", "))
	}
	return nil
}

// Kill cancels pending starts and stops every worker, dependents first.
func (e *Engine) Kill() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cancel()
	e.nodes.windDown()
}

func (e *Engine) stopping() bool { return e.ctx.Err() != nil }

// Wait returns once the engine has stopped and all its workers have ended, with
// the gravest fatal error, if there was one.
func (e *Engine) Wait() error {
	<-e.ctx.Done()
	e.wg.Wait()
	var gravest error
	for _, err := range e.fatal {
		if gravest == nil || (e.config.Graver != nil && e.config.Graver(err, gravest)) {
			gravest = err
		}
	}
	return gravest
}

// Report describes the engine, with an entry in Workers for each manifold. It
// works in every state, and does not wait long for a worker's own report.
func (e *Engine) Report(ctx context.Context) worker.Report {
	e.mu.Lock()
	state := e.state()
	nodes := maps.Clone(e.nodes)
	slots := make(map[string]*worker.Slot, len(nodes))
	missing := make(map[string][]string, len(nodes))
	for name, n := range nodes {
		slots[name], missing[name] = &n.slot, nodes.missing(n)
	}
	e.mu.Unlock()

	reports := worker.ReportSlots(ctx, slots)
	for name, report := range reports {
		report.Inputs, report.MissingInputs = nodes[name].inputs(), missing[name]
		reports[name] = report
	}
	return worker.Report{State: state, Workers: reports}
}

func (e *Engine) state() string {
	if !e.stopping() {
		return worker.StateStarted
	}
	for _, n := range e.nodes {
		if n.busy() {
			return worker.StateStopping
		}
	}
	return worker.StateStopped
}
