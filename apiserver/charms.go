package apiserver

import (
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// channelIn returns an origin's channel, or nothing if it names none.
func channelIn(o *params.CharmOrigin) string {
	if o == nil || o.Track == "" && o.Risk == "" {
		return ""
	}
	return charmhub.Channel{Track: o.Track, Risk: o.Risk, Branch: o.Branch}.String()
}

// refOf joins the two halves in which Juju's clients ask for a store's charm.
func refOf(url string, o params.CharmOrigin) params.StoreRef {
	if o.Revision != nil && *o.Revision < 0 {
		o.Revision = nil
	}
	return params.StoreRef{Name: url, Channel: channelIn(&o), Revision: o.Revision, Base: o.Base}
}

func storeOrigin(kind, id, hash, channel string, base charm.Base) params.CharmOrigin {
	ch, _ := charmhub.ParseChannel(channel) // Checked when it was asked for.
	return params.CharmOrigin{
		Source: params.StoreSource, Type: kind, ID: id, Hash: hash, Track: ch.Track, Risk: ch.Risk, Branch: ch.Branch,
		Architecture: charmhub.OwnArch(), Base: params.Base(base),
	}
}

func originOf(r charmhub.Release) params.CharmOrigin {
	origin := storeOrigin(r.Type, r.ID, r.Download.SHA256, r.Channel.String(), r.Base)
	origin.Revision = &r.Revision.Revision
	return origin
}

func (c *call) resolveCharms(args params.ResolveCharmsArgs) (params.ResolvedCharms, error) {
	model, results := c.model.Snapshot(), make([]params.ResolvedCharm, len(args.Resolve))
	for i, asked := range args.Resolve {
		ref := refOf(asked.Reference, asked.Origin)
		// To refresh, a client sends back the URL that it has. Its revision is no request.
		current, _ := model.Charm(asked.Reference)
		if current.FromStore() && model.CharmInUse(current.URL) {
			ref.Name = current.StoreName
		}
		release, err := c.findRelease(ref, state.Charm{}, true)
		if results[i].Bases = []params.Base{}; err != nil {
			results[i].Error = params.NewError(err)
			continue
		}
		bases, preferred := charmhub.BasesFor(charmhub.OwnArch(), release.Platforms), cmp.Or(release.Base, model.Info().Config.DefaultBase())
		if len(bases) == 0 || slices.Contains(bases, preferred) {
			bases = append([]charm.Base{preferred}, slices.DeleteFunc(bases, func(b charm.Base) bool { return b == preferred })...)
		}
		release.Base = cmp.Or(release.Base, bases[0])
		results[i].URL, results[i].Origin = charmhub.URL(release.Name, release.Revision.Revision), originOf(release)
		for _, base := range bases {
			results[i].Bases = append(results[i].Bases, params.Base(base))
		}
	}
	return params.ResolvedCharms{Results: results}, nil
}

func (c *call) addCharm(args params.AddCharmArgs) (params.AddedCharm, error) {
	sc, err := c.resolveCharm(refOf(args.URL, args.Origin), "", nil)
	if err != nil {
		return params.AddedCharm{}, err
	}
	sc.files = nil
	return changeWithStore(c, []*storeCharm{sc}, func(tx state.ModelTx) (params.AddedCharm, error) {
		origin := storeOrigin(charmhub.TypeCharm, sc.StoreID, sc.SHA256, sc.Channel, sc.Base)
		origin.Revision = &sc.Revision
		_, err := sc.addTo(tx)
		return params.AddedCharm{Origin: origin}, err
	})
}

func (c *call) downloadInfos(args params.CharmsWithOrigins) (params.Results[params.CharmOriginResult], error) {
	results := params.Results[params.CharmOriginResult]{Results: []params.CharmOriginResult{}}
	for _, e := range args.Entities {
		release, err := c.findRelease(refOf(e.URL, e.Origin), state.Charm{}, true)
		if err != nil {
			return results, err
		}
		results.Results = append(results.Results, params.CharmOriginResult{URL: release.Download.URL, Origin: originOf(release)})
	}
	return results, nil
}

func (c *call) listCharmResources(args params.CharmsWithOrigins) (params.Results[[]params.CharmResourceResult], error) {
	results := make([][]params.CharmResourceResult, len(args.Entities))
	for i, e := range args.Entities {
		release, err := c.findRelease(refOf(e.URL, e.Origin), state.Charm{}, true)
		if results[i] = []params.CharmResourceResult{}; err != nil {
			results[i] = append(results[i], params.CharmResourceResult{Error: params.NewError(err)})
			continue
		}
		for _, r := range release.Resources {
			sum, _ := hex.DecodeString(r.Download.SHA384)
			results[i] = append(results[i], params.CharmResourceResult{CharmResource: params.CharmResource{
				Name: r.Name, Type: r.Type, Path: r.Filename, Description: r.Description,
				Origin: params.StoreOrigin, Revision: r.Revision, Fingerprint: sum, Size: r.Download.Size,
			}})
		}
	}
	return params.Results[[]params.CharmResourceResult]{Results: results}, nil
}

func (c *call) listCharms(args params.ListCharmsArgs) (params.CharmURLs, error) {
	urls := []string{}
	for _, ch := range c.model.Snapshot().Charms() {
		if len(args.Names) == 0 || slices.Contains(args.Names, cmp.Or(ch.StoreName, ch.Meta.Name)) {
			urls = append(urls, ch.URL)
		}
	}
	return params.CharmURLs{URLs: urls}, nil
}

func (c *call) charmInfo(args params.CharmURL) (params.CharmInfo, error) {
	ch, err := c.model.Snapshot().Charm(charmhub.Canonical(args.URL))
	meta := params.CharmMeta{
		Name: ch.Meta.Name, Summary: ch.Meta.Summary, Subordinate: ch.Meta.Subordinate, Resources: map[string]params.CharmResourceMeta{},
		Provides: map[string]params.CharmRelation{}, Requires: map[string]params.CharmRelation{}, Peers: map[string]params.CharmRelation{},
	}
	byRole := map[charm.Role]map[string]params.CharmRelation{charm.Provider: meta.Provides, charm.Requirer: meta.Requires, charm.Peer: meta.Peers}
	for _, e := range ch.Meta.Endpoints {
		if e.Name != charm.InfoEndpoint || e.Role != charm.Provider {
			byRole[e.Role][e.Name] = wireEndpoint(e, e.Scope)
		}
	}
	for name, r := range ch.Meta.Resources {
		meta.Resources[name] = params.CharmResourceMeta{Name: name, Type: r.Type, Path: r.Filename, Description: r.Description}
	}
	info := params.CharmInfo{URL: ch.URL, Revision: ch.Revision, Meta: meta, Config: map[string]params.CharmOption{}}
	for name, option := range ch.Meta.Options {
		o := params.CharmOption{Type: option.Type, Description: option.Description}
		if option.Default != nil {
			o.Default = option.Value(*option.Default)
		}
		info.Config[name] = o
	}
	return info, err
}

func wireEndpoint(e charm.Endpoint, scope string) params.CharmRelation {
	return params.CharmRelation{Name: e.Name, Role: string(e.Role), Interface: e.Interface, Optional: e.Optional, Limit: e.Limit, Scope: scope}
}
