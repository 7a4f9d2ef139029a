package apiserver

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) unitState(args params.UnitRef) (hook.State, error) {
	return c.model.Snapshot().UnitState(args.Unit), nil
}

func (c *call) goalState(args params.UnitRef) (params.GoalState, error) {
	model := c.model.Snapshot()
	unit, err := model.Unit(args.Unit)
	if err != nil {
		return params.GoalState{}, err
	}
	convert := func(statuses map[string]state.Status) map[string]params.Goal {
		goals := make(map[string]params.Goal, len(statuses))
		for name, s := range statuses {
			goals[name] = params.Goal{Status: s.Value, Since: s.Since}
		}
		return goals
	}
	goal := model.GoalState(unit, c.model.Agents)
	result := params.GoalState{Units: convert(goal.Units), Relations: map[string]map[string]params.Goal{}}
	for endpoint, members := range goal.Relations {
		result.Relations[endpoint] = convert(members)
	}
	return result, nil
}

func (c *call) setWorkloadVersion(args params.WorkloadVersionArgs) (params.None, error) {
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error { return tx.SetWorkloadVersion(args.Unit, args.Version) })
}

// cloudSpec goes by the application as it is now, so withdrawing trust takes
// effect even in a hook that is running.
func (c *call) cloudSpec(args params.UnitRef) (params.CloudSpec, error) {
	name := names.ApplicationOf(args.Unit)
	if app, _ := c.model.Snapshot().Application(name); !app.Trust {
		return params.CloudSpec{}, fault.New(errors.Unauthorized, "permission denied: %s is not trusted with the cloud's credential; run `reeve trust %[1]s`", name)
	}
	scope, err := c.controller(c.ctx)
	if err != nil {
		return params.CloudSpec{}, err
	}
	controller := scope.Snapshot()
	entry, err := controller.Model(c.id.model)
	if err != nil {
		return params.CloudSpec{}, err
	}
	spec := describeSite(controller.Info().Cloud)
	if entry.Credential == (state.CredentialID{}) {
		return spec, nil
	}
	stored, err := controller.Credential(entry.Credential)
	if err != nil {
		return params.CloudSpec{}, err
	}
	credential, err := stored.Open(c.box())
	spec.Credential = &params.CloudSpecCredential{AuthType: credential.AuthType, Attributes: credential.Attributes}
	return spec, err
}

func describeSite(site cloud.Site) params.CloudSpec {
	spec := params.CloudSpec{
		Type: site.Type, Name: site.Name, Region: site.Region, Endpoint: site.Endpoint,
		CACertificates: site.CACertificates, SkipTLSVerify: site.SkipTLSVerify,
	}
	switch site.Type {
	case cloud.Local:
		spec.Endpoint = "" // It is the operator's own folder.
	case cloud.OpenStack:
		spec.IdentityEndpoint = site.Endpoint
	}
	return spec
}
