package apiserver

import (
	"context"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

const (
	inventoryTimeout  = 30 * time.Second
	inventoriesAtOnce = 32
)

// restored is a restored controller's scopes, and what its cloud says.
type restored struct {
	controller *state.ControllerScope
	models     []Model
	listing    harvest.Listing
}

func (c *call) restored() (r restored, err error) {
	if r.controller, err = c.controller(c.ctx); err != nil {
		return r, err
	}
	restoration := r.controller.Ledger().Restoration()
	if restoration.Incarnation == 0 {
		return r, fault.New(errors.NotValid, "this controller was not restored from a backup; to restore one, run `reeve restore FILE CLOUD`")
	}
	for _, entry := range r.controller.Snapshot().Models() {
		if model, err := c.server.model(c.ctx, entry.UUID); err == nil {
			r.models = append(r.models, model)
		} else if !errors.Is(err, fault.ModelNotFound) {
			return r, err
		}
	}
	if !restoration.Held {
		return r, nil
	}
	cloud, err := await(c.ctx, &c.Sources.Cloud, c.Controller.UUID, "the cloud")
	if err == nil {
		r.listing, err = provider.List(c.ctx, cloud, c.Controller.UUID)
	}
	return r, errors.Annotate(err, "cannot list the cloud's instances")
}

func (c *call) getRestore(params.None) (params.Restore, error) {
	r, err := c.restored()
	if err != nil {
		return params.Restore{}, err
	}
	restoration := r.controller.Ledger().Restoration()
	result := params.Restore{
		Incarnation: restoration.Incarnation, Taken: restoration.Taken, Confirmed: !restoration.Held,
		Addresses: c.Cluster.Now().Roster.HostPorts(c.Controller.APIPort),
	}
	for _, model := range r.models {
		result.Absent = append(result.Absent, absentAgents(model, r.listing)...)
		if r.listing != nil {
			result.Differences = append(result.Differences, model.Ledger().CloudDifferences(r.listing)...)
			result.Differences = append(result.Differences, agentDifferences(c.ctx, model)...)
		}
	}
	if r.listing != nil {
		result.Differences = append(result.Differences, r.controller.Ledger().CloudDifferences(r.listing)...)
	}
	return result, nil
}

// absentAgents leaves out those whose instances have gone: another may have the address.
func absentAgents(model Model, listing harvest.Listing) (absent []params.AbsentAgent) {
	snapshot := model.Snapshot()
	for _, machine := range snapshot.Machines() {
		host := machine
		if machine.Host() != "" {
			host, _ = snapshot.Machine(machine.Host())
		}
		r, _ := snapshot.ResourceOf(host)
		gone := r.Missing || listing != nil && !r.Existing && listing[host.InstanceID].Token != host.Token
		if gone || !snapshot.Absent(machine.ID) || model.Agents.Connected(machine.ID) {
			continue
		}
		agent := params.AbsentAgent{Model: snapshot.Info().Label(), Machine: machine.ID, InstanceID: machine.InstanceID, InCloud: host.InCloud()}
		agent.SSH = params.SSHTarget{Addresses: machine.Addresses(), HostKeys: machine.HostKeys}
		if host.ID != machine.ID {
			agent.HostID, agent.SSH.Via = host.InstanceID, &params.SSHTarget{Addresses: host.Addresses(), HostKeys: host.HostKeys}
		}
		absent = append(absent, agent)
	}
	return absent
}

func agentDifferences(ctx context.Context, model Model) (all []params.Difference) {
	snapshot := model.Snapshot()
	machines := snapshot.Machines()
	each := make([][]params.Difference, len(machines))
	var asking errgroup.Group
	asking.SetLimit(inventoriesAtOnce)
	for i, machine := range machines {
		if agent := model.Agents.Agent(machine.ID); agent != nil && snapshot.Absent(machine.ID) {
			asking.Go(func() error {
				if found, err := takeInventory(ctx, agent.Caller, params.InventoryArgs{Controller: snapshot.Ledger().Controller()}); err == nil {
					each[i] = snapshot.AgentDifferences(machine.ID, found)
				} else {
					each[i] = []params.Difference{{Model: snapshot.Info().Label(), Entity: "machine " + machine.ID, Found: err.Error(), Outcome: "it waits until it can"}}
				}
				return nil
			})
		}
	}
	_ = asking.Wait() // None fails.
	for _, differences := range each {
		all = append(all, differences...)
	}
	return all
}

func takeInventory(ctx context.Context, agent rpc.Caller, args params.InventoryArgs) (params.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	found, err := rpc.Call(ctx, agent, params.TakeInventory, args)
	return found, errors.Annotate(err, "its agent cannot say what it has")
}

// confirmRestore releases the controller's scope last, so that it can be repeated
// until all are.
func (c *call) confirmRestore(params.None) (none params.None, _ error) {
	r, err := c.restored()
	if err != nil {
		return none, err
	}
	release := func(tx state.LedgerTx) error {
		tx.EndHold(r.listing)
		return nil
	}
	for _, model := range r.models {
		if err := model.Change(c.ctx, func(tx state.ModelTx) error { return release(tx.EditLedger()) }); err != nil {
			return none, err
		}
	}
	return none, r.controller.ChangeLedger(c.ctx, release)
}

// rejoin keeps an agent from its first replica, and so from doing anything, until the
// restore is confirmed and the records have caught up with it.
func (c *call) rejoin() error {
	if !c.model.Snapshot().Absent(c.id.machine) {
		return nil
	}
	changes := c.model.Watch(state.TheRestoration)
	defer changes.Close()
	for c.model.Ledger().Restoration().Held {
		if err := changes.Next(c.ctx); err != nil {
			return err
		}
	}
	found, err := takeInventory(c.ctx, c.conn, params.InventoryArgs{Controller: c.Controller.UUID, Known: c.model.Snapshot().KnownOn(c.id.machine), SetAside: true})
	if err != nil {
		return err
	}
	return c.model.Change(c.ctx, func(tx state.ModelTx) error { return tx.Rejoin(c.id.machine, found) })
}
