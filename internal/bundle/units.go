package bundle

import (
	"cmp"

	"github.com/reeve-project/reeve/internal/charm"
)

// units plans the units that the model lacks, and the machines that they need.
func (p *planner) units(m matching) {
	var apps []*Application
	for _, app := range p.Sorted() {
		switch planned, ok := p.planned[app.Name]; {
		case ok && planned.subordinate() && app.NumUnits.Value > 0:
			p.faults.Add(app.NumUnits.Pos, `%s is a subordinate, so it gets its units from its relations; remove "num_units" and "to"`, app.Name)
		case ok:
			apps = append(apps, app)
		}
	}
	machines := p.machines(apps, m)

	// placed holds the machines of each application's first units. A unit that is to
	// join another has to wait for it.
	placed := map[string][]MachineRef{}
	for _, app := range apps {
		placed[app.Name] = nil
	}
	for progress := true; progress; {
		progress = false
		for _, app := range apps {
			for _, s := range m.slots[app.Name][len(placed[app.Name]):] {
				on := machines[s.Value.Machine]
				if others, ok := placed[s.Value.Application]; ok && s.unit == nil {
					if s.Value.Unit >= len(others) {
						break
					}
					on = others[s.Value.Unit]
				}
				placed[app.Name], progress = append(placed[app.Name], p.unit(app, s, on)), true
			}
		}
	}
	for _, app := range apps {
		if waiting := m.slots[app.Name][len(placed[app.Name]):]; len(waiting) > 0 {
			to := waiting[0].Value
			p.faults.Add(waiting[0].Pos, "%s is placed with %s/%d, but the placements lead in a circle; give one of them a machine", app.Name, to.Application, to.Unit)
		}
	}
}

// unit fills a slot, and returns its machine.
func (p *planner) unit(app *Application, s slot, on MachineRef) MachineRef {
	if s.unit != nil {
		return MachineRef{ID: s.unit.Machine}
	}
	add := AddUnit{Application: app.Name, On: on, Container: s.Value.Container, Directive: s.Value.Directive}
	return MachineRef{Of: p.add(cmp.Or(s.Pos, app.Pos), add, p.planned[app.Name].by, on.Of)}
}

// machines adds those that a new unit needs, in the bundle's order, and returns all
// that there will then be.
func (p *planner) machines(apps []*Application, m matching) map[string]MachineRef {
	// A machine that names no base takes that of a unit, and best one outside a container.
	needed, direct := map[string]charm.Base{}, map[string]charm.Base{}
	for _, app := range apps {
		for _, s := range m.slots[app.Name] {
			if id, base := s.Value.Machine, p.planned[app.Name].base; s.unit == nil {
				if needed[id] = cmp.Or(needed[id], base); !s.Value.Container {
					direct[id] = cmp.Or(direct[id], base)
				}
			}
		}
	}
	refs := map[string]MachineRef{}
	for id, machine := range sorted(p.Machines) {
		ref := MachineRef{ID: m.machines[id]}
		if base, ok := needed[id]; ok && ref.ID == "" {
			ref.Of = p.add(machine.Pos, AddMachine{cmp.Or(machine.Base.Value, direct[id], p.DefaultBase.Value, base), machine.Constraints.Value})
		}
		missing := unlike(machine.Annotations, p.in.Model.Machines[ref.ID].Annotations)
		if refs[id] = ref; len(missing) > 0 && ref != (MachineRef{}) {
			p.add(machine.Pos, Annotate{Machine: ref, Values: missing}, ref.Of)
		}
	}
	return refs
}
