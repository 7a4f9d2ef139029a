package provisioner

import (
	"cmp"
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hostlink"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// maxReserving bounds the reservations that all of a model's hosts ask for at once.
const maxReserving = 8

// awayFrom is the trouble of a container whose host cannot be called.
func awayFrom(host string) string { return "the agent of machine " + host + " is not connected" }

// connected is false after a restore, until the host has said which containers it has.
func (p *provisioner) connected(host string) bool {
	return p.model != nil && p.model.Agents.Connected(host) && !p.model.Snapshot().Absent(host)
}

// cloudOn returns the containers of a host.
func (p *provisioner) cloudOn(host string) provider.Provider {
	if p.model != nil {
		if agent := p.model.Agents.Agent(host); agent != nil {
			return hostlink.Dial(agent.Caller)
		}
	}
	return provider.Refusing{Err: errors.New(awayFrom(host))}
}

// startContainer is start, for a machine that has a host.
func (p *provisioner) startContainer(ctx, call context.Context, machine, hostID string) (report, error) {
	token, nonce := strings.ToLower(secret.New()), secret.New()
	addresser, reserving := provider.As[provider.Addresser](p.Cloud)
	host, _ := p.model.Snapshot().Machine(hostID)
	reserving = reserving && host.InCloud()
	var spec provider.Spec
	err := p.model.Change(ctx, func(tx state.ModelTx) (err error) {
		spec = specOf(tx.Model, machine)
		if spec.Tags, err = tx.BeginStart(machine, token, secret.Hash(nonce)); reserving {
			tx.EditLedger().BeginReserving(spec.Tags)
		}
		return err
	})
	if err != nil {
		return report{}, err
	}
	if err := p.model.Equip(&spec, nonce); err != nil {
		return failedStart(call, spec, errors.WithType(err, provider.ErrPermanent), false), nil
	}
	if reserving {
		reservation, err := p.reserve(call, addresser, host.InstanceID, spec)
		if err != nil {
			return failedStart(call, spec, errors.Annotate(err, "cannot reserve its address"), true), nil
		}
		spec.NICs = reservation.NICs
		err = p.model.ChangeLedger(ctx, func(tx state.LedgerTx) error {
			tx.FinishReserving(spec.Tags, reservation.ID)
			return nil
		})
		if err != nil {
			return report{}, err
		}
	}
	instance, err := p.cloudOn(hostID).Start(call, spec)
	if err != nil {
		return failedStart(call, spec, err, true), nil
	}
	p.Logger.Infof("machine %s: started container %s", machine, instance.ID)
	if instance.Zone = host.Zone; len(spec.NICs) > 0 {
		// Only the cloud knows their spaces.
		instance.Links = nil
		for _, nic := range spec.NICs {
			instance.Links = append(instance.Links, nic.Link)
		}
	}
	return report{record: func(tx state.LedgerTx) { tx.FinishStart(spec.Tags, Describe(instance)) }}, nil
}

func (p *provisioner) reserve(ctx context.Context, cloud provider.Addresser, hostID string, spec provider.Spec) (provider.Reservation, error) {
	select {
	case p.reserving <- struct{}{}:
		defer func() { <-p.reserving }()
	case <-ctx.Done():
		return provider.Reservation{}, ctx.Err()
	}
	spaces, _ := spec.Constraints.List(constraints.Spaces)
	return cloud.Reserve(ctx, hostID, spec.Tags, spaces)
}

// free gives the cloud back the addresses of a container that has gone.
func (p *provisioner) free(ctx context.Context, r state.Resource) report {
	if err := p.unreserve(ctx, r); err != nil {
		text := cause(ctx, err)
		return report{func(tx state.LedgerTx) { tx.Failed(r, text) }, errors.Annotatef(err, "machine %s: cannot free its address", r.Machine)}
	}
	return report{record: func(tx state.LedgerTx) { tx.Freed(r) }}
}

func (p *provisioner) unreserve(ctx context.Context, r state.Resource) error {
	cloud, ok := provider.As[provider.Addresser](p.Cloud)
	if !ok {
		return nil
	}
	return cloud.Unreserve(ctx, harvest.Tags{Controller: p.books.Ledger().Controller(), Model: r.Model, Machine: r.Machine, Token: r.Token})
}

// freeLate frees the reservations that may have landed since they were given up.
func (p *provisioner) freeLate(ctx context.Context, ledger state.Ledger) (first error) {
	for _, r := range ledger.Unanswered() {
		first = cmp.Or(first, p.unreserve(ctx, r))
	}
	return first
}

// surveyHost holds the ledger against a host's list of its containers.
func (p *provisioner) surveyHost(ctx context.Context, host state.Resource) report {
	asked := p.books.Ledger()
	listing, err := provider.List(ctx, p.cloudOn(host.Machine), asked.Controller())
	if err == nil {
		return report{record: func(tx state.LedgerTx) { tx.ReconcileHost(asked, host, listing) }}
	}
	text := cause(ctx, err)
	return report{func(tx state.LedgerTx) {
		for _, r := range asked.Hosted(host) {
			if asked.Chore(r) == state.ToSeek {
				tx.Failed(r, text)
			}
		}
	}, errors.Annotatef(err, "machine %s: cannot list its containers", host.Machine)}
}
