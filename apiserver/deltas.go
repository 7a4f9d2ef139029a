package apiserver

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

var deltaKinds = [...]string{
	state.ModelSubject: "model", state.CharmSubject: "charm", state.MachineSubject: "machine", state.ApplicationSubject: "application",
	state.UnitSubject: "unit", state.RelationSubject: "relation", state.AnnotationSubject: "annotation", state.TaskSubject: "action",
}

// maxDeltaConfig bounds the options in one delta, so that any entity fits in a batch.
const maxDeltaConfig = 3 << 20

// deltaView renders the entities of one snapshot.
type deltaView struct {
	*server
	entry  state.ModelEntry
	model  state.Model
	agents state.Agents
}

// render returns a subject's entity as JSON, or nothing if it does not exist.
func (v deltaView) render(s state.Subject) string {
	if !v.model.Has(s) {
		return ""
	}
	switch s.Kind {
	case state.ModelSubject:
		return asJSON(v.itself())
	case state.CharmSubject:
		return asJSON(v.charm(s.Name))
	case state.MachineSubject:
		return asJSON(v.machine(s.Name))
	case state.ApplicationSubject:
		return asJSON(v.application(s.Name))
	case state.UnitSubject:
		return asJSON(v.unit(s.Name))
	case state.RelationSubject:
		return asJSON(v.relation(s.Number()))
	case state.AnnotationSubject:
		values, _ := v.model.AnnotationsOf(s.Name)
		return asJSON(params.AnnotationDelta{ModelUUID: v.entry.UUID, Tag: s.Name, Annotations: values})
	}
	return ""
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // Each holds only what was stored as JSON.
	return string(data)
}

// ifItFits leaves out options that no batch could hold.
func ifItFits(config map[string]any) map[string]any {
	if len(asJSON(config)) > maxDeltaConfig {
		clear(config)
	}
	return config
}

func deltaStatus(s state.Status) params.DeltaStatus {
	return params.DeltaStatus{Current: s.Value, Message: s.Message, Since: s.Since}
}

func agentDeltaStatus(s state.Status, on state.Machine) params.DeltaStatus {
	status := deltaStatus(s)
	if on.Boot != "" || on.IsController {
		status.Version = version.Juju
	}
	return status
}

func (v deltaView) itself() params.ModelDelta {
	info, cloud, config := v.model.Info(), v.Controller.Cloud, map[string]any{}
	info.Config = info.Config.Masked() // All watchers get the same text.
	for name, setting := range v.settingsOf(info).Config {
		config[name] = setting.Value
	}
	return params.ModelDelta{
		ModelUUID: v.entry.UUID, Name: v.entry.Name, Life: string(v.entry.Life), Owner: v.entry.Owner,
		ControllerUUID: v.Controller.UUID, IsController: v.entry.Host != nil,
		Config: ifItFits(config), Constraints: info.Constraints, Status: deltaStatus(v.modelStatus(v.entry)),
		SLA: params.SLA{Level: slaLevel}, Type: modelType, Cloud: cloud.Name, CloudRegion: cloud.Region, Version: version.Juju,
	}
}

func (v deltaView) charm(url string) params.CharmDelta {
	c, _ := v.model.Charm(url)
	defaults := map[string]any{}
	for name, option := range c.Meta.Options {
		if option.Default != nil {
			defaults[name] = option.Value(*option.Default)
		}
	}
	return params.CharmDelta{ModelUUID: v.entry.UUID, CharmURL: url, CharmVersion: c.Meta.Version, Life: string(state.Alive), Config: ifItFits(defaults)}
}

