// Package models runs a set of workers for each model in the controller's
// list, and clears away each model that its undertaker has emptied.
package models

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Config is what the worker needs.
type Config struct {
	Controller *state.ControllerScope
	Logger     loggo.Logger
	// Start starts all the workers of one model.
	Start func(state.ModelEntry) (worker.Worker, error)
	// Purge deletes what a model has left. It is called once its workers have
	// ended, and perhaps more than once.
	Purge func(ctx context.Context, uuid string) error
}

// Start returns the worker. Its report lists the models as "owner/name".
func Start(cfg Config) worker.Worker {
	runner := worker.NewRunner(worker.RunnerConfig{Logger: cfg.Logger})
	return worker.WithReport(worker.Go(func(ctx context.Context, children *worker.Group) error {
		children.Add(runner)
		changes := cfg.Controller.Watch(state.Models)
		defer changes.Close()
		for {
			if err := changes.Next(ctx); err != nil {
				return err
			}
			for _, entry := range cfg.Controller.Snapshot().Models() {
				if err := cfg.tend(ctx, runner, entry); err != nil {
					return err
				}
			}
		}
	}), runner.Report)
}

func (cfg Config) tend(ctx context.Context, runner *worker.Runner, entry state.ModelEntry) error {
	name := entry.Label()
	if !entry.Gone() {
		runner.Start(name, func(context.Context) (worker.Worker, error) { return cfg.Start(entry) })
		return nil
	}
	if err := runner.Stop(ctx, name); err != nil {
		return err
	}
	// A worker of its own, so that one slow or failing purge delays no other model.
	runner.Start("purge "+entry.UUID, func(context.Context) (worker.Worker, error) {
		return worker.Go(func(ctx context.Context, _ *worker.Group) error {
			if err := cfg.Purge(ctx, entry.UUID); err != nil {
				return errors.Annotatef(err, "cannot purge model %s", name)
			}
			return cfg.Controller.Change(ctx, func(tx state.ControllerTx) error {
				tx.RemoveModel(entry.UUID)
				return nil
			})
		}), nil
	})
	return nil
}
