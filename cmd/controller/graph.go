package controller

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/blobsweeper"
	"github.com/reeve-project/reeve/worker/dependency"
	"github.com/reeve-project/reeve/worker/deploywaiter"
	"github.com/reeve-project/reeve/worker/firewaller"
	"github.com/reeve-project/reeve/worker/leadership"
	"github.com/reeve-project/reeve/worker/members"
	"github.com/reeve-project/reeve/worker/modellog"
	"github.com/reeve-project/reeve/worker/models"
	"github.com/reeve-project/reeve/worker/provisioner"
	"github.com/reeve-project/reeve/worker/relationstatus"
	"github.com/reeve-project/reeve/worker/roller"
	"github.com/reeve-project/reeve/worker/secrettimer"
	"github.com/reeve-project/reeve/worker/statushistory"
	"github.com/reeve-project/reeve/worker/taskkeeper"
	"github.com/reeve-project/reeve/worker/undertaker"
)

type (
	inputs = dependency.Inputs
	needs  = []dependency.Named
	none   = dependency.None
)

// The controller's workers:
//
//	mongod ─ database ─ controller-lease ─ controller-state ┬ models
//	       └ certificate                                    └ cloud ─ sweeper
//	api-server, roster, standby
const (
	mongodKey      dependency.Key[none]                   = "mongod"
	certificateKey dependency.Key[none]                   = "certificate"
	rosterKey      dependency.Key[none]                   = "roster"
	standbyKey     dependency.Key[none]                   = "standby"
	databaseKey    dependency.Key[*state.DB]              = "database"
	leaseKey       dependency.Key[*state.Lease]           = "controller-lease"
	controllerKey  dependency.Key[*state.ControllerScope] = "controller-state"
	modelsKey      dependency.Key[none]                   = "models"
	cloudKey       dependency.Key[provider.Provider]      = "cloud"
	sweeperKey     dependency.Key[none]                   = "sweeper"
	apiServerKey   dependency.Key[none]                   = "api-server"
)

func (d *daemon) startController() (worker.Worker, error) {
	e := dependency.New(dependency.Config{Logger: d.log.Logger("reeve.engine"), Backoff: restarts, Wrap: d.wrap, Failed: countRestart})
	leaf := func(key dependency.Key[none], after needs, start func() worker.Worker) error {
		return dependency.Leaf(e, key, after, func(context.Context, inputs) (worker.Worker, error) { return start(), nil })
	}
	var ownMongod needs
	var ownOnly error
	if d.runsMongod() {
		ownMongod = needs{mongodKey}
		ownOnly = cmp.Or(
			dependency.Leaf(e, mongodKey, nil, func(ctx context.Context, _ inputs) (worker.Worker, error) { return d.startMongod(ctx) }),
			leaf(certificateKey, ownMongod, d.renewCertificate))
	}
	return dependency.Complete(e, ownOnly,
		leaf(rosterKey, nil, d.keepRoster),
		leaf(standbyKey, nil, func() worker.Worker { return d.standBy(e.Report) }),
		dependency.Node(e, databaseKey, ownMongod, func(ctx context.Context, _ inputs) (worker.Worker, *state.DB, error) {
			return d.openDatabase(ctx)
		}),
		// A standby is a controller whose lease has yet to start.
		dependency.Node(e, leaseKey, needs{databaseKey}, func(ctx context.Context, in inputs) (worker.Worker, *state.Lease, error) {
			return dependency.Need(in, databaseKey).AcquireLease(ctx, d.view, state.LeaseLength)
		}),
		dependency.Node(e, controllerKey, needs{leaseKey}, func(ctx context.Context, in inputs) (worker.Worker, *state.ControllerScope, error) {
			writer, controller, err := d.openState(ctx, dependency.Need(in, leaseKey))
			if err != nil {
				return nil, nil, err
			}
			return d.sources.Controller.Publish(d.conf.UUID, controller, writer), controller, nil
		}),
		dependency.Leaf(e, modelsKey, needs{databaseKey, leaseKey, controllerKey}, func(_ context.Context, in inputs) (worker.Worker, error) {
			db, lease, controller := dependency.Need(in, databaseKey), dependency.Need(in, leaseKey), dependency.Need(in, controllerKey)
			return models.Start(models.Config{
				Controller: controller, Logger: d.log.Logger("reeve.models"),
				Start: func(entry state.ModelEntry) (worker.Worker, error) { return d.startModel(db, lease, controller, entry) },
				Purge: func(ctx context.Context, uuid string) error {
					d.sources.Presence.Forget(uuid)
					return db.Purge(ctx, uuid)
				},
			}), nil
		}),
		dependency.Node(e, cloudKey, needs{controllerKey}, func(_ context.Context, in inputs) (worker.Worker, provider.Provider, error) {
			controller := dependency.Need(in, controllerKey)
			w, cloud := d.reachCloud(controller, controller.Snapshot().Info().Credential)
			return d.sources.Cloud.Publish(d.conf.UUID, cloud, w), cloud, nil
		}),
		dependency.Leaf(e, sweeperKey, needs{controllerKey, cloudKey}, func(_ context.Context, in inputs) (worker.Worker, error) {
			config := provisioner.Config{Cloud: dependency.Need(in, cloudKey), Logger: d.log.Logger("reeve.sweeper"), Successor: d.successor}
			controller := dependency.Need(in, controllerKey)
			return unlessHeld(controller, func() (worker.Worker, error) { return provisioner.StartSweeper(config, controller), nil })
		}),
		// It needs nothing, so that it can say what is wrong when all else is down.
		dependency.Leaf(e, apiServerKey, nil, func(context.Context, inputs) (worker.Worker, error) {
			return apiserver.Start(apiserver.Config{
				Controller: d.conf, SpoolDir: d.dir, Sources: &d.sources, Report: e.Report, Unstored: d.log.Waiting, Logger: d.log.Logger("reeve.apiserver"),
				OpenCloud: d.openCloud, Agent: d.agent, Binary: builds.Running, Cluster: d.view, MongodDir: filepath.Join(d.dir, daemonconf.MongodDir),
			})
		}),
	)
}

