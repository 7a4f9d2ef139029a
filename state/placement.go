package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
)

// Constraints bear only on machines that are added later. Each machine keeps
// those that it was added with.

// SetModelConstraints replaces the model's.
func (tx ModelTx) SetModelConstraints(value constraints.Value) {
	info := tx.Info()
	info.Constraints = value
	tx.t.put(info)
}

// SetConstraints replaces an application's.
func (tx ModelTx) SetConstraints(name string, value constraints.Value) error {
	app, err := tx.Application(name)
	if app.Subordinate {
		return errNoOwnMachines(app)
	}
	if app.Constraints = value; err == nil {
		tx.t.put(app)
	}
	return err
}

// place returns the machine for a new unit: the one that to names, or else a
// new one, with to as its placement.
func (tx ModelTx) place(app Application, to string) (string, error) {
	spaces := app.spaces()
	if !names.IsMachine(to) {
		wanted := app.Constraints.Over(tx.Info().Constraints)
		if err := checkNotExcluded(wanted, app.Name, spaces); err != nil {
			return "", err
		}
		m, err := tx.addMachine(app.Base, wanted.Including(constraints.Spaces, spaces...), to)
		return m.ID, err
	}
	machine, err := tx.Machine(to)
	switch {
	case err != nil:
		return "", err
	case machine.IsController:
		return "", fault.New(errors.NotSupported, "placing units on the controller's machine is not supported; use another machine")
	case machine.Base != app.Base:
		return "", fault.New(fault.IncompatibleBase, "machine %s runs %s, but %s needs %s; use another machine or another --base",
			to, machine.Base, app.Name, app.Base)
	}
	return to, cmp.Or(tx.needSpaces(machine, spaces, app.Name), machine.mustLive("machine", to))
}

// needSpaces makes sure that a machine has an address in each of the spaces to which
// something is bound, by asking for those that it lacks if it has yet to start.
func (tx ModelTx) needSpaces(machine Machine, spaces []string, bound string) error {
	lacking := slices.DeleteFunc(slices.Clone(spaces), machine.inSpace)
	if len(lacking) == 0 {
		return nil
	}
	if machine.Token != "" {
		return fault.New(errors.NotValid, "machine %s has no known address in space %s, to which %s is bound; use another machine, or let this one finish deploying",
			machine.ID, lacking[0], bound)
	}
	if err := checkNotExcluded(machine.Constraints, bound, lacking); err != nil {
		return err
	}
	machine.Constraints = machine.Constraints.Including(constraints.Spaces, lacking...)
	tx.t.put(machine)
	if host, err := tx.Machine(machine.Host()); err == nil {
		return tx.needSpaces(host, lacking, bound)
	}
	return nil
}

func checkNotExcluded(value constraints.Value, bound string, spaces []string) error {
	_, excluded := value.List(constraints.Spaces)
	for _, space := range spaces {
		if slices.Contains(excluded, space) {
			return fault.New(errors.NotValid, "%s is bound to space %s, which the constraint spaces=^%[2]s excludes; drop one of them", bound, space)
		}
	}
	return nil
}

func (m Machine) inSpace(space string) bool {
	asked, _ := m.Constraints.List(constraints.Spaces)
	return slices.Contains(asked, space) || slices.ContainsFunc(m.Links, func(l network.Link) bool { return l.Space == space })
}

// SpreadOver returns zones with the emptiest of the machine's fellows first, and
// counts the machine as in that one, so that starts side by side spread too.
func (tx ModelTx) SpreadOver(id string, zones []string) []string {
	machine, err := tx.Machine(id)
	if err != nil || len(zones) == 0 {
		return nil
	}
	population := map[string]int{}
	for _, fellow := range tx.fellows(id) {
		if fellow.Life == Alive && fellow.ID != id {
			population[fellow.Zone]++
		}
	}
	zones = slices.Clone(zones)
	slices.SortStableFunc(zones, func(a, b string) int { return cmp.Compare(population[a], population[b]) })
	machine.Zone = zones[0]
	tx.t.put(machine)
	return zones
}

// fellows lists the machines that share an application with one, counting their
// containers, or, if it has no unit, all of them.
func (m Model) fellows(id string) []Machine {
	units := m.UnitsOn(id)
	for _, container := range m.ContainersOn(id) {
		units = append(units, m.UnitsOn(container.ID)...)
	}
	if len(units) == 0 {
		return list[Machine](m.s, string(Machines))
	}
	var fellows []Machine
	for _, unit := range units {
		for _, other := range m.UnitsOf(unit.Application()) {
			machine, _ := m.Machine(cmp.Or(names.HostOf(other.Machine), other.Machine))
			fellows = append(fellows, machine)
		}
	}
	return fellows
}

// bind returns the bindings of a new application.
func (m Model) bind(meta charm.Meta, asked network.Bindings) (network.Bindings, error) {
	bindings := network.Bindings{network.AllEndpoints: cmp.Or(asked[network.AllEndpoints], m.Info().Config.Get(modelconfig.DefaultSpaceKey))}
	for _, endpoint := range slices.Sorted(maps.Keys(asked)) {
		if err := checkBindable(meta, endpoint); err != nil {
			return nil, err
		}
		bindings[endpoint] = cmp.Or(asked[endpoint], bindings[endpoint])
	}
	maps.DeleteFunc(bindings, func(_, space string) bool { return space == "" })
	return bindings, nil
}

func checkBindable(meta charm.Meta, endpoint string) error {
	if all := meta.Bindable(); endpoint != network.AllEndpoints && !slices.Contains(all, endpoint) {
		return fault.New(errors.NotFound, "charm %q has no endpoint %.100q; it has %s", meta.Name, endpoint, strings.Join(all, ", "))
	}
	return nil
}

// BindingsOf gives the space of each of an application's endpoints by name.
func (m Model) BindingsOf(app Application) network.Bindings {
	all := network.Bindings{}
	for _, endpoint := range m.CharmOf(app).Meta.Bindable() {
		all[endpoint] = app.Bindings.SpaceOf(endpoint)
	}
	return all
}

// spaces lists, once each, those in which the application's machines need an address.
func (a Application) spaces() []string {
	spaces := slices.Compact(slices.Sorted(maps.Values(a.Bindings)))
	return slices.DeleteFunc(spaces, func(space string) bool { return space == network.DefaultSpace })
}
