package apiserver

import (
	"cmp"
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) deploy(args params.DeployArgs) (params.ErrorResults, error) {
	return changeEach(c, args.Applications, func(tx state.ModelTx, a params.DeployApplication) error {
		maps.DeleteFunc(a.EndpointBindings, func(_, space string) bool { return space == "" || space == defaultSpace })
		if err := cmp.Or(
			refuse("constraints", len(a.Constraints) > 0),
			refuse("storage", len(a.Storage)+len(a.AttachStorage) > 0),
			refuse("devices", len(a.Devices) > 0),
			refuse("resources", len(a.Resources) > 0),
			refuse("spaces", len(a.EndpointBindings) > 0),
		); err != nil {
			return err
		}
		d := state.Deployment{Name: a.Application, CharmURL: a.CharmURL, ForceBase: a.Force, NumUnits: a.NumUnits}
		var errBase, errConfig, errMachines error
		if a.CharmOrigin != nil {
			d.Base, errBase = parseBase(a.CharmOrigin.Base)
		}
		d.Config, _, errConfig = mergeOptions(a.Application, a.ConfigYAML, a.Config)
		d.Machines, errMachines = placedMachines(a.Placement)
		if err := cmp.Or(errBase, errConfig, errMachines); err != nil {
			return err
		}
		return tx.Deploy(d)
	})
}

func (c *call) addUnits(args params.AddUnitsArgs) (params.AddUnitsResult, error) {
	machines, err := placedMachines(args.Placement)
	if err := cmp.Or(err, refuse("storage", len(args.AttachStorage) > 0)); err != nil {
		return params.AddUnitsResult{}, err
	}
	return change(c, func(tx state.ModelTx) (result params.AddUnitsResult, err error) {
		result.Units, err = tx.AddUnits(args.Application, args.NumUnits, machines)
		return result, err
	})
}

func (c *call) addMachines(args params.AddMachinesArgs) (params.AddMachinesResults, error) {
	return change(c, func(tx state.ModelTx) (params.AddMachinesResults, error) {
		results := make([]params.AddMachineResult, len(args.Params))
		for i, m := range args.Params {
			id, err := addMachine(tx, m)
			results[i] = params.AddMachineResult{Machine: id, Error: params.NewError(err)}
		}
		return params.AddMachinesResults{Machines: results}, nil
	})
}

func addMachine(tx state.ModelTx, m params.AddMachine) (string, error) {
	base, err := parseBase(*cmp.Or(m.Base, &params.Base{}))
	if err := cmp.Or(err,
		refuse("constraints", len(m.Constraints) > 0),
		refuse("storage", len(m.Disks) > 0),
		refuse("placement for a new machine", m.Placement != nil || m.ContainerType != "" || m.InstanceID != ""),
	); err != nil {
		return "", err
	}
	return tx.AddMachine(base)
}

func (c *call) addRelation(args params.AddRelationArgs) (params.AddRelationResult, error) {
	return change(c, func(tx state.ModelTx) (params.AddRelationResult, error) {
		result := params.AddRelationResult{Endpoints: map[string]params.CharmRelation{}}
		if err := cmp.Or(twoEndpoints(args.Endpoints), refuse("egress subnets", len(args.ViaCIDRs) > 0)); err != nil {
			return result, err
		}
		r, err := tx.AddRelation(args.Endpoints[0], args.Endpoints[1])
		for _, side := range r.Sides {
			e := side.Endpoint
			result.Endpoints[side.Application] = params.CharmRelation{
				Name: e.Name, Role: string(e.Role), Interface: e.Interface, Optional: e.Optional, Limit: e.Limit, Scope: e.Scope,
			}
		}
		return result, err
	})
}

func (c *call) resolve(args params.ResolveArgs) (params.ErrorResults, error) {
	how := hook.NoRetry
	if args.Retry {
		how = hook.Retry
	}
	if args.All {
		model := c.model.Snapshot()
		for _, unit := range model.Units() {
			if model.Progress(unit.Name).Failures > 0 {
				args.Tags.Entities = append(args.Tags.Entities, params.Entity{Tag: names.Unit.Tag(unit.Name)})
			}
		}
	}
	return changeEach(c, args.Tags.Entities, func(tx state.ModelTx, e params.Entity) error {
		unit, err := names.Unit.Parse(e.Tag)
		if err != nil {
			return err
		}
		return tx.Resolve(unit, how)
	})
}

func twoEndpoints(endpoints []string) error {
	if len(endpoints) != 2 {
		return fault.New(errors.NotValid, "a relation has two endpoints, but %d were named", len(endpoints))
	}
	return nil
}

func placedMachines(placements []params.Placement) ([]string, error) {
	machines := make([]string, len(placements))
	for i, p := range placements {
		if p.Scope != params.MachineScope || !names.IsMachine(p.Directive) {
			return nil, fault.New(errors.NotSupported, "placement %.100q is not supported; name a machine by its number", p.Scope+":"+p.Directive)
		}
		machines[i] = p.Directive
	}
	return machines, nil
}

func parseBase(b params.Base) (charm.Base, error) {
	if b == (params.Base{}) {
		return charm.Base{}, nil
	}
	return charm.ParseBase(b.Name + "@" + b.Channel)
}

// refuse fails if a caller asked for something of Juju's that Reeve lacks.
func refuse(what string, asked bool) error {
	if asked {
		return fault.New(errors.NotSupported, "the use of %s is not supported; leave it out", what)
	}
	return nil
}

// anySet looks past the nulls that some clients send for each unset field.
func anySet(fields map[string]any) bool {
	for _, value := range fields {
		if value != nil {
			return true
		}
	}
	return false
}

func (c *call) retryProvisioning(args params.RetryProvisioningArgs) (params.ErrorResults, error) {
	if args.All {
		args.Machines = nil
		for _, machine := range c.model.Snapshot().Machines() {
			if machine.StartFailed() {
				args.Machines = append(args.Machines, names.Machine.Tag(machine.ID))
			}
		}
	}
	return changeEach(c, args.Machines, func(tx state.ModelTx, tag string) error {
		id, err := names.Machine.Parse(tag)
		return cmp.Or(err, tx.RetryProvisioning(id))
	})
}