// Each model's workers. It has a cloud of its own, and all the others need state.
const (
	stateKey          dependency.Key[*state.ModelScope] = "state"
	logKey            dependency.Key[none]              = "log"
	leaseManagerKey   dependency.Key[none]              = "lease-manager"
	relationStatusKey dependency.Key[none]              = "relation-status"
	provisionerKey    dependency.Key[none]              = "provisioner"
	deployWaiterKey   dependency.Key[none]              = "deploy-waiter"
	firewallerKey     dependency.Key[none]              = "firewaller"
	sshKeysKey        dependency.Key[none]              = "ssh-keys"
	membersKey        dependency.Key[none]              = "members"
	upgraderKey       dependency.Key[none]              = "upgrader"
	taskKeeperKey     dependency.Key[none]              = "task-keeper"
	secretTimerKey    dependency.Key[none]              = "secret-timer"
	rollerKey         dependency.Key[none]              = "rollout"
	blobSweeperKey    dependency.Key[none]              = "blob-sweeper"
	historyKey        dependency.Key[none]              = "status-history"
	undertakerKey     dependency.Key[none]              = "undertaker"
)

func (d *daemon) startModel(db *state.DB, lease *state.Lease, controller *state.ControllerScope, entry state.ModelEntry) (worker.Worker, error) {
	queue := d.log
	if entry.Host == nil {
		queue = logqueue.New(names.Controller.Tag(d.conf.Machine), d.stderr)
	}
	logger := func(key dependency.Named) loggo.Logger { return queue.Logger("reeve." + key.Name()) }
	config := dependency.Config{Logger: queue.Logger("reeve.engine"), Backoff: restarts, Failed: countRestart}
	if d.wrap != nil {
		config.Wrap = func(name string, start func() (worker.Worker, error)) (worker.Worker, error) {
			return d.wrap(entry.Name+"/"+name, start)
		}
	}
	e := dependency.New(config)
	agents, blobs, archive := d.sources.Presence.Model(entry.UUID), db.Blobs(entry.UUID), db.Archive(entry.UUID)
	onState := func(key dependency.Key[none], start func(context.Context, *state.ModelScope) (worker.Worker, error)) error {
		return dependency.Leaf(e, key, needs{stateKey}, func(ctx context.Context, in inputs) (worker.Worker, error) {
			return start(ctx, dependency.Need(in, stateKey))
		})
	}
	// A restore holds these back, and those on the cloud.
	acting := func(key dependency.Key[none], start func(context.Context, *state.ModelScope) (worker.Worker, error)) error {
		return onState(key, func(ctx context.Context, model *state.ModelScope) (worker.Worker, error) {
			return unlessHeld(model, func() (worker.Worker, error) { return start(ctx, model) })
		})
	}
	onCloud := func(key dependency.Key[none], start func(*state.ModelScope, provider.Provider) worker.Worker) error {
		return dependency.Leaf(e, key, needs{stateKey, cloudKey}, func(_ context.Context, in inputs) (worker.Worker, error) {
			model := dependency.Need(in, stateKey)
			return unlessHeld(model, func() (worker.Worker, error) { return start(model, dependency.Need(in, cloudKey)), nil })
		})
	}
	var hostOnly, ownOnly error
	if entry.Host != nil {
		ownOnly = cmp.Or(onState(membersKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return members.Start(members.Config{
				Model: model, Agents: agents, Lease: lease, View: d.view, Key: d.key,
				External: !d.runsMongod(), MongodPort: d.conf.Mongod.Port, Logger: logger(membersKey),
			}), nil
		}), acting(upgraderKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return d.startUpgrader(controller, model), nil
		}))
	}
	if d.hasMachine(entry) {
		hostOnly = onState(sshKeysKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) { return followKeys(model), nil })
	}
	return dependency.Complete(e, hostOnly, ownOnly,
		dependency.Node(e, cloudKey, nil, func(context.Context, inputs) (worker.Worker, provider.Provider, error) {
			w, cloud := d.reachCloud(controller, entry.Credential)
			return w, cloud, nil
		}),
		dependency.Node(e, stateKey, nil, func(ctx context.Context, _ inputs) (worker.Worker, *state.ModelScope, error) {
			writer, model, err := state.OpenModel(ctx, lease, entry)
			if err != nil {
				return nil, nil, err
			}
			source := apiserver.Model{ModelScope: model, Blobs: blobs, Archive: archive, Agents: agents}
			return d.sources.Models.Publish(entry.UUID, source, writer), model, nil
		}),
		onState(logKey, func(ctx context.Context, model *state.ModelScope) (worker.Worker, error) {
			log, err := db.OpenLog(ctx, entry.UUID, state.MaxLogSize)
			if err != nil {
				return nil, err
			}
			return d.sources.Logs.Publish(entry.UUID, log, modellog.Start(model, log, queue)), nil
		}),
		acting(leaseManagerKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			w, manager := leadership.Start(leadership.Config{
				Model: model, Agents: agents, Logger: logger(leaseManagerKey),
				PromiseLength: leadership.PromiseLength, Tick: time.Second,
			})
			return d.sources.Leases.Publish(entry.UUID, manager, w), nil
		}),
		onState(relationStatusKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return relationstatus.Start(model), nil
		}),
		onCloud(provisionerKey, func(model *state.ModelScope, cloud provider.Provider) worker.Worker {
			return provisioner.Start(provisioner.Config{Cloud: cloud, Logger: logger(provisionerKey), Successor: d.successor},
				provisioner.Model{ModelScope: model, Agents: agents, Equip: d.equip})
		}),
		onCloud(deployWaiterKey, func(model *state.ModelScope, cloud provider.Provider) worker.Worker {
			return deploywaiter.Start(deploywaiter.Config{Model: model, Cloud: cloud, Logger: logger(deployWaiterKey)})
		}),
		onCloud(firewallerKey, func(model *state.ModelScope, cloud provider.Provider) worker.Worker {
			return firewaller.Start(firewaller.Config{Model: model, Cloud: cloud, Always: d.apiRules(entry.UUID), Logger: logger(firewallerKey)})
		}),
		onState(taskKeeperKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return taskkeeper.Start(taskkeeper.Config{Model: model, Archive: archive, Grace: time.Minute}), nil
		}),
		acting(secretTimerKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return secrettimer.Start(model), nil
		}),
		acting(rollerKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return worker.Go(func(ctx context.Context, _ *worker.Group) error {
				return roller.Run(ctx, model, agents, logger(rollerKey))
			}), nil
		}),
		onState(blobSweeperKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return blobsweeper.Start(model, blobs), nil
		}),
		onState(historyKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return statushistory.Start(statushistory.Config{
				Model: model, Archive: archive, Agents: agents, Logger: logger(historyKey), Interval: statushistory.Interval,
			}), nil
		}),
		acting(undertakerKey, func(_ context.Context, model *state.ModelScope) (worker.Worker, error) {
			return undertaker.Start(controller, model), nil
		}),
	)
}

// restarts is quicker than the engine's default: while one of these workers
// waits, a whole controller or model does.
var restarts = worker.Backoff{Max: 5 * time.Second}
