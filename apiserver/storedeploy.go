package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// deployFromStore takes from it all resources but those that the client has.
func (c *call) deployFromStore(args params.StoreDeployArgs) (result params.StoreDeployed, err error) {
	if args.Local != nil {
		return result, c.rehearseLocal(args)
	}
	named, errName := charmhub.ParseRef(args.Store.Name)
	args.Application = cmp.Or(args.Application, named.Name)
	d, err := c.deployment(args.DeployApplication, c.spaces())
	if err := cmp.Or(errName, err); err != nil {
		return result, err
	}
	if err := c.admitStoreCharm(args.Force || args.DryRun); err != nil {
		return result, err
	}
	sc, err := c.resolveCharm(args.Store, d.Name, d.Resources)
	if err != nil {
		return result, err
	}
	for _, name := range args.Files {
		if err := sc.Meta.CheckResource(name); err != nil {
			return result, err
		}
	}
	sc.files = slices.DeleteFunc(sc.files, func(f storeFile) bool { return slices.Contains(args.Files, f.Name) })
	if d.CharmURL, d.Channel, d.Base = sc.URL, sc.Channel, sc.Base; sc.Meta.Subordinate && !args.UnitsGiven {
		d.NumUnits = 0
	}
	deploy := func(tx state.ModelTx) (_ params.StoreDeployed, err error) {
		if d.Resources, err = sc.addTo(tx); err == nil {
			err = tx.Deploy(d)
		}
		app, _ := tx.Application(d.Name)
		return params.StoreDeployed{
			Application: app.Name, CharmURL: sc.URL, Revision: sc.Revision, Channel: app.Channel, Base: params.Base(app.Base), Subordinate: app.Subordinate,
		}, err
	}
	if args.DryRun {
		err = c.model.Rehearse(c.ctx, func(tx state.ModelTx) (err error) { result, err = deploy(tx); return err })
		return result, err
	}
	return changeWithStore(c, []*storeCharm{sc}, deploy)
}

// rehearseLocal tries a deployment of a charm that the client has only described.
func (c *call) rehearseLocal(args params.StoreDeployArgs) error {
	if !args.DryRun {
		return fault.New(errors.NotValid, "only a dry run takes a charm's description; upload it")
	}
	d, err := c.deployment(args.DeployApplication, c.spaces())
	if err != nil {
		return err
	}
	return c.model.Rehearse(c.ctx, func(tx state.ModelTx) error {
		upload, err := tx.AddCharm(state.Charm{Meta: *args.Local}, "")
		if d.CharmURL = upload.URL; err != nil {
			return err
		}
		return tx.Deploy(d)
	})
}

func (c *call) deployFromRepository(args params.RepositoryDeployArgs) (params.RepositoryDeployResults, error) {
	results := make([]params.RepositoryDeployResult, len(args.Args))
	for i, a := range args.Args {
		item, result := *c, &results[i]
		item.key += " " + strconv.Itoa(i) // Each is a change of its own.
		deployment := storeDeployOf(a)
		deployed, err := item.deployFromStore(deployment)
		if errors.Is(err, fault.TryAgain) {
			return params.RepositoryDeployResults{}, err
		}
		result.Errors, result.Uploads = []*params.Error{}, []params.PendingUpload{}
		if err != nil {
			result.Errors = append(result.Errors, params.NewError(err))
			continue
		}
		info := &result.Info
		info.Name, info.Revision, info.Channel, info.Base, info.Architecture = deployed.Application, deployed.Revision, deployed.Channel, deployed.Base, charmhub.OwnArch()
		for _, name := range deployment.Files {
			result.Uploads = append(result.Uploads, params.PendingUpload{Name: name, Filename: a.Resources[name], Type: "file"})
		}
	}
	return params.RepositoryDeployResults{Results: results}, nil
}

func storeDeployOf(a params.RepositoryDeploy) params.StoreDeployArgs {
	d := params.StoreDeployArgs{
		DeployApplication: params.DeployApplication{
			Application: a.Application, NumUnits: *cmp.Or(a.NumUnits, new(1)), ConfigYAML: a.ConfigYAML, Placement: a.Placement, Force: a.Force,
			Constraints: a.Constraints, EndpointBindings: a.EndpointBindings, Storage: a.Storage, Devices: a.Devices, AttachStorage: a.AttachStorage,
		},
		Store:  params.StoreRef{Name: a.CharmName, Channel: a.Channel, Revision: a.Revision, Base: a.Base, Resources: map[string]int{}},
		DryRun: a.DryRun,
	}
	// Clients send 1 when nothing was asked for.
	if d.UnitsGiven = d.NumUnits > 1; a.Trust {
		d.Config = map[string]string{trustKey: "true"}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Resources)) {
		if revision, err := strconv.Atoi(a.Resources[name]); err != nil {
			d.Files = append(d.Files, name)
		} else if revision >= 0 {
			d.Store.Resources[name] = revision
		}
	}
	return d
}

// addedCharm reads how Deploy and SetCharm name a charm that the model has. It returns
// the charm's URL there, and the channel to follow if one was given.
func (c *call) addedCharm(application, url, channel string, origin *params.CharmOrigin, force bool) (string, string, error) {
	if url = charmhub.Canonical(url); !strings.HasPrefix(url, charmhub.Scheme) {
		return url, "", nil
	}
	app, _ := c.model.Snapshot().Application(application)
	errAdmit := c.admitStoreCharm(force || url == app.CharmURL)
	if channel = cmp.Or(channelIn(origin), channel); channel == "" {
		return url, "", errAdmit
	}
	parsed, err := charmhub.ParseChannel(channel)
	parsed.Track = cmp.Or(parsed.Track, charmhub.LatestTrack)
	return url, parsed.String(), cmp.Or(err, errAdmit)
}

// givenIDs drops the empty pending ids, which stand for resources that need no change.
func givenIDs(ids map[string]string) map[string]string {
	maps.DeleteFunc(ids, func(_, id string) bool { return id == "" })
	return ids
}
