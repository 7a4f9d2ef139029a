package apiserver

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) enableHA(args params.EnableHAArgs) (result params.EnableHAResult, err error) {
	if c.Controller.Cloud.Type == cloud.Manual {
		return result, fault.New(errors.NotSupported, "high availability is not supported on a manual cloud, which cannot start machines; take backups with `reeve create-backup`")
	}
	if c.model, err = c.server.model(c.ctx, c.Controller.Seed.ModelUUID); err != nil {
		return result, err
	}
	if slices.ContainsFunc(args.Placement, func(p params.Placement) bool { return p.Scope != params.ModelScope }) {
		return result, fault.New(errors.NotSupported, "a controller needs a new machine of its own; give zone=ZONE or, on MAAS, a node's name or system-id=ID")
	}
	placements, err := c.placements(args.Placement)
	if err := cmp.Or(err, c.checkConstraints(args.Constraints, c.spaces())); err != nil {
		return result, err
	}
	return change(c, func(tx state.ModelTx) (result params.EnableHAResult, err error) {
		for _, machine := range tx.Controllers() {
			if machine.Life == state.Alive {
				result.Maintained = append(result.Maintained, machine.ID)
			}
		}
		result.Added, err = tx.AddControllers(args.Number, args.Constraints, placements)
		return result, err
	})
}

func (c *call) listMembers(params.None) (result params.Members, _ error) {
	model, err := c.server.model(c.ctx, c.Controller.Seed.ModelUUID)
	if err != nil {
		p := c.Cluster.Now()
		for _, m := range p.Roster {
			result.Members = append(result.Members, params.Member{Machine: m.Machine, Address: m.Address, Active: m.Machine == p.Active, Ailment: "unknown"})
		}
		result.Trouble = "machine " + p.Self + " says: " + err.Error()
		return result, nil
	}
	snapshot := model.Snapshot()
	for _, machine := range snapshot.Controllers() {
		member := snapshot.Member(machine.ID)
		why, _ := snapshot.Why(model.Agents, machine.ID)
		result.Members = append(result.Members, params.Member{
			Machine: machine.ID, InstanceID: machine.InstanceID, Address: machine.Address,
			Active: machine.ID == c.Cluster.Now().Self, Database: string(member.Copy), Votes: member.Votes, Ailment: why.Reason,
		})
	}
	return result, nil
}

func (c *call) join(params.None) (params.Welcome, error) {
	machine, _ := c.model.Snapshot().Machine(c.id.machine)
	if !machine.IsController || machine.Life != state.Alive {
		return params.Welcome{}, errDenied()
	}
	conf := c.Controller
	conf.Machine, conf.Address, conf.PublicAddress = machine.ID, machine.Address, machine.PublicAddress
	conf.Seed = daemonconf.Seed{ModelUUID: conf.Seed.ModelUUID}
	return params.Welcome{Config: conf, Roster: c.Cluster.Now().Roster}, nil
}

// servers lists each controller's addresses, the active one's first.
func (s *server) servers() (all [][]params.HostPort) {
	p := s.Cluster.Now()
	for _, member := range p.Roster {
		addresses := []params.HostPort{s.hostPort(member.Address, "local-cloud")}
		if member.PublicAddress != "" {
			addresses = slices.Insert(addresses, 0, s.hostPort(member.PublicAddress, "public"))
		}
		if all = append(all, addresses); member.Machine == p.Self {
			all[0], all[len(all)-1] = addresses, all[0]
		}
	}
	return all
}

func (s *server) hostPort(address, scope string) params.HostPort {
	return params.HostPort{Value: address, Type: addressType(address), Scope: scope, Port: s.Controller.APIPort}
}
