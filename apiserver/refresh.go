package apiserver

import (
	"cmp"
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) getCharmOrigin(args params.GetApplicationArgs) (params.CharmOriginResult, error) {
	model := c.model.Snapshot()
	app, err := model.Application(args.Application)
	ch := model.CharmOf(app)
	origin := params.CharmOrigin{Source: params.LocalSource, Type: charmhub.TypeCharm, Revision: &ch.Revision, Base: params.Base(app.Base)}
	if ch.FromStore() {
		// Only the URL has the revision: python-libjuju sends this origin back to ask for
		// the channel's latest, and would be given the same revision for ever.
		origin = storeOrigin(charmhub.TypeCharm, ch.StoreID, ch.SHA256, app.Channel, app.Base)
	}
	return params.CharmOriginResult{URL: app.CharmURL, Origin: origin}, err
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
	if args.Store != nil {
		return c.refreshFromStore(r, *args.Store, args.Force)
	}
	if r.CharmURL, r.Channel, err = c.addedCharm(r.Application, args.CharmURL, args.Channel, args.CharmOrigin, args.Force); err != nil {
		return params.Refreshed{}, err
	}
	return change(c, func(tx state.ModelTx) (params.Refreshed, error) { return applyRefresh(tx, r) })
}

func (c *call) refreshFromStore(r state.Refresh, ref params.StoreRef, force bool) (params.Refreshed, error) {
	model := c.model.Snapshot()
	app, err := model.Application(r.Application)
	if err != nil {
		return params.Refreshed{}, err
	}
	current := model.CharmOf(app)
	if ref.Name = cmp.Or(ref.Name, current.StoreName); ref.Name == "" {
		return params.Refreshed{}, fault.New(errors.NotValid, "%s runs a local charm; give the new one with --path, or one in the store with --switch", app.Name)
	}
	if named, _ := charmhub.ParseRef(ref.Name); named.Name == current.StoreName {
		ref.Channel = keepTrack(ref.Channel, app.Channel)
	}
	ref.Base = params.Base(cmp.Or(r.Base, app.Base))
	sc, err := c.resolveCharm(ref, app.Name, r.Resources)
	if err == nil {
		err = c.admitStoreCharm(force || sc.URL == app.CharmURL)
	}
	if err != nil {
		return params.Refreshed{}, err
	}
	r.CharmURL, r.Channel = sc.URL, sc.Channel
	return changeWithStore(c, []*storeCharm{sc}, func(tx state.ModelTx) (_ params.Refreshed, err error) {
		if r.Resources, err = sc.addTo(tx); err != nil {
			return params.Refreshed{}, err
		}
		return applyRefresh(tx, r)
	})
}

// keepTrack fills in what a refresh leaves out of its channel. A risk alone must not
// move an application to another track, which is often another major version.
func keepTrack(asked, current string) string {
	channel, err := charmhub.ParseChannel(cmp.Or(asked, current))
	if err != nil {
		return asked
	}
	had, _ := charmhub.ParseChannel(current)
	channel.Track = cmp.Or(channel.Track, had.Track)
	return channel.String()
}

func applyRefresh(tx state.ModelTx, r state.Refresh) (params.Refreshed, error) {
	old, _ := tx.Application(r.Application)
	dropped, err := tx.Refresh(r)
	app, _ := tx.Application(r.Application)
	same := app.CharmURL == old.CharmURL && maps.Equal(app.Resources, old.Resources)
	return params.Refreshed{CharmURL: app.CharmURL, Dropped: dropped, Channel: app.Channel, UpToDate: same}, err
}

func refreshOf(a params.RefreshArgs) (r state.Refresh, err error) {
	storage := map[string]params.StorageDirective{}
	for name, s := range a.Storage {
		storage[name] = params.StorageDirective(s)
	}
	r = state.Refresh{
		Application: a.Application, CharmURL: a.CharmURL, ForceBase: a.Force || a.ForceBase, ForceUnits: a.ForceUnits,
		Resources: givenIDs(a.Resources), Storage: storageDirectives(storage), BatchSize: a.BatchSize,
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
