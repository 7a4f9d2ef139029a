// Package blobsweeper deletes the content of the charms and resources that a model has dropped.
package blobsweeper

import (
	"context"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Start returns the sweeper of one model.
func Start(model *state.ModelScope, blobs state.Blobs) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := model.Watch(state.StaleBlobs)
		defer changes.Close()
		for {
			if err := changes.Next(ctx); err != nil {
				return err
			}
			for _, id := range model.Snapshot().StaleBlobs() {
				if err := blobs.Delete(ctx, id); err != nil {
					return errors.Annotate(err, "cannot delete a dropped file")
				}
				if err := model.Change(ctx, func(tx state.ModelTx) error { tx.BlobDeleted(id); return nil }); err != nil {
					return err
				}
			}
		}
	})
}
