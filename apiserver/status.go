package apiserver

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

func (c *call) fullStatus(args params.StatusArgs) (params.FullStatus, error) {
	entry, err := c.entry(c.ctx, c.id.model)
	if err != nil {
		return params.FullStatus{}, err
	}
	if err := checkPatterns(args.Patterns); err != nil {
		return params.FullStatus{}, err
	}
	v := statusView{model: c.model.Snapshot(), agents: c.model.Agents, patterns: args.Patterns}
	cloud := c.Controller.Cloud
	status := params.FullStatus{
		Model: params.ModelStatus{
			Name: entry.Name, Type: modelType, CloudTag: names.Cloud.Tag(cloud.Name), Region: cloud.Region, Version: version.Juju, SLA: slaLevel,
			ModelStatus: detailed(c.modelStatus(entry)),
		},
		Machines:            map[string]params.MachineStatus{},
		Applications:        map[string]params.ApplicationStatus{},
		Relations:           []params.RelationStatus{},
		ControllerTimestamp: time.Now().UTC(),
	}
	hosts := map[string]bool{}
	for _, app := range v.model.Applications() {
		if shown, ok := v.application(app); ok {
			status.Applications[app.Name] = shown
			for _, unit := range shown.Units {
				hosts[unit.Machine] = true
			}
		}
	}
	for _, machine := range v.model.Machines() {
		if hosts[machine.ID] || v.matches(machine.ID) {
			status.Machines[machine.ID] = v.machine(machine)
		}
	}
	for _, r := range v.model.Relations() {
		if slices.ContainsFunc(r.Sides, func(s hook.Side) bool { return status.Applications[s.Application].Charm != "" }) {
			status.Relations = append(status.Relations, relationStatus(r))
		}
	}
	return status, nil
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fault.New(errors.NotValid, "%.100q is not a valid pattern; use a name, with * for any part of it", pattern)
		}
	}
	return nil
}

// statusView renders one snapshot.
type statusView struct {
	model    state.Model
	agents   state.Agents
	patterns []string
}

func (v statusView) matches(name string) bool {
	return len(v.patterns) == 0 || slices.ContainsFunc(v.patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// application reports false if neither it nor any of its units matches.
func (v statusView) application(app state.Application) (params.ApplicationStatus, bool) {
	meta := v.model.CharmOf(app).Meta
	status := params.ApplicationStatus{
		Charm: app.CharmURL, CharmVersion: meta.Version, Base: params.Base(app.Base), Life: unlessAlive(app.Life),
		Relations: map[string][]string{}, Units: map[string]params.UnitStatus{}, SubordinateTo: []string{},
		EndpointBindings: map[string]string{network.AllEndpoints: app.Bindings.SpaceOf(network.AllEndpoints)},
		Exposed:          len(app.Exposed) > 0, ExposedEndpoints: exposedEndpoints(app),
	}
	whole, leader := v.matches(app.Name), v.model.Leadership(app.Name).Holder
	var workloads []state.Status
	for _, unit := range v.model.UnitsOf(app.Name) {
		workload := v.model.WorkloadStatus(unit, v.agents)
		workloads = append(workloads, workload)
		if whole || v.matches(unit.Name) || v.matches(unit.Machine) {
			machine, _ := v.model.Machine(unit.Machine)
			status.Units[unit.Name] = params.UnitStatus{
				WorkloadStatus: detailed(workload), AgentStatus: ofAgent(v.model.AgentStatus(unit, v.agents), unit.Life),
				Machine: unit.Machine, PublicAddress: cmp.Or(machine.PublicAddress, machine.Address), Leader: unit.Name == leader,
				OpenedPorts: asText(unit.Ports.Ranges()),
			}
		}
	}
	status.Status = detailed(v.model.ApplicationStatus(app, workloads))
	maps.Copy(status.EndpointBindings, v.model.BindingsOf(app))
	if info, _ := meta.Endpoint(charm.InfoEndpoint); info.Role == charm.Provider {
		delete(status.EndpointBindings, charm.InfoEndpoint)
	}
	for _, r := range v.model.RelationsOf(app.Name) {
		own, _ := hook.RelationOf(app.Name, r.ID, r.Sides)
		status.Relations[own.Endpoint] = append(status.Relations[own.Endpoint], own.RemoteApp)
	}
	for _, related := range status.Relations {
		slices.Sort(related)
	}
	return status, whole || len(status.Units) > 0
}

func (v statusView) machine(m state.Machine) params.MachineStatus {
	status := params.MachineStatus{
		ID: m.ID, AgentStatus: ofAgent(m.AgentStatus(v.agents), m.Life), InstanceStatus: detailed(v.model.InstanceStatus(m)),
		ModificationStatus: params.DetailedStatus{Status: "idle", Since: m.Since},
		InstanceID:         "pending", Hostname: m.Hostname, Base: params.Base(m.Base), Hardware: m.Hardware,
		DisplayName: m.InstanceName, Constraints: m.Constraints.String(), NetworkInterfaces: networkInterfaces(m.Links),
		Jobs: []string{"JobHostUnits"}, HasVote: m.IsController, WantsVote: m.IsController,
	}
	if m.InstanceID != "" {
		status.InstanceID, status.DNSName, status.IPAddresses = m.InstanceID, cmp.Or(m.PublicAddress, m.Address), m.Addresses()
	}
	if m.InstanceID != "" && m.Zone != "" && !strings.Contains(m.Hardware, "availability-zone=") {
		status.Hardware += " availability-zone=" + m.Zone
	}
	if m.IsController {
		status.Jobs = []string{"JobManageModel"}
	}
	return status
}

func relationStatus(r state.Relation) params.RelationStatus {
	status := params.RelationStatus{
		ID: r.ID, Key: r.String(), Interface: r.Sides[0].Endpoint.Interface, Scope: r.Sides[0].Endpoint.Scope,
		Status: params.DetailedStatus{Status: string(r.Status), Since: r.Since, Life: unlessAlive(r.Life)},
	}
	for _, side := range r.Sides {
		status.Endpoints = append(status.Endpoints, params.EndpointStatus{
			Application: side.Application, Name: side.Endpoint.Name, Role: string(side.Endpoint.Role),
		})
	}
	return status
}

func detailed(s state.Status) params.DetailedStatus {
	return params.DetailedStatus{Status: s.Value, Info: s.Message, Since: s.Since}
}

func ofAgent(s state.Status, life state.Life) params.DetailedStatus {
	status := detailed(s)
	status.Version, status.Life = version.Juju, unlessAlive(life)
	return status
}

func unlessAlive(life state.Life) string {
	if life == state.Alive {
		return ""
	}
	return string(life)
}
