package harness

import (
	"strings"

	"github.com/reeve-project/reeve/worker"
)

// Status is what tests read of the output of `reeve status`.
type Status struct {
	Model struct {
		Status Entry `json:"model-status"`
	}
	Machines     map[string]Machine
	Applications map[string]struct {
		Status   Entry             `json:"application-status"`
		Bindings map[string]string `json:"endpoint-bindings"`
		Units    map[string]Unit
	}
}

// Entry is the status of one thing.
type Entry struct{ Current, Message, Life string }

// Machine is one of a Status.
type Machine struct {
	InstanceID string   `json:"instance-id"`
	Name       string   `json:"display-name"`
	Addresses  []string `json:"ip-addresses"`
	Agent      Entry    `json:"juju-status"`
	Instance   Entry    `json:"machine-status"`
	Hardware   string
	Containers map[string]Machine
}

// Unit is one of a Status.
type Unit struct {
	Workload Entry `json:"workload-status"`
	Agent    Entry `json:"juju-status"`
	Leader   bool
	Machine  string
}

// Status runs `reeve status`.
func (c *Client) Status(args ...string) (st Status) {
	c.T.Helper()
	c.Decode(&st, append([]string{"status"}, args...)...)
	return st
}

// Unit looks one up by its name.
func (st Status) Unit(name string) Unit {
	app, _, _ := strings.Cut(name, "/")
	return st.Applications[app].Units[name]
}

// MachineOf returns the one that a unit runs on.
func (st Status) MachineOf(unit string) Machine { return st.Machine(st.Unit(unit).Machine) }

// Machine looks a machine or a container up.
func (st Status) Machine(id string) Machine {
	if host, _, nested := strings.Cut(id, "/"); nested {
		return st.Machines[host].Containers[id]
	}
	return st.Machines[id]
}

// Leaders gives the leader of each application that has one.
func (st Status) Leaders() map[string]string {
	leaders := map[string]string{}
	for app, a := range st.Applications {
		for name, unit := range a.Units {
			if unit.Leader {
				leaders[app] = name
			}
		}
	}
	return leaders
}

// Report runs `reeve engine-report`.
func (c *Client) Report(machine ...string) (r worker.Report) {
	c.T.Helper()
	c.Decode(&r, append([]string{"engine-report"}, machine...)...)
	return r
}

// Resources gives the state of each that `reeve cloud-resources` lists, by id.
func (c *Client) Resources(args ...string) map[string]string {
	c.T.Helper()
	var listed []struct{ ID, State string }
	c.Decode(&listed, append([]string{"cloud-resources"}, args...)...)
	states := map[string]string{}
	for _, r := range listed {
		states[r.ID] = r.State
	}
	return states
}
