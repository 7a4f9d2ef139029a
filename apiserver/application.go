package apiserver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) deploy(args params.DeployArgs) (params.ErrorResults, error) {
	spaces := c.spaces()
	var deployments []checked[state.Deployment]
	for _, a := range args.Applications {
		d, err := c.deployment(a, spaces)
		deployments = append(deployments, checked[state.Deployment]{d, err})
	}
	return changeEach(c, deployments, func(tx state.ModelTx, d checked[state.Deployment]) error {
		if d.err != nil {
			return d.err
		}
		return tx.Deploy(d.value)
	})
}

// checked is an item of a bulk call. Checks come before the change, since they may
// ask the cloud.
type checked[T any] struct {
	value T
	err   error
}

func (c *call) deployment(a params.DeployApplication, spaces *spaceChecker) (state.Deployment, error) {
	d := state.Deployment{
		Name: a.Application, ForceBase: a.Force, NumUnits: a.NumUnits, Constraints: a.Constraints, Bindings: a.EndpointBindings,
		Storage: storageDirectives(a.Storage), Resources: givenIDs(a.Resources),
	}
	var errCharm, errBase, errConfig, errPlacement error
	d.CharmURL, d.Channel, errCharm = c.addedCharm(a.Application, a.CharmURL, a.Channel, a.CharmOrigin, a.Force)
	if a.CharmOrigin != nil {
		d.Base, errBase = parseBase(a.CharmOrigin.Base)
	}
	if d.Config, _, errConfig = mergeOptions(a.Application, a.ConfigYAML, a.Config); errConfig == nil {
		d.Trust, _, errConfig = takeTrust(d.Config)
	}
	d.Placements, errPlacement = c.placements(a.Placement)
	return d, cmp.Or(
		refuse("storage that outlives its unit", len(a.AttachStorage) > 0),
		refuse("devices", len(a.Devices) > 0),
		errCharm, errBase, errConfig, errPlacement,
		c.checkConstraints(a.Constraints, spaces),
		spaces.check(slices.Sorted(maps.Values(a.EndpointBindings))...),
	)
}

func (c *call) addUnits(args params.AddUnitsArgs) (params.AddUnitsResult, error) {
	placements, err := c.placements(args.Placement)
	if err := cmp.Or(err, refuse("storage that outlives its unit", len(args.AttachStorage) > 0)); err != nil {
		return params.AddUnitsResult{}, err
	}
	return change(c, func(tx state.ModelTx) (result params.AddUnitsResult, err error) {
		result.Units, err = tx.AddUnits(args.Application, args.NumUnits, placements)
		return result, err
	})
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
			result.Endpoints[side.Application] = wireEndpoint(e, r.Scope())
		}
		return result, err
	})
}

func (c *call) resolve(args params.ResolveArgs) (params.ErrorResults, error) {
	how := hook.NoRetry
	if args.Retry {
		how = hook.Retry
	}
	choose := func(tx state.ModelTx) []params.Entity {
		if !args.All {
			return args.Tags.Entities
		}
		chosen := slices.Clone(args.Tags.Entities)
		for _, unit := range tx.Units() {
			if tx.Progress(unit.Name).Failures > 0 {
				chosen = append(chosen, params.Entity{Tag: names.Unit.Tag(unit.Name)})
			}
		}
		return chosen
	}
	return changeChosen(c, choose, func(tx state.ModelTx, e params.Entity) error {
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
