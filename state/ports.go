package state

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
)

const maxSources = 256

// Exposure says who may reach the ports that are open for an endpoint.
type Exposure struct {
	CIDRs  []netip.Prefix `json:"cidrs,omitempty"`
	Spaces []string       `json:"spaces,omitempty"`
}

// Expose replaces the exposures of some endpoints or, given none, that of all. One
// that names nobody admits anyone.
func (tx ModelTx) Expose(name string, exposures map[string]Exposure) error {
	app, err := tx.Application(name)
	if err != nil {
		return err
	}
	if len(exposures) == 0 {
		exposures = map[string]Exposure{network.AllEndpoints: {}}
	}
	next := map[string]Exposure{}
	maps.Copy(next, app.Exposed)
	for _, endpoint := range slices.Sorted(maps.Keys(exposures)) {
		if err := checkBindable(tx.CharmOf(app).Meta, endpoint); err != nil {
			return err
		}
		exposure := exposures[endpoint]
		if n := len(exposure.CIDRs) + len(exposure.Spaces); n == 0 {
			exposure.CIDRs = network.Anywhere()
		} else if n > maxSources {
			return fault.New(errors.QuotaLimitExceeded, "an endpoint can be exposed to at most %d networks and spaces; use wider ones", maxSources)
		}
		next[endpoint] = exposure
	}
	app.Exposed = next
	tx.t.put(app)
	tx.wantFirewall()
	return nil
}

// Unexpose drops the exposures of some endpoints or, given none, all.
func (tx ModelTx) Unexpose(name string, endpoints []string) error {
	app, err := tx.Application(name)
	if err != nil {
		return err
	}
	next := maps.Clone(app.Exposed)
	for _, endpoint := range endpoints {
		if _, ok := app.Exposed[endpoint]; !ok {
			return fault.New(errors.NotFound, "endpoint %.100q of %s is not exposed by name; to close all of them, run `reeve unexpose %[2]s`", endpoint, name)
		}
		delete(next, endpoint)
	}
	if app.Exposed = next; len(endpoints) == 0 {
		app.Exposed = nil
	}
	tx.t.put(app)
	tx.wantFirewall()
	return nil
}

// changePorts stores the ranges that a hook or a task has changed. Its agent has
// checked them, but not against those of a parallel task.
func (tx ModelTx) changePorts(name string, changes network.OpenPorts) error {
	unit, err := tx.Unit(name)
	had := unit.Ports
	switch unit.Ports = had.With(changes); {
	case err != nil || unit.Ports.Equal(had):
		return err
	case len(unit.Ports) > network.MaxOpenPorts:
		return fault.New(errors.QuotaLimitExceeded, "a unit can have at most %d ranges of ports open; open wider ones", network.MaxOpenPorts)
	}
	tx.t.put(unit)
	tx.portsChanged(unit)
	for _, ports := range unit.Ports.Ranges() {
		if had[ports] == nil {
			if err := tx.checkOverlap(unit, ports); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOverlap refuses a unit's range that shares a port with any other on its machine.
func (m Model) checkOverlap(unit Unit, ports network.PortRange) error {
	for _, other := range m.UnitsOn(unit.Machine) {
		for open := range other.Ports {
			if open.Overlaps(ports) && (other.Name != unit.Name || open != ports) {
				return fault.New(errors.NotValid, "cannot open %s: it conflicts with %s, which unit %s has opened meanwhile; use another port", ports, open, other.Name)
			}
		}
	}
	return nil
}

func (tx ModelTx) portsChanged(unit Unit) {
	if app, _ := tx.Application(unit.Application()); len(app.Exposed) > 0 {
		tx.wantFirewall()
	}
}

// Opening is a range that is both open and exposed.
type Opening struct {
	Ports network.PortRange
	Exposure
}

// Openings lists a machine's.
func (m Model) Openings(machine string) []Opening {
	var openings []Opening
	for _, unit := range m.UnitsOn(machine) {
		app, _ := m.Application(unit.Application())
		for ports, endpoints := range unit.Ports {
			for _, exposed := range slices.Sorted(maps.Keys(app.Exposed)) {
				applies := func(endpoint string) bool {
					_, hasOwn := app.Exposed[endpoint]
					return endpoint == exposed || endpoint == network.AllEndpoints || exposed == network.AllEndpoints && !hasOwn
				}
				if slices.ContainsFunc(endpoints, applies) {
					openings = append(openings, Opening{ports, app.Exposed[exposed]})
				}
			}
		}
	}
	slices.SortStableFunc(openings, func(a, b Opening) int { return a.Ports.Compare(b.Ports) })
	return openings
}
