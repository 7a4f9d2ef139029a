package bundle

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/reeve-project/reeve/internal/network"
)

// Difference is how a bundle and a model differ, in the form of Juju's diff-bundle.
type Difference struct {
	// These two give, by name, what differs about each: the side that it is
	// "missing" from, or else the values of its keys on both.
	Applications map[string]keys `yaml:"applications,omitempty"`
	Machines     map[string]keys `yaml:"machines,omitempty"`
	Relations    struct {
		Bundle [][2]string `yaml:"bundle-additions,omitempty"`
		Model  [][2]string `yaml:"model-additions,omitempty"`
	} `yaml:"relations,omitempty"`
}

type keys map[string]any

type sides struct {
	Bundle any `yaml:"bundle"`
	Model  any `yaml:"model"`
}

func (k keys) compare(key string, inBundle, inModel any) {
	if !reflect.DeepEqual(inBundle, inModel) {
		k[key] = sides{literal(inBundle), literal(inModel)}
	}
}

func (k keys) nest(key string, inner keys) {
	if len(inner) > 0 {
		k[key] = inner
	}
}

func missingFrom(side string) keys { return keys{"missing": side} }

// Diff compares a bundle with a model. Of in.Charms, it needs only the checksums of
// those that the bundle names by path.
func Diff(b *Bundle, in Inputs, annotations bool) (d Difference, faults Faults) {
	d.Applications, d.Machines = map[string]keys{}, map[string]keys{}
	m := match(b, in.Model, in.Machines, &faults)
	for name, have := range in.Model.Applications {
		if b.Applications[name] == nil && !have.Dying {
			d.Applications[name] = missingFrom("bundle")
		}
	}
	for name, app := range b.Applications {
		have, ok := in.Model.Applications[name]
		if !ok || have.Dying {
			d.Applications[name] = missingFrom("model")
			continue
		}
		k := b.diffApplication(app, have, in)
		if annotations {
			k.nest("annotations", diffAnnotations(app.Annotations, have.Annotations))
		}
		d.Applications[name] = k
	}
	d.diffMachines(b, in.Model, m, annotations)
	d.diffRelations(b, in.Model)
	same := func(_ string, k keys) bool { return len(k) == 0 }
	maps.DeleteFunc(d.Applications, same)
	maps.DeleteFunc(d.Machines, same)
	return d, faults
}

// diffApplication passes over what the bundle leaves to the model or the store.
func (b *Bundle) diffApplication(app *Application, have Deployed, in Inputs) keys {
	k, source := keys{}, app.Charm.Value
	if source.Path == "" || in.Charms[app.Name].SHA256 != have.Charm.SHA256 {
		k.compare("charm", cmp.Or(source.Name, source.URL, source.Path), cmp.Or(have.Charm.Name, have.Charm.URL))
	}
	if !app.follows(have.Charm.Channel) {
		k.compare("channel", app.Channel.Value, have.Charm.Channel)
	}
	if app.Revision.Given() {
		k.compare("revision", app.Revision.Value, have.Charm.Revision)
	}
	if base := b.BaseOf(app); base.Given() {
		k.compare("base", base.Value.String(), have.Base.String())
	}
	k.compare("num_units", app.NumUnits.Value, len(have.Units))
	k.compare("constraints", app.Constraints.Value.String(), have.Constraints.String())
	k.compare("trust", app.Trust.Value, have.Trust)
	k.nest("options", diffOptions(app, have))
	if exposed := values(app.exposures()); len(exposed) == 0 || len(have.Exposed) == 0 {
		k.compare("expose", len(exposed) > 0, len(have.Exposed) > 0)
	} else if !maps.EqualFunc(exposed, have.Exposed, Exposure.equal) {
		k.compare("exposed_endpoints", exposed, have.Exposed)
	}

	bindings, stores, resources := keys{}, keys{}, keys{}
	asked := network.Bindings(values(app.Bindings))
	for endpoint := range union(asked, have.Bindings) {
		if space := cmp.Or(asked[endpoint], asked[network.AllEndpoints]); space != "" || endpoint != network.AllEndpoints {
			bindings.compare(endpoint, cmp.Or(space, have.Bindings.SpaceOf(network.AllEndpoints)), have.Bindings.SpaceOf(endpoint))
		}
	}
	for name, d := range values(app.Storage) {
		if has := have.Storage[name]; !meets(has, d) {
			stores.compare(name, d.String(), has.String())
		}
	}
	for name, r := range values(app.Resources) {
		if has, ok := have.Resources[name]; !ok {
			resources.compare(name, r.shown(), nil)
		} else if !has.is(r, in.Files) {
			resources.compare(name, r.shown(), has.shown())
		}
	}
	k.nest("bindings", bindings)
	k.nest("storage", stores)
	k.nest("resources", resources)
	return k
}