func (v deltaView) machine(id string) params.MachineDelta {
	m, _ := v.model.Machine(id)
	delta := params.MachineDelta{
		ModelUUID: v.entry.UUID, ID: id, InstanceID: m.InstanceID, Life: string(m.Life), Base: m.Base.String(), Hostname: m.Hostname,
		AgentStatus: agentDeltaStatus(v.model.MachineAgentStatus(m, v.agents), m), InstanceStatus: deltaStatus(v.model.InstanceStatus(m)),
		Jobs: []string{"JobHostUnits"}, HasVote: v.model.Member(id).Votes, WantsVote: m.WantsVote(), Addresses: []params.Address{},
	}
	if parts := strings.Split(id, "/"); len(parts) > 1 {
		delta.ContainerType = parts[len(parts)-2]
	}
	if m.IsController {
		delta.Jobs = []string{"JobManageModel"}
	}
	if m.InstanceID == "" {
		return delta
	}
	delta.Hardware = new(params.DeltaHardware(hardwareOf(m)))
	for _, value := range m.Addresses() {
		address := params.Address{Value: value, Type: addressType(value), Scope: "local-cloud"}
		if value == m.PublicAddress {
			address.Scope = "public"
		}
		delta.Addresses = append(delta.Addresses, address)
	}
	return delta
}

func addressType(address string) string {
	if ip, err := netip.ParseAddr(address); err != nil {
		return "hostname"
	} else if ip.Is4() {
		return "ipv4"
	}
	return "ipv6"
}

func (v deltaView) application(name string) params.ApplicationDelta {
	app, _ := v.model.Application(name)
	config, options := map[string]any{}, v.model.CharmOf(app).Meta.Options
	for name, text := range app.Config {
		config[name] = options[name].Value(text)
	}
	// A charm cannot set "unknown". Where it has set nothing, clients derive a status from the units'.
	status := v.model.ApplicationStatus(app, nil)
	if status.Value == "unknown" {
		status.Value = "unset"
	}
	return params.ApplicationDelta{
		ModelUUID: v.entry.UUID, Name: name, CharmURL: app.CharmURL, Exposed: len(app.Exposed) > 0, Life: string(app.Life),
		Constraints: app.Constraints, Config: ifItFits(config), Subordinate: app.Subordinate,
		Status: deltaStatus(status), WorkloadVersion: v.model.WorkloadVersion(app),
	}
}

func (v deltaView) unit(name string) params.UnitDelta {
	unit, _ := v.model.Unit(name)
	machine, _ := v.model.Machine(unit.Machine)
	app := v.model.ApplicationFor(unit)
	delta := params.UnitDelta{
		ModelUUID: v.entry.UUID, Name: name, Application: app.Name, Base: app.Base.String(), Life: string(unit.Life),
		CharmURL:      cmp.Or(v.model.UpgradingFrom(unit), app.CharmURL),
		PublicAddress: machine.OutsideAddress(), PrivateAddress: machine.Address, MachineID: unit.Machine,
		Principal: unit.Principal, Subordinate: unit.Principal != "", Ports: []params.Port{}, PortRanges: []params.PortRange{},
		WorkloadStatus: deltaStatus(v.model.WorkloadStatus(unit, v.agents)), AgentStatus: agentDeltaStatus(v.model.AgentStatus(unit, v.agents), machine),
	}
	for _, r := range unit.Ports.Ranges() {
		if r.Protocol == "icmp" {
			r.From, r.To = -1, -1
		} else if r.From == r.To {
			delta.Ports = append(delta.Ports, params.Port{Protocol: r.Protocol, Number: r.From})
		}
		delta.PortRanges = append(delta.PortRanges, params.PortRange{From: r.From, To: r.To, Protocol: r.Protocol})
	}
	return delta
}

func (v deltaView) relation(id int) params.RelationDelta {
	r, _ := v.model.Relation(id)
	delta := params.RelationDelta{ModelUUID: v.entry.UUID, ID: id, Key: r.String()}
	for _, side := range r.Sides {
		e := side.Endpoint
		delta.Endpoints = append(delta.Endpoints, params.DeltaEndpoint{Application: side.Application, Relation: wireEndpoint(e, r.Scope())})
	}
	return delta
}

func (v deltaView) action(t state.Task) string {
	return asJSON(params.ActionDelta{
		ModelUUID: v.entry.UUID, ID: strconv.Itoa(t.ID), Receiver: t.Receiver(), Name: t.Name, Status: string(t.Status), Message: t.Message,
		Enqueued: t.Enqueued, Started: t.Started, Completed: t.Completed,
	})
}
