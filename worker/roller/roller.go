// Package roller takes the steps of a model's rolling refreshes and rollbacks. It
// remembers nothing, so it can be restarted anywhere.
package roller

import (
	"context"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Run serves one model until ctx ends or its scope does.
func Run(ctx context.Context, model *state.ModelScope, agents *presence.Model, logger loggo.Logger) error {
	changes := model.Watch()
	defer changes.Close()
	for {
		presenceChanged, began := agents.Changed(), time.Now()
		due, active := model.Snapshot().RolloutsDue(agents)
		rest := worker.RestAfter(began)
		for _, app := range due {
			var news string
			if err := model.Change(ctx, func(tx state.ModelTx) error { news = tx.AdvanceRollout(app, agents); return nil }); err != nil {
				return err
			} else if news != "" {
				logger.Infof("%s: %s", app, news)
			}
		}
		// Almost any record can bring a unit to rest, but most of the time none matters.
		topic := state.Everything
		if !active {
			topic, presenceChanged = state.ActiveRollouts, nil
		}
		changes.Follow([]state.Topic{topic})
		if err := worker.Sleep(ctx, rest); err != nil {
			return err
		}
		select {
		case <-changes.Changes():
		case <-presenceChanged:
		case <-changes.Stopped():
			return model.Check()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