func (r Resource) shown() any {
	if r.Path != "" {
		return r.Path
	}
	return r.Revision
}

func (a Attached) shown() any {
	if a.Revision != nil {
		return *a.Revision
	}
	return "another file"
}

// diffOptions compares what the charm would see, so a default is the same as no value.
func diffOptions(app *Application, have Deployed) keys {
	k := keys{}
	for name := range union(app.Options, have.Options) {
		option := have.Charm.Meta.Options[name]
		inBundle := option.Default
		if text, ok := app.Options[name]; ok {
			inBundle = &text.Value
			if canonical, err := option.Parse(text.Value); err == nil {
				inBundle = &canonical
			}
		}
		typed := func(text *string) any {
			if text == nil {
				return nil
			}
			return option.Value(*text)
		}
		k.compare(name, typed(inBundle), typed(have.valueOf(name, option)))
	}
	return k
}

func diffAnnotations(want map[string]At[string], have map[string]string) keys {
	k := keys{}
	for key := range union(want, have) {
		k.compare(key, want[key].Value, have[key])
	}
	return k
}

func (d *Difference) diffMachines(b *Bundle, model Model, m matching, annotations bool) {
	explained := maps.Clone(m.taken)
	for _, slots := range m.slots {
		for _, s := range slots {
			if s.unit != nil && s.Value.Machine == "" {
				explained[s.unit.host()] = true
			}
		}
	}
	for _, app := range model.Applications {
		for _, unit := range app.Units {
			if !explained[unit.host()] {
				d.Machines[unit.host()] = missingFrom("bundle")
			}
		}
	}
	for id, machine := range b.Machines {
		host, ok := model.Machines[m.machines[id]]
		k := keys{}
		if !ok {
			k = missingFrom("model")
		} else if machine.Base.Given() {
			k.compare("base", machine.Base.Value.String(), host.Base.String())
		}
		if ok && annotations {
			k.nest("annotations", diffAnnotations(machine.Annotations, host.Annotations))
		}
		if len(k) > 0 {
			d.Machines[id] = k
		}
	}
}

func (d *Difference) diffRelations(b *Bundle, model Model) {
	inBundle, inModel := relationSet{}, newRelationSet(model.Relations...)
	for _, pair := range b.Relations {
		if !inModel.has(pair.Value) && !inBundle.has(pair.Value) {
			d.Relations.Bundle = append(d.Relations.Bundle, pair.Value)
		}
		inBundle.add(pair.Value)
	}
	for _, relation := range model.Relations {
		if !slices.ContainsFunc(inBundle[joins(relation)], func(pair [2]string) bool { return covers(pair, relation) }) {
			d.Relations.Model = append(d.Relations.Model, relation)
		}
	}
}

func union[A, B any](a map[string]A, b map[string]B) map[string]bool {
	all := map[string]bool{}
	for key := range a {
		all[key] = true
	}
	for key := range b {
		all[key] = true
	}
	return all
}
