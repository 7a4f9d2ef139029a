package uniter

import (
	"context"

	"github.com/reeve-project/reeve/worker"
)

// startTasks returns the worker that runs the tasks of the machine and its units.
func (m *machine) startTasks() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { <-ctx.Done(); return nil })
}
