// Package relationstatus keeps each relation's status in step with what its
// units have reported. The controller does this, and no unit, so that it never
// depends on who leads, or on there being a leader at all.
package relationstatus

import (
	"context"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Start returns the updater of one model.
func Start(model *state.ModelScope) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := model.Watch(state.Memberships)
		defer changes.Close()
		for {
			if err := changes.Next(ctx); err != nil {
				return err
			}
			if err := update(ctx, model); err != nil {
				return err
			}
		}
	})
}

func update(ctx context.Context, model *state.ModelScope) error {
	var stale []int
	snapshot := model.Snapshot()
	for _, r := range snapshot.Relations() {
		if r.Status != snapshot.DerivedStatus(r) {
			stale = append(stale, r.ID)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	return model.Change(ctx, func(tx state.ModelTx) error {
		for _, id := range stale {
			tx.UpdateRelationStatus(id)
		}
		return nil
	})
}
