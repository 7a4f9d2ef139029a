// Package secrettimer makes the rotation and expiry of secrets due. It only
// writes that to state, from which the owners' hooks follow.
package secrettimer

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Start returns the timer of one model.
func Start(model *state.ModelScope) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return run(ctx, model) })
}

func run(ctx context.Context, model *state.ModelScope) error {
	changes := model.Watch(state.SecretAlarms)
	defer changes.Close()
	for {
		var due <-chan time.Time
		if at, ok := model.Snapshot().NextSecretAlarm(); ok {
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-due:
			err := model.Change(ctx, func(tx state.ModelTx) error {
				tx.RingSecretAlarms(time.Now())
				return nil
			})
			if err != nil {
				return errors.Annotate(err, "cannot mark secrets as due")
			}
		}
	}
}
