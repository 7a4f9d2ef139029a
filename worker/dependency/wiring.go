package dependency

import (
	"cmp"
	"context"

	"github.com/reeve-project/reeve/worker"
)

// None is the output of a worker that has none.
type None struct{}

// Node installs a manifold that has only required inputs.
func Node[T any](e *Engine, key Key[T], inputs []Named, start func(context.Context, Inputs) (worker.Worker, T, error)) error {
	return Install(e, key, Manifold[T]{Inputs: inputs, Start: start})
}

// Leaf is Node for a worker that has no output.
func Leaf(e *Engine, key Key[None], inputs []Named, start func(context.Context, Inputs) (worker.Worker, error)) error {
	return Node(e, key, inputs, func(ctx context.Context, in Inputs) (worker.Worker, None, error) {
		w, err := start(ctx, in)
		return w, None{}, err
	})
}

// Complete takes the results of installing a whole graph. If any failed, or an
// input has nothing to provide it, it stops the engine and says why.
func Complete(e *Engine, installs ...error) (worker.Worker, error) {
	if err := cmp.Or(append(installs, e.Validate())...); err != nil {
		_ = worker.Stop(e) // err is the cause of anything that this reports.
		return nil, err
	}
	return e, nil
}
