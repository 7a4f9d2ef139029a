// Package provisioner starts an instance for each machine, and destroys the
// instances that the ledger has doomed.
//
// Each start is recorded, with a token of its own, before the cloud is called.
// A start whose end was not recorded is never resumed: it is doomed, and made
// again under a new token, so a crash at any step leaves exactly one instance.
package provisioner

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// maxAttempts is how many starts may fail before a machine is left in error.
const maxAttempts = 10

// Config is what a provisioner needs.
type Config struct {
	Controller *state.ControllerScope
	Model      *state.ModelScope
	Cloud      provider.Provider
	Logger     loggo.Logger
	// Seed returns the first configuration of a machine's agent.
	Seed func(machine, nonce string) ([]byte, error)
	// Backoff spaces out the tries of one machine or resource.
	Backoff worker.Backoff
}

type provisioner struct {
	Config
	// These are all that it remembers, by the key of each task.
	running map[string]bool
	retries map[string]retry
}

type retry struct {
	failures int
	at       time.Time
}

type outcome struct {
	task task
	err  error
}

// Start returns the provisioner of one model.
func Start(cfg Config) worker.Worker {
	p := &provisioner{Config: cfg, running: map[string]bool{}, retries: map[string]retry{}}
	return worker.Go(p.run)
}

func (p *provisioner) run(ctx context.Context, children *worker.Group) error {
	changes := p.Model.Watch(state.Machines, state.Ledger, state.TheModel)
	defer changes.Close()
	outcomes := make(chan outcome)
	var nextRetry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-nextRetry:
		case o := <-outcomes:
			p.note(o)
		}
		var due []task
		due, nextRetry = p.due(p.Model.Snapshot())
		for _, t := range due {
			p.running[t.key()] = true
			children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
				select {
				case outcomes <- outcome{t, p.do(ctx, t)}:
				case <-ctx.Done():
				}
				return nil
			}))
		}
	}
}

// note spaces out the tries of a task that failed. It stops no other.
func (p *provisioner) note(o outcome) {
	key := o.task.key()
	delete(p.running, key)
	if o.err == nil {
		delete(p.retries, key)
		return
	}
	failures := p.retries[key].failures + 1
	p.retries[key] = retry{failures, time.Now().Add(p.Backoff.Delay(failures))}
	p.Logger.Warningf("machine %s: %v", o.task.machine, o.err)
}

// due returns the tasks to begin now, and when to look again for a retry.
func (p *provisioner) due(model state.Model) (due []task, nextRetry <-chan time.Time) {
	room := model.Info().Config.ProvisionWorkers() - len(p.running)
	wanted := maps.Clone(p.running)
	var soonest time.Duration
	for _, t := range plan(model.Machines(), model.Resources(), func(key string) bool { return p.running[key] }) {
		wanted[t.key()] = true
		if wait := time.Until(p.retries[t.key()].at); wait <= 0 && len(due) < room {
			due = append(due, t)
		} else if wait > 0 && (soonest == 0 || wait < soonest) {
			soonest = wait
		}
	}
	maps.DeleteFunc(p.retries, func(key string, _ retry) bool { return !wanted[key] })
	if soonest > 0 {
		nextRetry = time.After(soonest)
	}
	return due, nextRetry
}

func (p *provisioner) do(ctx context.Context, t task) error {
	switch t.action {
	case start:
		return p.start(ctx, t.machine)
	case abandon:
		return p.Model.Change(ctx, func(tx state.ModelTx) error { return tx.AbandonStart(t.resource.Token, "", false) })
	default:
		return p.reap(ctx, t.resource)
	}
}

func (p *provisioner) start(ctx context.Context, machine string) error {
	token, nonce := strings.ToLower(secret.New()), secret.New()
	seed, err := p.Seed(machine, nonce)
	if err != nil {
		return err
	}
	err = p.Model.Change(ctx, func(tx state.ModelTx) error { return tx.BeginStart(machine, token, secret.Hash(nonce)) })
	if err != nil {
		return unlessRemoved(err)
	}
	instance, startErr := p.Cloud.Start(ctx, provider.Spec{Seed: seed, Tags: provider.Tags{
		Controller: p.Controller.Snapshot().Info().UUID, Model: p.Model.Snapshot().Info().UUID, Machine: machine, Token: token,
	}})
	err = p.Model.Change(ctx, func(tx state.ModelTx) error {
		if startErr == nil {
			return tx.FinishStart(token, state.Instance{InstanceID: instance.ID, Address: instance.Address, Hardware: instance.Hardware})
		}
		m, _ := tx.Machine(machine)
		return tx.AbandonStart(token, startErr.Error(), errors.Is(startErr, provider.ErrPermanent) || m.Attempts+1 >= maxAttempts)
	})
	if err != nil {
		return unlessRemoved(err)
	} else if startErr != nil {
		return errors.Annotate(startErr, "cannot start an instance")
	}
	p.Logger.Infof("machine %s: started instance %s", machine, instance.ID)
	return nil
}

// unlessRemoved drops the error of a machine that was removed meanwhile.
func unlessRemoved(err error) error {
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	return err
}

func (p *provisioner) reap(ctx context.Context, r state.Resource) error {
	found, err := destroy(ctx, p.Cloud, p.Controller.Snapshot().Info().UUID, r, p.Logger)
	if err != nil {
		_ = p.Model.Change(ctx, func(tx state.ModelTx) error { // The retry matters more than the status.
			tx.NoteTrouble(r.Token, err.Error())
			return nil
		})
		return errors.Annotate(err, "cannot destroy its instance")
	}
	if !found && r.InstanceID == "" {
		// The cloud may yet make it, even after the model has gone.
		err := p.Controller.Change(ctx, func(tx state.ControllerTx) error {
			tx.Adopt(r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return p.Model.Change(ctx, func(tx state.ModelTx) error {
		tx.Forget(r.Token)
		return nil
	})
}
