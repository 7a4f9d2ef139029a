// Package firewaller keeps the cloud's firewall as a model wants it. It works out
// the whole firewall afresh after each change, and sets it again every so often,
// which repairs whatever was deleted behind its back.
package firewaller

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const callTimeout = 5 * time.Minute

// Config is what a firewaller needs.
type Config struct {
	Model *state.ModelScope
	Cloud provider.Provider
	// Always holds further rules for each of the model's machines.
	Always []network.Rule
	Logger loggo.Logger

	// RepairEvery is a minute unless it is set.
	RepairEvery time.Duration
	Backoff     worker.Backoff
}

// Start returns the firewaller of one model. On a cloud with no firewall it only
// records that there is nothing to do.
func Start(cfg Config) worker.Worker {
	cfg.RepairEvery, cfg.Backoff.Min = cmp.Or(cfg.RepairEvery, time.Minute), cmp.Or(cfg.Backoff.Min, time.Second)
	f := &firewaller{Config: cfg}
	f.firewall, _ = provider.As[provider.Firewaller](cfg.Cloud)
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return f.run(ctx) })
}

type firewaller struct {
	Config
	firewall provider.Firewaller

	// tried is what the cloud was last asked for, and failure how that went. It is
	// not asked for the same again before next.
	tried    plan
	failure  error
	failures int
	next     time.Time
}

func (f *firewaller) run(ctx context.Context) error {
	topics := []state.Topic{state.TheFirewall}
	if f.firewall != nil {
		topics = append(topics, state.Machines, state.TheSurvey)
	}
	changes := f.Model.Watch(topics...)
	defer changes.Close()
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-again:
		}
		model := f.Model.Snapshot()
		if again = nil; model.Ledger().Survey().Rejected || model.Ledger().Closed() {
			continue
		}
		if f.firewall != nil {
			f.converge(ctx, planFor(model, f.Always))
			again = time.After(time.Until(f.next))
		}
		if err := f.record(ctx, model); err != nil {
			return errors.Annotate(err, "cannot record the state of the firewall")
		}
	}
}

func (f *firewaller) converge(ctx context.Context, p plan) {
	if reflect.DeepEqual(p, f.tried) && time.Now().Before(f.next) {
		return
	}
	if f.tried, f.failure = p, f.set(ctx, p); f.failure == nil {
		f.failures, f.next = 0, time.Now().Add(f.RepairEvery)
		return
	}
	if f.failures++; f.failures == 1 && ctx.Err() == nil {
		f.Logger.Warningf("%v", f.failure)
	}
	f.next = time.Now().Add(f.Backoff.Delay(f.failures))
}

func (f *firewaller) set(ctx context.Context, p plan) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot set the firewall")
	if len(p.machines) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var subnets []network.Subnet
	if networker, ok := provider.As[provider.Networker](f.Cloud); ok && p.namesSpaces() {
		if subnets, err = networker.Subnets(ctx); err != nil {
			return err
		}
	}
	return f.firewall.SetFirewall(ctx, p.firewall(subnets))
}

// record writes only if there is news, so that an idle model costs no write.
func (f *firewaller) record(ctx context.Context, from state.Model) error {
	if ctx.Err() != nil || from.Firewall() == (state.Firewall{}) && f.failure == nil {
		return ctx.Err()
	}
	return f.Model.Change(ctx, func(tx state.ModelTx) error {
		if f.failure == nil {
			tx.FirewallSet(from, "")
		} else {
			tx.FirewallSet(from, f.failure.Error())
		}
		return nil
	})
}
