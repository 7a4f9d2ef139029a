// Package upgrader takes the controllers to another build, one at a time, and back if one
// of them cannot run it. It remembers nothing.
package upgrader

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/state"
)

// Config is what the worker needs.
type Config struct {
	Controller *state.ControllerScope
	// Model is the controller's own, in which this one is machine Self.
	Model *state.ModelScope
	Self  string
	// Find returns any model whose state is open.
	Find   func(uuid string) (state.Model, bool)
	Logger loggo.Logger
}

// Run works until ctx ends.
func (cfg Config) Run(ctx context.Context) error {
	orders := cfg.Controller.Watch(state.TheUpgrade, state.StoredBuilds, state.Models)
	defer orders.Close()
	answers := cfg.Model.Watch(state.Machines, state.Members)
	defer answers.Close()
	var later <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-orders.Changes():
		case <-answers.Changes():
		case <-later:
		}
		controller := cfg.Controller.Snapshot()
		act := cfg.rest
		if controller.Upgrade().UnderWay() {
			act = cfg.advance
		}
		if err := act(ctx, controller.Upgrade()); err != nil {
			return err
		}
		// A model can stop using a build with no change to these two scopes.
		if later = nil; controller.Builds() > 1 {
			later = time.After(state.UploadGrace)
		}
	}
}

func (cfg Config) advance(ctx context.Context, u state.Upgrade) error {
	model := cfg.Model.Snapshot()
	var members []member
	for _, machine := range model.Controllers() {
		// One that was removed before it joined never will.
		if machine.Life == state.Alive || machine.Joined() {
			b, active := machine.Build, machine.ID == cfg.Self
			members = append(members, member{
				id: machine.ID, active: active, up: active || model.Member(machine.ID).Up,
				ordered: b.Order.ID == u.Order.ID, answered: b.Outcome.Order == u.Order.ID, failure: b.Outcome.Failure,
			})
		}
	}
	switch s := next(u, members); s.action {
	case order:
		cfg.Logger.Infof("machine %s is to run Reeve %s", s.machine, u.Order.Build)
		return cfg.Model.Change(ctx, func(tx state.ModelTx) error { tx.OrderController(s.machine, u.Order); return nil })
	case turnBack:
		cfg.Logger.Errorf("going back to Reeve %s: %s", u.Current, s.why)
		return cfg.Controller.Change(ctx, func(tx state.ControllerTx) error { tx.TurnBack(u.Order.ID, s.why); return nil })
	case finish:
		cfg.Logger.Infof("the controllers run Reeve %s", u.Order.Build)
		return cfg.Controller.Change(ctx, func(tx state.ControllerTx) error { tx.FinishUpgrade(u.Order.ID, s.why); return nil })
	}
	return nil
}

// rest does what is left once the controllers are on one build.
func (cfg Config) rest(ctx context.Context, u state.Upgrade) error {
	library := state.LibraryOf(cfg.Controller)
	controllers := cfg.Model.Snapshot().Controllers()
	if u.Current.SHA256 != "" {
		own, err := builds.Own()
		switch {
		case err != nil:
			return err
		case own != u.Current && len(controllers) == 1:
			return cfg.adopt(ctx, own)
		case own != u.Current:
			return nil // Only another upgrade can bring them together.
		}
		if err := cfg.withdrawOrders(ctx); err != nil {
			return err
		}
	}
	// An upgrade that was turned back may have left a controller on the other build.
	if len(controllers) == 1 || u.Current.SHA256 != "" && u.Failure == "" {
		if err := cfg.Controller.Lease().AllowMigration(ctx); err != nil {
			return err
		}
	}
	if cfg.Controller.Snapshot().Builds() == 0 {
		return nil
	}
	return library.Prune(ctx, state.UploadGrace, cfg.Find)
}

func (cfg Config) withdrawOrders(ctx context.Context) error {
	return cfg.Model.Change(ctx, func(tx state.ModelTx) error {
		for _, machine := range tx.Controllers() {
			tx.OrderController(machine.ID, builds.Order{})
		}
		return nil
	})
}

// adopt records a build that came by a restore, or by hand, as if by an upgrade.
func (cfg Config) adopt(ctx context.Context, own builds.Build) error {
	if err := state.LibraryOf(cfg.Controller).Add(ctx, own, builds.Running); err != nil {
		return err
	}
	return cfg.Controller.Change(ctx, func(tx state.ControllerTx) error {
		if tx.Upgrade().UnderWay() {
			return nil
		}
		return tx.BeginUpgrade(own, builds.Order{ID: rand.Text(), Build: own})
	})
}
