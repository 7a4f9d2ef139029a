package apiserver

import (
	"cmp"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) getCharmOrigin(args params.GetApplicationArgs) (params.CharmOriginResult, error) {
	model := c.model.Snapshot()
	app, err := model.Application(args.Application)
	result := params.CharmOriginResult{URL: app.CharmURL}
	result.Origin.CharmOrigin = params.CharmOrigin{Source: "local", Base: params.Base(app.Base)}
	result.Origin.Type, result.Origin.Revision = "charm", model.CharmOf(app).Revision
	return result, err
}

func (c *call) setCharm(args params.SetCharmArgs) (params.None, error) {
	_, err := c.refresh(params.RefreshArgs{SetCharmArgs: args})
	return params.None{}, err
}

func (c *call) refresh(args params.RefreshArgs) (params.Refreshed, error) {
	r, err := refreshOf(args)
	if err != nil {
		return params.Refreshed{}, err
	}
	return change(c, func(tx state.ModelTx) (params.Refreshed, error) {
		dropped, err := tx.Refresh(r)
		app, _ := tx.Application(r.Application)
		return params.Refreshed{CharmURL: app.CharmURL, Dropped: dropped}, err
	})
}

func refreshOf(a params.RefreshArgs) (r state.Refresh, err error) {
	storage := map[string]params.StorageDirective{}
	for name, s := range a.Storage {
		storage[name] = params.StorageDirective(s)
	}
	r = state.Refresh{
		Application: a.Application, CharmURL: a.CharmURL, ForceBase: a.Force || a.ForceBase, ForceUnits: a.ForceUnits,
		Resources: a.Resources, Storage: storageDirectives(storage), BatchSize: a.BatchSize,
	}
	if r.Config, r.Unset, err = mergeOptions(a.Application, a.ConfigYAML, a.Config); err != nil {
		return r, err
	}
	trust, named, errTrust := takeTrust(r.Config)
	if named {
		r.Trust = &trust
	}
	if a.CharmOrigin != nil {
		r.Base, err = parseBase(a.CharmOrigin.Base)
	}
	return r, cmp.Or(err, errTrust, refuse("bindings in a refresh", len(a.EndpointBindings) > 0))
}

func (c *call) resumeRefresh(args params.RolloutArgs) (params.Refreshed, error) {
	return change(c, func(tx state.ModelTx) (params.Refreshed, error) {
		url, err := tx.ResumeRollout(args.Application, args.BatchSize, c.model.Agents)
		return params.Refreshed{CharmURL: url}, err
	})
}

func (c *call) rollBack(args params.RolloutArgs) (params.Refreshed, error) {
	return change(c, func(tx state.ModelTx) (params.Refreshed, error) {
		url, err := tx.RollBack(args.Application)
		return params.Refreshed{CharmURL: url}, err
	})
}
