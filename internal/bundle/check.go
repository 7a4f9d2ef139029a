package bundle

import (
	"slices"

	"github.com/reeve-project/reeve/internal/names"
)

// check finds the faults that show only once all overlays are in, and drops the
// references that lead nowhere. It fails for a bundle that is too large to plan.
func (r *reader) check() bool {
	units := 0
	for _, app := range r.Sorted() {
		if units += app.NumUnits.Value; units > maxUnits {
			r.faults.Add(app.NumUnits.Pos, "this brings the bundle past the limit of %d units; ask for fewer", maxUnits)
			return false
		}
	}
	if len(r.Applications) > maxApplications || len(r.Relations) > maxRelations {
		r.faults.Add(Pos{}, "the bundle has more than the limit of %d applications or %d relations; split it", maxApplications, maxRelations)
		return false
	}
	used := map[string]bool{}
	for _, app := range r.Sorted() {
		r.checkCharm(app)
		if n := len(app.To); n > app.NumUnits.Value {
			r.faults.Add(app.To[n-1].Pos, "%s has more placements (%d) than units (%d); raise num_units, or list fewer", app.Name, n, app.NumUnits.Value)
		}
		for i := range app.To {
			if !r.checkPlacement(&app.To[i]) {
				app.To[i].Value = Placement{}
			}
			used[app.To[i].Value.Machine] = true
		}
		if app.Expose.Given() && !app.Expose.Value && len(app.Exposed) > 0 {
			r.faults.Add(app.Expose.Pos, `%s has exposed-endpoints, but "expose" is false; remove one of them`, app.Name)
		}
	}
	for id, machine := range sorted(r.Machines) {
		if !used[id] {
			r.warnings.Add(machine.Pos, `no unit is placed on machine %s, so it is left out; name it under "to"`, id)
			delete(r.Machines, id)
		}
	}
	r.Relations = slices.DeleteFunc(r.Relations, func(pair At[[2]string]) bool {
		a, b := applicationOf(pair.Value[0]), applicationOf(pair.Value[1])
		if a == b {
			r.faults.Add(pair.Pos, "%s cannot be related to itself; its peer relations come with it", a)
			return true
		}
		hasA, hasB := r.has(pair.Pos, a), r.has(pair.Pos, b)
		return !hasA || !hasB
	})
	return true
}

func (r *reader) has(at Pos, app string) bool {
	if r.Applications[app] == nil {
		r.faults.Add(at, "the bundle has no application %q; %s", app, r.knownApplication(app))
	}
	return r.Applications[app] != nil
}

func (r *reader) checkCharm(app *Application) {
	switch source := app.Charm.Value; {
	case !app.Charm.Given():
		r.faults.Add(app.Pos, `application %q has no charm; add "charm: NAME", or check how the application is spelt`, app.Name)
	case source.Path+source.URL != "":
		// An overlay often puts a local build in the place of a store's charm.
		app.Channel, app.Revision = At[string]{}, At[int]{}
	case source.revision == nil:
	case app.Revision.Given() && app.Revision.Value != *source.revision:
		r.faults.Add(app.Revision.Pos, "the name of the charm of %s already has revision %d; keep only one", app.Name, *source.revision)
	default:
		app.Revision = At[int]{*source.revision, app.Charm.Pos}
	}
}

func (r *reader) checkPlacement(to *At[Placement]) bool {
	switch p := to.Value; {
	case p.Machine != "" && r.Machines[p.Machine] == nil:
		r.faults.Add(to.Pos, `the bundle has no machine %s; list it under "machines"`, p.Machine)
		return false
	case p == Placement{Application: names.LXD, Unit: nextUnit} && r.Applications[names.LXD] == nil:
		to.Value = Placement{Container: true}
	case p.Application == "":
	case !r.has(to.Pos, p.Application):
		return false
	case p.Unit >= r.Applications[p.Application].NumUnits.Value:
		r.faults.Add(to.Pos, "the bundle has no unit %s/%d, counting from 0; raise num_units of %[1]s, or name another", p.Application, p.Unit)
		return false
	}
	return true
}
