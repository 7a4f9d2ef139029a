package controller

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

// loadBackup fills the database from the backup in the controller's folder, if there is one.
func (d *daemon) loadBackup(ctx context.Context, lease *state.Lease) error {
	path := filepath.Join(d.dir, daemonconf.BackupFile)
	file, err := os.Open(path)
	if !d.conf.Seed.Restores || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	defer file.Close()
	machine, errMachine := strconv.Atoi(d.conf.Machine)
	if err = cmp.Or(err, errMachine); err == nil {
		err = state.Restore(ctx, lease, state.Rebirth{Seed: d.seed(), Incarnation: d.conf.Incarnation, Machine: machine, ClientKey: d.conf.Seed.ClientKey}, file)
	}
	if err != nil {
		return errors.Annotate(err, "cannot load the backup")
	}
	return os.Remove(path)
}

// unlessHeld starts a worker that acts on the world, or else one that stands in for it
// until the restore is confirmed.
func unlessHeld(scope state.Books, start func() (worker.Worker, error)) (worker.Worker, error) {
	if !scope.Ledger().Restoration().Held {
		return start()
	}
	return worker.WithReport(worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := scope.Watch(state.TheRestoration)
		defer changes.Close()
		for scope.Ledger().Restoration().Held {
			if err := changes.Next(ctx); err != nil {
				return err
			}
		}
		return dependency.ErrBounce
	}), func(context.Context) worker.Report {
		return worker.Report{Details: map[string]string{"held": "until `reeve restore --confirm`"}}
	}), nil
}

// successor looks in a listing for a controller that was restored from this one's backup.
func (d *daemon) successor(ctx context.Context, listing harvest.Listing) (string, error) {
	own, err := d.sources.Models.Await(ctx, d.conf.Seed.ModelUUID)
	if err != nil {
		return "", errors.Annotate(err, "the controller's own model is not available")
	}
	id, _ := own.Snapshot().Successor(listing)
	return id, nil
}
