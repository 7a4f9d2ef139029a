package provisioner

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/deploywait"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// start makes one attempt to give a machine an instance. The error is
// errors.NotFound if the machine needs none any more.
func (p *provisioner) start(ctx, call context.Context, machine string) (report, error) {
	if host := names.HostOf(machine); host != "" {
		return p.startContainer(ctx, call, machine, host)
	}
	token, nonce := strings.ToLower(secret.New()), secret.New()
	zones, refusal := specOf(p.model.Snapshot(), machine).AllowedZones(call, p.Cloud)
	var spec provider.Spec
	err := p.model.Change(ctx, func(tx state.ModelTx) (err error) {
		spec = specOf(tx.Model, machine)
		spec.Tags, err = tx.BeginStart(machine, token, secret.Hash(nonce))
		spec.Zones = tx.SpreadOver(machine, zones)
		return err
	})
	if err != nil {
		return report{}, err
	}
	if refusal == nil {
		refusal = errors.WithType(p.model.Equip(&spec, nonce), provider.ErrPermanent)
	}
	if refusal != nil {
		return failedStart(call, spec, refusal, false), nil
	}
	instance, err := p.Cloud.Start(call, spec)
	if err != nil {
		return failedStart(call, spec, err, true), nil
	}
	p.Logger.Infof("machine %s: started instance %s", machine, instance.ID)
	return report{record: func(tx state.LedgerTx) { tx.FinishStart(spec.Tags, Describe(instance)) }}, nil
}

func specOf(model state.Model, id string) provider.Spec {
	m, _ := model.Machine(id) // BeginStart notices if it has gone.
	return provider.Spec{Base: m.Base, Constraints: m.Constraints, Placement: m.Placement, Avoid: m.FailedOn, Settings: model.Info().Config}
}

// failedStart classes an error. asked says whether the cloud was asked to start anything.
func failedStart(call context.Context, spec provider.Spec, err error, asked bool) report {
	failure := state.Failure{Cause: cause(call, err), Blameless: errors.Is(err, provider.ErrCredential), Final: errors.Is(err, provider.ErrPermanent)}
	failure.Refused = !asked || failure.Blameless || failure.Final || errors.Is(err, provider.ErrCapacity)
	if node, ok := errors.AsType[*provider.DeployError](err); ok {
		// An error that may pass keeps all its attempts, as it may be the whole cloud's.
		failure.FailedOn, failure.Final = node.ID, failure.Final && deploywait.IsLastTry(spec)
	}
	r := report{func(tx state.LedgerTx) { tx.AbandonStart(spec.Tags, failure) }, errors.Annotatef(err, "machine %s: cannot start an instance", spec.Tags.Machine)}
	if errors.Is(call.Err(), context.Canceled) {
		failure.Cause, r.err = "", nil
	}
	return r
}

// Describe returns what a machine's record keeps of its instance.
func Describe(i provider.Instance) state.Instance {
	return state.Instance{
		InstanceID: i.ID, InstanceName: i.Name, Address: i.Address, PublicAddress: i.PublicAddress, Links: i.Links,
		Hardware: i.Hardware, Zone: i.Zone, Deploying: i.Phase != provider.Running, Progress: i.Message,
	}
}
