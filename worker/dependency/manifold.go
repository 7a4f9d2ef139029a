package dependency

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

// The errors by which a worker, or its Start, steers the engine. They are
// matched with errors.Is.
const (
	// ErrMissing leaves the worker stopped until one of its inputs changes.
	ErrMissing = errors.ConstError("dependency not available")
	// ErrBounce restarts the worker promptly, which is how a changed output
	// reaches its dependents.
	ErrBounce = errors.ConstError("worker asked to be restarted")
	// ErrUninstall removes the manifold from the engine and frees its name.
	ErrUninstall = errors.ConstError("worker asked to be uninstalled")
)

// Key names a manifold whose output is a T.
type Key[T any] string

// Name returns the manifold's name.
func (k Key[T]) Name() string { return string(k) }

// Named is a [Key] of any type.
type Named interface {
	Name() string
}

// Manifold says how to start a worker whose output is a T, and what it needs.
type Manifold[T any] struct {
	// Inputs must all be running before Start is called. Optional inputs may be
	// absent. The worker is restarted whenever one of either kind starts or stops.
	Inputs, Optional []Named

	// Start returns the worker and the output that its dependents get. Its
	// context bounds only the start: it ends when Start returns, or sooner if
	// the engine no longer wants the worker. A Start that fails must itself stop
	// whatever it has begun.
	Start func(ctx context.Context, in Inputs) (worker.Worker, T, error)

	// Filter, if set, translates each non-nil error of Start or the worker before
	// the engine acts on it, so that the worker need not import this package.
	Filter func(error) error
}

// Inputs is the outputs of a manifold's inputs as they were when Start was
// called. It never changes.
type Inputs struct {
	required, optional []string
	// outputs holds a *T for each running input. Unlike a T, the pointer keeps
	// its type when T is an interface.
	outputs map[string]any
	// misread is the first mistaken Get, which fails the start even if Start
	// takes its error for an absent input.
	misread *atomic.Pointer[error]
}

// Get returns the output of an input, or [ErrMissing] if it is optional and not
// running. Asking for an input that the manifold did not declare fails the start.
func Get[T any](in Inputs, key Key[T]) (T, error) {
	var zero T
	name := key.Name()
	if !slices.Contains(in.required, name) && !slices.Contains(in.optional, name) {
		return zero, in.mistake(errors.Errorf("input %q is not declared; add it to the manifold's inputs", name))
	}
	boxed, running := in.outputs[name]
	if !running {
		return zero, fmt.Errorf("input %q: %w", name, ErrMissing)
	}
	output, ok := boxed.(*T)
	if !ok {
		return zero, in.mistake(errors.Errorf("input %q was installed with another output type; read it with the same key", name))
	}
	return *output, nil
}

// Need returns the output of a required input. Given any other key it panics,
// which the engine reports as a failed start.
func Need[T any](in Inputs, key Key[T]) T {
	if !slices.Contains(in.required, key.Name()) {
		panic(fmt.Sprintf("input %q is not declared as required; add it to the manifold's Inputs, or use Get", key.Name()))
	}
	output, err := Get(in, key)
	if err != nil {
		panic(err)
	}
	return output
}

func (in Inputs) mistake(err error) error {
	if in.misread != nil {
		in.misread.CompareAndSwap(nil, &err)
	}
	return err
}
