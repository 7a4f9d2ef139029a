package controller

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/upgrader"
	"github.com/reeve-project/reeve/worker/uplink"
)

// startUpgrader gives the active controller's orders, and follows its own.
func (d *daemon) startUpgrader(controller *state.ControllerScope, model *state.ModelScope) worker.Worker {
	f := builds.Follower{
		Next: func(ctx context.Context, outcome builds.Outcome) (builds.Order, error) {
			return state.NextOrder(ctx, model, d.conf.Machine, outcome)
		},
		Chunk: state.LibraryOf(controller).Chunk,
		End: func() {
			d.handOver(controller.Lease())
			d.exit()
		},
	}
	config := upgrader.Config{Controller: controller, Model: model, Self: d.conf.Machine, Find: d.findModel, Logger: d.log.Logger("reeve.upgrader")}
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error { return d.follow(ctx, f) }))
		return config.Run(ctx)
	})
}

// followAsStandby follows the orders that come over a link.
func (d *daemon) followAsStandby(link *uplink.Link) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		if _, err := link.Await(ctx, func(r replica.Replica) bool { return r.Machine.Address != "" }); err != nil {
			return err
		}
		return d.follow(ctx, builds.Follower{Next: link.NextBuild, Chunk: link.ReadBuild, End: d.exit})
	})
}

func (d *daemon) follow(ctx context.Context, f builds.Follower) error {
	f.Installation, f.Logger = builds.At(d.binary), d.log.Logger("reeve.upgrader")
	f.Supervised = systemd.Controller.IsThisProcess(d.dir) || os.Getenv(local.BootIDEnv) != ""
	if f.OnTrial() {
		if err := d.checkFit(ctx); err != nil {
			f.Confess(err)
			return err
		}
	}
	return f.Run(ctx)
}

// checkFit is what a build must show, beside being in touch: that it could take over.
func (d *daemon) checkFit(ctx context.Context) error {
	db, err := d.sources.Database.Await(ctx, d.conf.UUID)
	if err != nil {
		return err
	}
	err = db.CheckRecords(ctx)
	// Its API has to have been up for a while.
	for agents := d.sources.Presence.Model(d.conf.Seed.ModelUUID); err == nil && time.Since(agents.DeafUntil()) < 50*time.Millisecond; {
		err = worker.Sleep(ctx, 100*time.Millisecond)
	}
	return err
}

// handOver spares the standbys the wait for the lease to run out.
func (d *daemon) handOver(lease *state.Lease) {
	if !d.view.Now().Roster.Several() {
		return
	}
	reign := d.view.Now().Reign
	lease.Resign()
	ctx, cancel := context.WithTimeout(context.Background(), state.LeaseLength/2)
	defer cancel()
	_, _ = d.view.Await(ctx, func(p cluster.Picture) bool { return reign.Err() != nil && p.Active != "" })
}

// exit ends the process as a crash would. A clean stop would take mongod along, which
// the next process is to adopt.
func (d *daemon) exit() {
	fmt.Fprintln(d.stderr, "ending, to be started again on another build")
	os.Exit(0)
}

func (d *daemon) findModel(uuid string) (state.Model, bool) {
	model, ok := d.sources.Models.Get(uuid)
	if !ok || model.Check() != nil {
		return state.Model{}, false
	}
	return model.Snapshot(), true
}

// buildFor returns the build that a new machine is to have, and where that is stored.
// It is zero until the first upgrade.
func (d *daemon) buildFor(modelUUID, machineID string) (builds.Build, state.Library, error) {
	// These are missing only as they restart, which ends the caller's work too.
	ctx, cancel := context.WithTimeout(context.Background(), state.LeaseLength)
	defer cancel()
	controller, errController := d.sources.Controller.Await(ctx, d.conf.UUID)
	model, errModel := d.sources.Models.Await(ctx, modelUUID)
	if errController != nil || errModel != nil {
		return builds.Build{}, state.Library{}, fault.New(fault.TryAgain, "the controller's database is not available; try again shortly")
	}
	b := controller.Snapshot().BuildOf(model.Snapshot())
	if machine, _ := model.Snapshot().Machine(machineID); machine.IsController {
		b = controller.Snapshot().Upgrade().Current
	}
	return b, state.LibraryOf(controller), nil
}

func (d *daemon) sumFor(modelUUID, machineID string) (string, error) {
	if b, _, err := d.buildFor(modelUUID, machineID); err != nil || b.SHA256 != "" {
		return b.SHA256, err
	}
	own, err := builds.Own()
	return own.SHA256, err
}

// localBinary returns nil if a local instance can share the controller's own file.
func (d *daemon) localBinary(modelUUID, machineID string) (io.Reader, error) {
	b, library, err := d.buildFor(modelUUID, machineID)
	if err != nil || b.SHA256 == "" {
		return nil, err
	}
	if own, err := builds.Own(); err != nil || own == b && !builds.At(d.binary).OnTrial() {
		return nil, err
	}
	return library.Open(context.Background(), b), nil // Each chunk has a time limit of its own.
}
