package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/storage"
)

// Each of these holds a part of an application against its charm, and returns
// what fits. The rest is reported, each at its own line.

// declares reports whether name is among a charm's of some kind.
func (p *planner) declares(at Pos, meta *charm.Meta, kind, name string, known []string) bool {
	if slices.Contains(known, name) {
		return true
	}
	slices.Sort(known)
	has := fmt.Sprintf("it has %.300s", cmp.Or(strings.Join(known, ", "), "none"))
	if len(p.faults) < maxFaults {
		has = remedy(name, known, has)
	}
	p.faults.Add(at, "charm %q has no %s %.100q; %s", meta.Name, kind, name, has)
	return false
}

// declared returns the entries whose keys a charm has too.
func declared[T, D any](p *planner, given map[string]At[T], meta *charm.Meta, kind string, known map[string]D) map[string]At[T] {
	kept := map[string]At[T]{}
	for name, value := range sorted(given) {
		if _, ok := known[name]; ok || p.declares(value.Pos, meta, kind, name, slices.Collect(maps.Keys(known))) {
			kept[name] = value
		}
	}
	return kept
}

func (p *planner) options(app *Application, meta *charm.Meta) map[string]string {
	if meta == nil {
		return values(app.Options)
	}
	options := map[string]string{}
	for name, text := range declared(p, app.Options, meta, "option", meta.Options) {
		if value, err := meta.Options[name].Parse(text.Value); err != nil {
			p.faults.Add(text.Pos, "option %q of %s %v", name, app.Name, err)
		} else {
			options[name] = value
		}
	}
	return options
}

func bindable[T any](p *planner, given map[string]At[T], meta *charm.Meta) map[string]At[T] {
	kept := maps.Clone(given)
	maps.DeleteFunc(kept, func(endpoint string, value At[T]) bool {
		return meta != nil && endpoint != network.AllEndpoints && !p.declares(value.Pos, meta, "endpoint", endpoint, meta.Bindable())
	})
	return kept
}

func (p *planner) storage(app *Application, meta *charm.Meta) map[string]storage.Directive {
	if meta == nil {
		return values(app.Storage)
	}
	return values(declared(p, app.Storage, meta, "storage", meta.Storage))
}

func (p *planner) resources(app *Application, meta *charm.Meta) map[string]Resource {
	if meta == nil {
		return values(app.Resources)
	}
	resources := map[string]Resource{}
	for name, r := range declared(p, app.Resources, meta, "resource", meta.Resources) {
		switch {
		case !p.faults.Check(r.Pos, meta.CheckResource(name)):
		case r.Value.Path == "" && app.Charm.Value.Name == "":
			p.faults.Add(r.Pos, "the charm of %s is not from a store, so resource %q has no revisions; give a file's path", app.Name, name)
		case r.Value.Path != "" && p.in.Files[r.Value.Path] == "":
			p.faults.Add(r.Pos, "the file for resource %q of %s was not sent with the bundle", name, app.Name)
		default:
			resources[name] = r.Value
		}
	}
	return resources
}

// base chooses that of a new application: the bundle's, else the model's if the
// charm lists it, else the charm's first.
func (p *planner) base(app *Application, meta *charm.Meta) charm.Base {
	asked := p.BaseOf(app)
	base := cmp.Or(asked.Value, p.in.Model.DefaultBase)
	if meta == nil || len(meta.Bases) == 0 || slices.Contains(meta.Bases, base) || asked.Given() && p.in.Force {
		return base
	}
	if asked.Given() {
		p.faults.Add(cmp.Or(app.Base.Pos, app.Charm.Pos), "charm %q does not list base %s; give %s one of %v, or use --force", meta.Name, base, app.Name, meta.Bases)
	}
	return meta.Bases[0]
}
