// Package taskkeeper moves a model's finished tasks out of memory, and prunes
// them by max-action-results-age and max-action-results-size.
package taskkeeper

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// maxOperations bounds what a pruning has to read.
const maxOperations = 50_000

// Config is what the keeper needs.
type Config struct {
	Model   *state.ModelScope
	Archive state.Archive
	// Grace is how long any result is kept, and the least time between two
	// prunings under the same settings.
	Grace time.Duration
}

// Start returns the keeper of one model.
func Start(cfg Config) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := cfg.Model.Watch(state.FinishedTasks, state.TheModel)
		defer changes.Close()
		k := keeper{Config: cfg}
		for {
			var alarm <-chan time.Time
			if !k.due.IsZero() {
				alarm = time.After(time.Until(k.due))
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changes.Changes():
			case <-alarm:
			}
			if err := k.tidy(ctx); err != nil {
				return err
			}
		}
	})
}

type keeper struct {
	Config
	// kept is the rule of the last pruning, and due the time of the next, if any.
	kept state.Retention
	due  time.Time
}

func (k *keeper) tidy(ctx context.Context) error {
	// Its own change wakes the keeper for any that are left.
	shelved, err := k.Archive.ShelveTasks(ctx, k.Model)
	if err != nil {
		return errors.Annotate(err, "cannot shelve finished tasks")
	}
	model, now := k.Model.Snapshot(), time.Now()
	soon := now.Add(k.Grace)
	if shelved && (k.due.IsZero() || k.due.After(soon)) {
		k.due = soon
	}
	config := model.Info().Config
	keep := state.Retention{Age: config.ActionResultsAge(), Bytes: config.ActionResultsSize(), Count: maxOperations, Grace: k.Grace}
	if !model.HasHadTasks() || keep == k.kept && (k.due.IsZero() || now.Before(k.due)) {
		return nil
	}
	next, err := k.Archive.PruneTasks(ctx, keep, now)
	if k.kept, k.due = keep, next; !next.IsZero() && next.Before(soon) {
		k.due = soon
	}
	return errors.Annotate(err, "cannot prune finished tasks")
}
