package apiserver

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// addPendingResources stores only what comes from a store. An upload's id counts from
// when a file is sent under it.
func (c *call) addPendingResources(args params.PendingResourcesArgs) (params.PendingResources, error) {
	result := params.PendingResources{IDs: make([]string, len(args.Resources))}
	application, err := names.Application.Parse(args.Tag)
	charm, errCharm := c.model.Snapshot().Charm(charmhub.Canonical(args.CharmURL))
	inStore, wantsStore := strings.HasPrefix(args.CharmURL, charmhub.Scheme), false
	for i, r := range args.Resources {
		switch {
		case r.Origin == params.StoreOrigin && inStore:
			wantsStore = true
			continue
		case r.Origin != params.UploadOrigin:
			err = cmp.Or(err, fault.New(errors.NotSupported, "resource %.100q must be uploaded, since its charm is not a store's", r.Name))
		case errCharm == nil || !inStore: // A store's charm may come with its deployment, which checks.
			err = cmp.Or(err, errCharm, charm.Meta.CheckResource(r.Name))
		}
		result.IDs[i] = newUploadID()
	}
	if err != nil || !wantsStore {
		return result, err
	}
	return c.addStoreResources(application, args, result)
}

// addStoreResources fills in the ids that pending lacks.
func (c *call) addStoreResources(application string, args params.PendingResourcesArgs, pending params.PendingResources) (params.PendingResources, error) {
	ref, places := refOf(args.CharmURL, args.Origin), map[string]int{}
	ref.Resources = map[string]int{}
	for i, r := range args.Resources {
		if r.Origin != params.StoreOrigin {
			continue
		}
		if places[r.Name] = i; r.Revision >= 0 {
			ref.Resources[r.Name] = r.Revision
		}
	}
	sc, err := c.resolveCharm(ref, application, nil)
	if err != nil {
		return pending, err
	}
	sc.files = slices.DeleteFunc(sc.files, func(f storeFile) bool { _, asked := places[f.Name]; return !asked })
	return changeWithStore(c, []*storeCharm{sc}, func(tx state.ModelTx) (params.PendingResources, error) {
		ids, err := sc.addTo(tx)
		for name, id := range ids {
			pending.IDs[places[name]] = id
		}
		return pending, err
	})
}

func (c *call) listResources(args params.Entities) (params.Results[params.ApplicationResources], error) {
	model, results := c.model.Snapshot(), make([]params.ApplicationResources, len(args.Entities))
	for i, e := range args.Entities {
		name, errTag := names.Application.Parse(e.Tag)
		app, err := model.Application(name)
		if err := cmp.Or(errTag, err); err != nil {
			results[i].Error = params.NewError(err)
			continue
		}
		results[i] = params.ApplicationResources{Resources: resourcesOf(model, app), Store: []params.CharmResource{}, Units: []params.UnitResources{}}
		for _, r := range results[i].Resources {
			results[i].Store = append(results[i].Store, r.CharmResource)
		}
		for _, unit := range model.UnitsOf(name) {
			given := slices.DeleteFunc(resourcesOf(model, model.ApplicationFor(unit)), func(r params.Resource) bool { return r.Timestamp.IsZero() })
			results[i].Units = append(results[i].Units, params.UnitResources{Tag: names.Unit.Tag(unit.Name), Resources: given, Progress: map[string]int64{}})
		}
	}
	return params.Results[params.ApplicationResources]{Results: results}, nil
}

func resourcesOf(model state.Model, app state.Application) []params.Resource {
	resources, declared := []params.Resource{}, model.CharmOf(app).Meta.Resources
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		d := declared[name]
		f, _ := model.FileOf(app, name)
		sum, _ := hex.DecodeString(f.SHA384)
		r := params.CharmResource{Name: name, Type: d.Type, Path: d.Filename, Description: d.Description, Origin: params.UploadOrigin, Fingerprint: sum, Size: f.Size}
		if f.Revision != nil {
			r.Origin, r.Revision = params.StoreOrigin, *f.Revision
		}
		resources = append(resources, params.Resource{CharmResource: r, ID: app.Name + "/" + name, Application: app.Name, Username: f.User, Timestamp: f.Since})
	}
	return resources
}

func (c *call) findResource(args params.UnitResourceArgs) (params.UnitResource, error) {
	model := c.model.Snapshot()
	unit, _ := model.Unit(args.Unit)
	app := model.ApplicationFor(unit)
	meta := model.CharmOf(app).Meta
	f, given := model.FileOf(app, args.Name)
	if err := meta.CheckResource(args.Name); err != nil {
		return params.UnitResource{}, err
	} else if !given {
		return params.UnitResource{}, fault.New(errors.NotFound, "resource \"%s/%s\" not found; give it with `reeve attach-resource %[1]s %[2]s=FILE`", app.Name, args.Name)
	}
	return params.UnitResource{ID: f.ID, Filename: meta.Resources[args.Name].Filename, SHA384: f.SHA384, Size: f.Size}, nil
}

func (c *call) readResource(args params.UnitResourceArgs) (params.Chunk, error) {
	model := c.model.Snapshot()
	unit, _ := model.Unit(args.Unit)
	f, given := model.FileOf(model.ApplicationFor(unit), args.Name)
	if !given || f.ID != args.ID {
		return params.Chunk{}, fault.New(errors.NotFound, "resource %.100q has been replaced", args.Name)
	}
	data, err := c.model.Blobs.Chunk(c.ctx, f.Blob, args.Chunk)
	return params.Chunk{Data: data}, err
}
