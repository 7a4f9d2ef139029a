package apiserver

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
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
	shown, hosts := v.choose()
	apps := slices.DeleteFunc(v.model.Applications(), func(app state.Application) bool { return !shown[app.Name] })
	for i, s := range inParallel(apps, func(app state.Application) params.ApplicationStatus { return v.application(app, shown) }) {
		status.Applications[apps[i].Name] = s
	}
	if args.IncludeStorage {
		status.Storage = slices.DeleteFunc(storageDetails(v.model), func(s params.StorageDetails) bool {
			owner, _ := names.Unit.Parse(s.OwnerTag)
			return len(v.patterns) > 0 && !shown[owner]
		})
	}
	for _, s := range inParallel(hosts, func(id string) params.MachineStatus {
		machine, _ := v.model.Machine(id)
		return v.machine(machine)
	}) {
		if host, ok := status.Machines[names.HostOf(s.ID)]; ok {
			host.Containers[s.ID] = s
		} else {
			status.Machines[s.ID] = s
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

// matchesMachine takes a host to stand for its containers too.
func (v statusView) matchesMachine(id string) bool {
	return v.matches(id) || names.IsContainer(id) && v.matches(names.HostOf(id))
}

// choose returns the names of the applications and units to show, and the machines, each
// host before its containers. It goes by names, so that a few cost little in a large model.
func (v statusView) choose() (shown map[string]bool, machines []string) {
	shown, hosts := map[string]bool{}, map[string]bool{}
	// A principal and its subordinates go together: if one matches, all do.
	show := func(unit state.Unit) {
		if principal := cmp.Or(unit.Principal, unit.Name); !shown[principal] {
			shown[principal], shown[names.ApplicationOf(principal)], hosts[unit.Machine] = true, true, true
			for _, subordinate := range v.model.SubordinatesOf(principal) {
				shown[subordinate.Name], shown[subordinate.Application()] = true, true
			}
		}
	}
	apps := map[string]bool{}
	for _, app := range v.model.Applications() {
		apps[app.Name] = v.matches(app.Name)
		shown[app.Name] = apps[app.Name]
	}
	for name := range v.model.UnitNames() {
		if len(v.patterns) == 0 {
			shown[name] = true
		} else if apps[names.ApplicationOf(name)] || v.matches(name) {
			unit, _ := v.model.Unit(name)
			show(unit)
		}
	}
	for id := range v.model.MachineIDs() {
		matches := v.matchesMachine(id)
		if matches && len(v.patterns) > 0 {
			for _, unit := range v.model.UnitsOn(id) {
				show(unit)
			}
		}
		if matches || hosts[id] {
			hosts[id], hosts[names.HostOf(id)] = true, true
		}
	}
	for id := range v.model.MachineIDs() {
		if hosts[id] {
			machines = append(machines, id)
		}
	}
	return shown, machines
}

// inParallel maps items on all the cores. A panic is the caller's, as if it had used none.
func inParallel[T, R any](items []T, f func(T) R) []R {
	results, cores := make([]R, len(items)), min(runtime.GOMAXPROCS(0), len(items))
	var shares errgroup.Group
	for core := range cores {
		shares.Go(func() error {
			return worker.Protect(func() error {
				for i := core * len(items) / cores; i < (core+1)*len(items)/cores; i++ {
					results[i] = f(items[i])
				}
				return nil
			})
		})
	}
	if err := shares.Wait(); err != nil {
		panic(err)
	}
	return results
}

// application derives its status from all its units, and lists those that are shown.
func (v statusView) application(app state.Application, shown map[string]bool) params.ApplicationStatus {
	units := v.model.UnitsOf(app.Name)
	status := params.ApplicationStatus{
		Charm: app.CharmURL, CharmChannel: app.Channel, CharmVersion: v.model.CharmOf(app).Meta.Version, Base: params.Base(app.Base), Life: unlessAlive(app.Life),
		Relations: map[string][]string{}, Units: map[string]params.UnitStatus{}, SubordinateTo: []string{},
		EndpointBindings: shownBindings(v.model, app), Exposed: len(app.Exposed) > 0, ExposedEndpoints: exposedEndpoints(app),
	}
	status.WorkloadVersion = v.model.WorkloadVersion(app)
	workloads := make([]state.Status, len(units))
	for i, unit := range units {
		standing := v.model.StandingOf(unit, v.agents)
		if workloads[i] = standing.Workload(); unit.Principal == "" && shown[unit.Name] {
			status.Units[unit.Name] = v.unit(standing)
		}
	}
	status.Status = detailed(v.model.ApplicationStatus(app, workloads))
	status.Status.Data.Refresh = v.model.RefreshNote(app, v.agents)
	for _, r := range v.model.RelationsOf(app.Name) {
		own, _ := hook.RelationOf(app.Name, r.ID, r.Sides)
		status.Relations[own.Endpoint] = append(status.Relations[own.Endpoint], own.RemoteApp)
		if app.Subordinate && hook.IsContainer(r.Sides) && slices.ContainsFunc(r.Sides, func(s hook.Side) bool { return !s.Subordinate }) {
			status.SubordinateTo = append(status.SubordinateTo, own.RemoteApp)
		}
	}
	for _, related := range status.Relations {
		slices.Sort(related)
	}
	slices.Sort(status.SubordinateTo)
	status.SubordinateTo = slices.Compact(status.SubordinateTo)
	return status
}

func shownBindings(model state.Model, app state.Application) map[string]string {
	bindings := map[string]string{network.AllEndpoints: app.Bindings.SpaceOf(network.AllEndpoints)}
	maps.Copy(bindings, model.BindingsOf(app))
	if info, _ := model.CharmOf(app).Meta.Endpoint(charm.InfoEndpoint); info.Role == charm.Provider {
		delete(bindings, charm.InfoEndpoint)
	}
	return bindings
}

func (v statusView) unit(s state.Standing) params.UnitStatus {
	unit, machine := &s.Unit, &s.Machine
	status := params.UnitStatus{
		WorkloadStatus: detailed(s.Workload()), AgentStatus: ofAgent(s.Agent(), unit.Life),
		PublicAddress: machine.OutsideAddress(), OpenedPorts: asText(unit.Ports.Ranges()),
		Leader: v.model.Leadership(unit.Application()).Holder == unit.Name, WorkloadVersion: unit.WorkloadVersion,
		Charm: v.model.UpgradingFrom(s.Unit), Subordinates: map[string]params.UnitStatus{},
	}
	if unit.Principal == "" {
		status.Machine = unit.Machine
	}
	for _, subordinate := range v.model.SubordinatesOf(unit.Name) {
		status.Subordinates[subordinate.Name] = v.unit(v.model.StandingOf(subordinate, v.agents))
	}
	return status
}

func (v statusView) machine(m state.Machine) params.MachineStatus {
	status := params.MachineStatus{
		ID: m.ID, AgentStatus: ofAgent(v.model.MachineAgentStatus(m, v.agents), m.Life), InstanceStatus: detailed(v.model.InstanceStatus(m)),
		ModificationStatus: params.DetailedStatus{Status: "idle", Since: m.Since},
		InstanceID:         "pending", Hostname: m.Hostname, Base: params.Base(m.Base), Hardware: m.Hardware,
		DisplayName: m.InstanceName, Constraints: m.Constraints.String(), NetworkInterfaces: networkInterfaces(m.Links),
		Jobs: []string{"JobHostUnits"}, HasVote: v.model.Member(m.ID).Votes, WantsVote: m.WantsVote(), Containers: map[string]params.MachineStatus{},
	}
	if m.InstanceID != "" {
		status.InstanceID, status.DNSName, status.IPAddresses = m.InstanceID, m.OutsideAddress(), m.Addresses()
	}
	if m.InstanceID != "" && m.Zone != "" && !strings.Contains(m.Hardware, "availability-zone=") {
		status.Hardware += " availability-zone=" + m.Zone
	}
	status.AgentStatus.Info = cmp.Or(status.AgentStatus.Info, v.model.Lag(m).Reason)
	if m.IsController {
		status.Jobs = []string{"JobManageModel"}
	}
	return status
}

func relationStatus(r state.Relation) params.RelationStatus {
	status := params.RelationStatus{
		ID: r.ID, Key: r.String(), Interface: r.Sides[0].Endpoint.Interface, Scope: r.Scope(),
		Status: params.DetailedStatus{Status: string(r.Status), Since: r.Since, Life: unlessAlive(r.Life)},
	}
	for _, side := range r.Sides {
		status.Endpoints = append(status.Endpoints, params.EndpointStatus{
			Application: side.Application, Name: side.Endpoint.Name, Role: string(side.Endpoint.Role), Subordinate: side.Subordinate,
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
