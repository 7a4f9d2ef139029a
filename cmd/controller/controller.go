// Package controller is the controller daemon: its graph of workers, and each
// model's.
package controller

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

// Wrap is the engines' own. A model's workers are named "model/worker".
type Wrap = dependency.Wrap

// daemon holds what outlives every worker. None of it has a goroutine.
type daemon struct {
	conf daemonconf.Controller
	dir  string
	// key is the one with which it logs in to another, as a standby.
	key  string
	view *cluster.View
	// binary is where the program was at the start. Asked later, the kernel would
	// follow a file that has been moved or replaced.
	binary string
	stderr io.Writer
	wrap   Wrap
	// log is also that of the controller's own model.
	log     *logqueue.Queue
	sources apiserver.Sources
}

// Run runs the controller whose files are in dir until ctx ends. wrap may be nil.
func Run(ctx context.Context, dir string, stderr io.Writer, wrap Wrap) error {
	// This lock is what lets a restarted controller take its own lease back at once.
	unlock, err := daemonconf.Lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	binary, errBinary := os.Executable()
	key, errKey := daemonconf.OwnKey(dir)
	if err := cmp.Or(errBinary, errKey); err != nil {
		return err
	}
	conf, err := configuration(ctx, dir, key, stderr)
	if err != nil {
		return err
	}
	d := &daemon{
		conf: conf, dir: dir, key: key, binary: binary, stderr: stderr, wrap: wrap,
		log: logqueue.New(names.Machine.Tag(conf.Machine), stderr),
	}
	roster, err := d.savedRoster()
	if err != nil {
		return err
	}
	d.view = cluster.NewView(conf.Machine, roster)
	engine, err := d.startController()
	if err != nil {
		return err
	}
	return worker.Run(ctx, engine)
}

// openState loads the controller's scope, which it seeds only once. The proof of
// that is kept outside the database, so that it outlasts the database's loss.
func (d *daemon) openState(ctx context.Context, lease *state.Lease) (worker.Worker, *state.ControllerScope, error) {
	if err := d.loadBackup(ctx, lease); err != nil {
		return nil, nil, err
	}
	marker, seed := filepath.Join(d.dir, "seeded"), d.seed()
	_, err := os.Stat(marker)
	seed.Spent = d.conf.Machine != daemonconf.Founder || !errors.Is(err, os.ErrNotExist)
	writer, scope, err := state.OpenController(ctx, lease, seed)
	if err != nil {
		return nil, nil, err
	}
	if !seed.Spent {
		err = cmp.Or(os.WriteFile(marker, nil, 0o600), durable.SyncDir(d.dir))
	}
	if err := cmp.Or(err, daemonconf.ForgetCredential(d.dir)); err != nil {
		_ = worker.Stop(writer) // The first error is the cause.
		return nil, nil, errors.Annotate(err, "cannot record that the database is in use")
	}
	return writer, scope, nil
}

func (d *daemon) seed() state.Seed {
	s := d.conf.Seed
	return state.Seed{
		UUID: d.conf.UUID, AdminPasswordHash: s.AdminPasswordHash, ModelDefaults: s.ModelDefaults,
		ModelUUID: s.ModelUUID, ModelConfig: s.ModelConfig, ModelConstraints: s.ModelConstraints,
		Cloud: d.conf.Cloud, Credential: s.Credential, Box: secret.Box(d.conf.SealKey),
		Host: state.Host{
			Instance: state.Instance{
				InstanceID: s.InstanceID, InstanceName: s.InstanceName, Address: d.conf.Address, PublicAddress: d.conf.PublicAddress,
				Links: s.Links, Hardware: s.Hardware, Zone: s.Zone,
			},
			Token: s.InstanceToken, Base: s.Base, Constraints: s.Constraints, HostKeys: s.HostKeys,
		},
	}
}
