package controller

import (
	"context"

	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/sshkeys"
)

// hasMachine reports whether a model has the controller's own host as a machine.
// On the local cloud that host is the operator's, and no model's.
func (d *daemon) hasMachine(entry state.ModelEntry) bool {
	return entry.Host != nil && systemd.Controller.IsThisProcess(d.dir)
}

// followKeys does for the controller's machine what an agent does for any other.
func followKeys(model *state.ModelScope) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := model.Watch(state.TheModel)
		defer changes.Close()
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changes.Changes():
			}
			if err := sshkeys.Authorize(model.Snapshot().Info().Config.AuthorizedKeys()); err != nil {
				return err
			}
		}
	})
}
