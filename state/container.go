package state

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
)

// Host returns the machine that this one is a container on, if it is one.
func (m Machine) Host() string { return names.HostOf(m.ID) }

func containersOn(host string) string { return string(Machines) + host + "/" }

// ContainersOn lists a machine's containers by number.
func (m Model) ContainersOn(host string) []Machine {
	return slices.SortedFunc(scan[Machine](m.s, containersOn(host), ""), byID)
}

func byID(a, b Machine) int { return names.Compare(a.ID, b.ID) }

// addContainer adds one to a machine or, with none named, to a new one that has the
// same base and constraints.
func (tx ModelTx) addContainer(base charm.Base, wanted constraints.Value, hostID string) (Machine, error) {
	host, err := tx.Machine(hostID)
	if hostID == "" {
		host, err = tx.addMachine(base, wanted, "")
	}
	switch {
	case err != nil:
		return Machine{}, err
	case host.IsController:
		return Machine{}, fault.New(errors.NotSupported, "containers on the controller's machine are not supported; use another machine")
	case host.Host() != "":
		return Machine{}, fault.New(errors.NotSupported, "containers inside containers are not supported; use lxd:%s", host.Host())
	}
	spaces, _ := wanted.List(constraints.Spaces)
	if err := cmp.Or(host.mustLive("machine", host.ID), tx.needSpaces(host, spaces, "its new container")); err != nil {
		return Machine{}, err
	}
	number := strconv.Itoa(tx.t.next("container/"+host.ID, 0))
	m := Machine{ID: names.Container(host.ID, number), Lifecycle: Lifecycle{Life: Alive}, Since: tx.t.now, Base: base}
	if len(wanted) > 0 {
		m.Constraints = wanted
	}
	tx.t.put(m)
	return m, nil
}
