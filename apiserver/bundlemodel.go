package apiserver

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/bundle"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/internal/yamlfile"
	"github.com/reeve-project/reeve/state"
)

func (c *call) exportBundle(args params.ExportBundleArgs) (params.ExportedBundle, error) {
	model := describeModel(c.model.Snapshot())
	if len(model.Applications) == 0 {
		return params.ExportedBundle{}, fault.New(errors.NotFound, "nothing to export, as there are no applications; deploy one first")
	}
	text, err := bundle.Export(model, args.IncludeCharmDefaults)
	return params.ExportedBundle{Result: string(text)}, cmp.Or(refuse("series in an exported bundle", args.IncludeSeries), err)
}

func (c *call) diffBundle(args params.DiffBundleArgs) (params.BundleDiff, error) {
	machines, err := bundle.ParseMachineMap(args.MapMachines)
	if err != nil {
		return params.BundleDiff{}, errors.WithType(err, errors.NotValid)
	}
	b, faults, _ := readBundle(args.Bundle)
	if len(faults) > 0 {
		return params.BundleDiff{Faults: wireFaults(faults)}, nil
	}
	in := bundle.Inputs{Model: describeModel(c.model.Snapshot()), Charms: map[string]bundle.Charm{}, Files: args.Resources, Machines: machines}
	for name, app := range b.Applications {
		in.Charms[name] = bundle.Charm{SHA256: args.Charms[app.Charm.Value.Path].SHA256}
	}
	difference, faults := bundle.Diff(b, in, args.Annotations)
	text, err := yamlfile.Encode(difference)
	return params.BundleDiff{Diff: string(text), Faults: wireFaults(faults)}, err
}

// describeModel returns what a bundle can say of one.
func describeModel(model state.Model) bundle.Model {
	m := bundle.Model{DefaultBase: model.Info().Config.DefaultBase(), Applications: map[string]bundle.Deployed{}, Machines: map[string]bundle.Host{}}
	for _, app := range model.Applications() {
		m.Applications[app.Name] = describeDeployed(model, app)
	}
	for _, machine := range model.Machines() {
		if machine.Life == state.Alive && !machine.IsController && machine.Host() == "" {
			annotations, _ := model.AnnotationsOf(names.Machine.Tag(machine.ID))
			m.Machines[machine.ID] = bundle.Host{Base: machine.Base, Constraints: machine.Constraints, Annotations: annotations}
		}
	}
	for _, r := range model.Relations() {
		if r.Life == state.Alive && len(r.Sides) == 2 {
			m.Relations = append(m.Relations, [2]string{r.Sides[0].String(), r.Sides[1].String()})
		}
	}
	return m
}

func describeDeployed(model state.Model, app state.Application) bundle.Deployed {
	d := bundle.Deployed{
		Dying: app.Life != state.Alive, Charm: describeCharm(model.CharmOf(app), app.Channel), Base: app.Base,
		Constraints: app.Constraints, Trust: app.Trust, Options: app.Config, Bindings: app.Bindings,
		Storage: map[string]storage.Directive{}, Resources: map[string]bundle.Attached{}, Exposed: map[string]bundle.Exposure{},
	}
	d.Annotations, _ = model.AnnotationsOf(names.Application.Tag(app.Name))
	for _, unit := range model.UnitsOf(app.Name) {
		if unit.Life == state.Alive && unit.Principal == "" {
			d.Units = append(d.Units, bundle.Unit{Name: unit.Name, Machine: unit.Machine})
		}
	}
	slices.SortFunc(d.Units, func(a, b bundle.Unit) int { return names.Compare(a.Name, b.Name) })
	for name, s := range app.Storage {
		d.Storage[name] = storage.Directive{Pool: s.Pool, Count: s.Count, Size: s.Size}
	}
	for name := range app.Resources {
		f, _ := model.FileOf(app, name)
		d.Resources[name] = bundle.Attached{SHA384: f.SHA384, Revision: f.Revision}
	}
	for endpoint, e := range app.Exposed {
		d.Exposed[endpoint] = bundle.Exposure(e)
	}
	return d
}

func describeCharm(c state.Charm, channel string) bundle.Charm {
	return bundle.Charm{URL: c.URL, SHA256: c.SHA256, Name: c.StoreName, Channel: channel, Revision: c.Revision, Meta: &c.Meta}
}
