package bundle

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
)

// Inputs are what a plan rests on, besides the bundle.
type Inputs struct {
	Model Model
	// Charms is by application. One that has none is left out of the plan, on the
	// understanding that whoever looked for it has said why.
	Charms map[string]Charm
	// Files gives the SHA-384 of each resource's file, by path.
	Files    map[string]string
	Machines MachineMap
	// Trust agrees to what the bundle asks of it. Force deploys without that, and
	// allows bases that the charms do not list.
	Trust, Force bool
}

// Plan returns in order the changes that give a model what it lacks of a bundle.
// It never takes anything away.
func Plan(b *Bundle, in Inputs) (changes []Change, faults, warnings Faults) {
	p := &planner{Bundle: b, in: in, planned: map[string]planned{}}
	for _, app := range b.Sorted() {
		p.application(app)
	}
	p.units(match(b, in.Model, in.Machines, &p.faults))
	p.relations()
	return p.changes, p.faults, p.warnings
}

type planner struct {
	*Bundle
	in               Inputs
	changes          []Change
	faults, warnings Faults
	// planned holds the applications that will be in the model.
	planned map[string]planned
}

type planned struct {
	// by is the change that gives it its charm, if one does.
	by   ChangeID
	base charm.Base
	meta *charm.Meta
}

func (p planned) subordinate() bool { return p.meta != nil && p.meta.Subordinate }

func (p *planner) add(at Pos, op op, requires ...ChangeID) ChangeID {
	id := ChangeID(len(p.changes) + 1)
	p.changes = append(p.changes, Change{at, id, slices.DeleteFunc(requires, func(id ChangeID) bool { return id == 0 }), op})
	return id
}

func (p *planner) application(app *Application) {
	c, found := p.in.Charms[app.Name]
	have, exists := p.in.Model.Applications[app.Name]
	switch {
	case have.Dying:
		p.faults.Add(app.Pos, "application %q is still being removed; wait for it with `reeve wait`", app.Name)
		return
	case !found:
		return
	case exists && have.Charm.Meta.Name != c.Meta.Name:
		p.faults.Add(app.Charm.Pos, "the model's %s runs charm %q, not %q; give one of them another name, or change the charm with `reeve refresh`",
			app.Name, have.Charm.Meta.Name, c.Meta.Name)
		return
	}
	want := Deploy{
		Application: app.Name, Charm: c, Base: have.Base, Constraints: p.constraints(app, c.Meta), Trust: p.trust(app, have),
		Options: p.options(app, c.Meta), Bindings: values(bindable(p, app.Bindings, c.Meta)),
		Storage: p.storage(app, c.Meta), Resources: p.resources(app, c.Meta),
	}
	var by ChangeID
	if exists {
		by = p.update(app, have, want)
	} else {
		want.Base = p.base(app, c.Meta)
		by = p.add(app.Pos, want)
	}
	p.planned[app.Name] = planned{by, want.Base, c.Meta}

	exposed := values(bindable(p, app.exposures(), c.Meta))
	maps.DeleteFunc(exposed, func(endpoint string, e Exposure) bool {
		had, ok := have.Exposed[endpoint]
		// A bare "expose" must not widen what an operator has narrowed.
		return ok && had.equal(e) || len(app.Exposed) == 0 && len(have.Exposed) > 0
	})
	if len(exposed) > 0 {
		p.add(cmp.Or(app.Expose.Pos, app.Pos), Expose{app.Name, exposed}, by)
	}
	if missing := unlike(app.Annotations, have.Annotations); len(missing) > 0 {
		p.add(app.Pos, Annotate{Application: app.Name, Values: missing}, by)
	}
}

