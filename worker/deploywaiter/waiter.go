// Package deploywaiter follows a model's machines while their cloud installs them.
// One poll covers them all. It remembers nothing: each deadline is counted from a
// time in the machine's record, and so survives a restart.
package deploywaiter

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/deploywait"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Config is what a waiter needs.
type Config struct {
	Model  *state.ModelScope
	Cloud  provider.Provider
	Logger loggo.Logger
	// PollEvery is deploywait.PollEvery unless it is set.
	PollEvery time.Duration
}

// Start returns the waiter of one model. It is idle on a cloud that has nothing
// to wait for.
func Start(cfg Config) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		deployer, ok := provider.As[provider.Deployer](cfg.Cloud)
		if !ok {
			<-ctx.Done()
			return ctx.Err()
		}
		return waiter{cfg, deployer}.run(ctx)
	})
}

type waiter struct {
	Config
	deployer provider.Deployer
}

func (w waiter) run(ctx context.Context) error {
	changes := w.Model.Watch(state.DeployingMachines, state.TheSurvey)
	defer changes.Close()
	for {
		model := w.Model.Snapshot()
		machines := model.Deploying()
		// Whoever cannot look must not judge a deadline either.
		if len(machines) == 0 || model.Ledger().Survey().Rejected {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changes.Changes():
				continue
			}
		}
		if err := w.poll(ctx, model.Info().Controller, machines); err != nil {
			return errors.Annotate(err, "cannot record the progress of deployments")
		}
		if err := worker.Sleep(ctx, cmp.Or(w.PollEvery, deploywait.PollEvery)); err != nil {
			return err
		}
	}
}

// poll fails only if it cannot record what it heard.
func (w waiter) poll(ctx context.Context, controller string, machines []state.Machine) error {
	ids := make([]string, len(machines))
	for i, m := range machines {
		ids[i] = m.InstanceID
	}
	news, unheard := deploywait.Poll(ctx, w.deployer, controller, ids)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	timeout, now := w.Model.Snapshot().Info().Config.ProvisioningTimeout(), time.Now()
	verdicts := make([]verdict, len(machines))
	for i, m := range machines {
		heard := news.Of(m.InstanceID, m.Token)
		if verdicts[i] = judge(m, heard, unheard, timeout, now); verdicts[i].failure != "" {
			w.Logger.Warningf("machine %s: %s", m.ID, verdicts[i].failure)
		}
	}
	return w.Model.Change(ctx, func(tx state.ModelTx) error {
		if errors.Is(unheard, provider.ErrCredential) {
			tx.EditLedger().CredentialRejected(unheard.Error())
			return nil
		}
		for i, m := range machines {
			verdicts[i].apply(tx, m)
		}
		return nil
	})
}
