// Package modellog stores the controller's own lines about a model in that
// model's log, at the levels that the model's logging-config sets.
package modellog

import (
	"context"

	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Start returns the worker, which closes log when it ends.
func Start(model *state.ModelScope, log *state.Log, queue *logqueue.Queue) worker.Worker {
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		defer log.Close()
		children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
			return queue.Drain(ctx, log.Append)
		}))
		changes := model.Watch(state.TheModel)
		defer changes.Close()
		for {
			if err := changes.Next(ctx); err != nil {
				return err
			}
			queue.Configure(model.Snapshot().Info().Config.Get("logging-config"))
		}
	})
}