// update brings an application into line, and returns the refresh if it takes one.
func (p *planner) update(app *Application, have Deployed, want Deploy) (refresh ChangeID) {
	maps.DeleteFunc(want.Options, func(name, value string) bool {
		had := have.valueOf(name, want.Charm.Meta.Options[name])
		return had != nil && *had == value
	})
	maps.DeleteFunc(want.Resources, func(name string, r Resource) bool { return have.Resources[name].is(r, p.in.Files) })
	if want.Charm.URL != have.Charm.URL || want.Charm.Channel != have.Charm.Channel || len(want.Resources) > 0 {
		refresh = p.add(app.Charm.Pos, Refresh{app.Name, want.Charm, want.Options, want.Resources})
	} else if len(want.Options) > 0 {
		p.add(app.Pos, Configure{app.Name, want.Options})
	}
	if want.Constraints != nil && !maps.Equal(want.Constraints, have.Constraints) {
		p.add(app.Constraints.Pos, Constrain{app.Name, want.Constraints})
	}
	if want.Trust && !have.Trust {
		p.add(app.Trust.Pos, Trust{app.Name})
	}

	const stays = "which a bundle cannot change"
	if base := p.BaseOf(app); base.Given() && base.Value != have.Base {
		p.warnings.Add(base.Pos, "%s keeps its base %s, %s", app.Name, have.Base, stays)
	}
	for endpoint, space := range sorted(want.Bindings) {
		if had := have.Bindings.SpaceOf(endpoint); space != "" && space != had {
			p.warnings.Add(app.Bindings[endpoint].Pos, "%s keeps its binding to space %s, %s", app.Name, had, stays)
		}
	}
	for name, asked := range sorted(want.Storage) {
		if !meets(have.Storage[name], asked) {
			p.warnings.Add(app.Storage[name].Pos, "%s keeps its storage %q as it is, %s", app.Name, name, stays)
		}
	}
	return refresh
}

func (a Attached) is(r Resource, files map[string]string) bool {
	if r.Path != "" {
		return a.SHA384 == files[r.Path]
	}
	return a.Revision != nil && *a.Revision == r.Revision
}

func (p *planner) trust(app *Application, have Deployed) bool {
	switch {
	case !app.Trust.Value || have.Trust || p.in.Trust:
		return app.Trust.Value
	case p.in.Force:
		p.warnings.Add(app.Trust.Pos, "%s is not given the model's cloud credential; agree to that with --trust", app.Name)
	default:
		p.faults.Add(app.Trust.Pos, "%s asks for the model's cloud credential; agree with --trust, or deploy it without with --force", app.Name)
	}
	return false
}

func (p *planner) constraints(app *Application, meta *charm.Meta) constraints.Value {
	if meta == nil || !meta.Subordinate {
		return app.Constraints.Value
	}
	if len(app.Constraints.Value) > 0 {
		p.faults.Add(app.Constraints.Pos, "%s is a subordinate, so it takes no constraints; remove them", app.Name)
	}
	return nil
}

func (p *planner) relations() {
	known := newRelationSet(p.in.Model.Relations...)
	for _, pair := range p.Relations {
		a, okA := p.endpoint(pair.Pos, pair.Value[0])
		b, okB := p.endpoint(pair.Pos, pair.Value[1])
		if okA && okB && !known.has(pair.Value) {
			known.add(pair.Value)
			p.add(pair.Pos, Relate{pair.Value[0], pair.Value[1]}, a.by, b.by)
		}
	}
}

func (p *planner) endpoint(at Pos, end string) (planned, bool) {
	name, endpoint, named := strings.Cut(end, ":")
	app, ok := p.planned[name]
	if !ok || !named || app.meta == nil {
		return app, ok
	}
	var known []string
	for _, e := range app.meta.Endpoints {
		known = append(known, e.Name)
	}
	return app, p.declares(at, app.meta, "endpoint", endpoint, known)
}

// unlike returns the annotations that have differs in.
func unlike(want map[string]At[string], have map[string]string) map[string]string {
	missing := values(want)
	maps.DeleteFunc(missing, func(key, value string) bool { return have[key] == value })
	return missing
}
