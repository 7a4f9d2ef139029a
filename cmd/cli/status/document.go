// Package status presents a model's status: as the document that scripts read,
// which is Juju's and differs from the API's, and as tables for people.
package status

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// Report is a model's status, and how to show it.
type Report struct {
	params.FullStatus
	Controller string
	// UTC shows times in UTC, and in ISO 8601's order.
	UTC bool
}

type document struct {
	Model        model                  `json:"model" yaml:"model"`
	Machines     map[string]machine     `json:"machines" yaml:"machines"`
	Applications map[string]application `json:"applications" yaml:"applications"`
	Storage      storage                `json:"storage" yaml:"storage"`
	Controller   controller             `json:"controller" yaml:"controller"`
}

type controller struct {
	Timestamp string `json:"timestamp" yaml:"timestamp"`
}

type model struct {
	Name       string `json:"name" yaml:"name"`
	Type       string `json:"type" yaml:"type"`
	Controller string `json:"controller" yaml:"controller"`
	Cloud      string `json:"cloud" yaml:"cloud"`
	Region     string `json:"region,omitempty" yaml:"region,omitempty"`
	Version    string `json:"version" yaml:"version"`
	Status     detail `json:"model-status,omitzero" yaml:"model-status,omitempty"`
	SLA        string `json:"sla,omitempty" yaml:"sla,omitempty"`
}

type machine struct {
	Agent        detail                             `json:"juju-status,omitzero" yaml:"juju-status,omitempty"`
	Hostname     string                             `json:"hostname,omitempty" yaml:"hostname,omitempty"`
	DNSName      string                             `json:"dns-name,omitempty" yaml:"dns-name,omitempty"`
	IPAddresses  []string                           `json:"ip-addresses,omitempty" yaml:"ip-addresses,omitempty"`
	InstanceID   string                             `json:"instance-id,omitempty" yaml:"instance-id,omitempty"`
	DisplayName  string                             `json:"display-name,omitempty" yaml:"display-name,omitempty"`
	Instance     detail                             `json:"machine-status,omitzero" yaml:"machine-status,omitempty"`
	Modification detail                             `json:"modification-status,omitzero" yaml:"modification-status,omitempty"`
	Base         params.Base                        `json:"base,omitzero" yaml:"base,omitempty"`
	Interfaces   map[string]params.NetworkInterface `json:"network-interfaces,omitempty" yaml:"network-interfaces,omitempty"`
	Containers   map[string]machine                 `json:"containers,omitempty" yaml:"containers,omitempty"`
	Constraints  string                             `json:"constraints,omitempty" yaml:"constraints,omitempty"`
	Hardware     string                             `json:"hardware,omitempty" yaml:"hardware,omitempty"`
	Member       string                             `json:"controller-member-status,omitempty" yaml:"controller-member-status,omitempty"`
}

type application struct {
	Charm         string                     `json:"charm" yaml:"charm"`
	Base          params.Base                `json:"base,omitzero" yaml:"base,omitempty"`
	CharmOrigin   string                     `json:"charm-origin" yaml:"charm-origin"`
	CharmName     string                     `json:"charm-name" yaml:"charm-name"`
	CharmRev      int                        `json:"charm-rev" yaml:"charm-rev"`
	CharmChannel  string                     `json:"charm-channel,omitempty" yaml:"charm-channel,omitempty"`
	CharmVersion  string                     `json:"charm-version,omitempty" yaml:"charm-version,omitempty"`
	Exposed       bool                       `json:"exposed" yaml:"exposed"`
	Exposures     map[string]params.Exposure `json:"exposed-endpoints,omitempty" yaml:"exposed-endpoints,omitempty"`
	Life          string                     `json:"life,omitempty" yaml:"life,omitempty"`
	Status        detail                     `json:"application-status,omitzero" yaml:"application-status,omitempty"`
	Refresh       string                     `json:"refresh,omitempty" yaml:"refresh,omitempty"`
	Relations     map[string][]related       `json:"relations,omitempty" yaml:"relations,omitempty"`
	SubordinateTo []string                   `json:"subordinate-to,omitempty" yaml:"subordinate-to,omitempty"`
	Units         map[string]unit            `json:"units,omitempty" yaml:"units,omitempty"`
	Version       string                     `json:"version,omitempty" yaml:"version,omitempty"`
	Bindings      map[string]string          `json:"endpoint-bindings,omitempty" yaml:"endpoint-bindings,omitempty"`
}

type related struct {
	Application string `json:"related-application" yaml:"related-application"`
	Interface   string `json:"interface,omitempty" yaml:"interface,omitempty"`
	Scope       string `json:"scope,omitempty" yaml:"scope,omitempty"`
}

type unit struct {
	Workload      detail          `json:"workload-status,omitzero" yaml:"workload-status,omitempty"`
	Agent         detail          `json:"juju-status,omitzero" yaml:"juju-status,omitempty"`
	Leader        bool            `json:"leader,omitempty" yaml:"leader,omitempty"`
	UpgradingFrom string          `json:"upgrading-from,omitempty" yaml:"upgrading-from,omitempty"`
	Machine       string          `json:"machine,omitempty" yaml:"machine,omitempty"`
	OpenPorts     []string        `json:"open-ports,omitempty" yaml:"open-ports,omitempty"`
	PublicAddress string          `json:"public-address,omitempty" yaml:"public-address,omitempty"`
	Subordinates  map[string]unit `json:"subordinates,omitempty" yaml:"subordinates,omitempty"`
}

type detail struct {
	Current string `json:"current,omitempty" yaml:"current,omitempty"`
	Message string `json:"message,omitempty" yaml:"message,omitempty"`
	Since   string `json:"since,omitempty" yaml:"since,omitempty"`
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
	Life    string `json:"life,omitempty" yaml:"life,omitempty"`
}

// Document returns the value to encode as JSON or YAML.
func (r Report) Document() any {
	doc := document{
		Model: model{
			Name: r.Model.Name, Type: r.Model.Type, Controller: r.Controller,
			Cloud: r.cloud(), Region: r.Model.Region, Version: r.Model.Version,
			Status: r.detail(r.Model.ModelStatus), SLA: r.Model.SLA,
		},
		Machines:     r.machines(r.Machines),
		Storage:      r.storage(),
		Applications: map[string]application{},
		Controller:   controller{r.timestamp()},
	}
	relations := map[endpoint]params.RelationStatus{}
	for _, rel := range r.Relations {
		for i, ep := range rel.Endpoints {
			// A peer relation has one endpoint, and is its own other side.
			other := rel.Endpoints[len(rel.Endpoints)-1-i]
			relations[endpoint{ep.Application, ep.Name, other.Application}] = rel
		}
	}
	for name, app := range r.Applications {
		doc.Applications[name] = r.application(name, app, relations)
	}
	return doc
}

// MachinesDocument is Document for the machines alone.
func (r Report) MachinesDocument() any {
	return struct {
		Model    string             `json:"model" yaml:"model"`
		Machines map[string]machine `json:"machines" yaml:"machines"`
	}{r.Model.Name, r.machines(r.Machines)}
}

func (r Report) machines(machines map[string]params.MachineStatus) map[string]machine {
	out := map[string]machine{}
	for id, m := range machines {
		out[id] = r.machine(m)
	}
	return out
}

// endpoint is one application's view of a relation.
type endpoint struct{ application, name, related string }

func (r Report) machine(m params.MachineStatus) machine {
	out := machine{
		Agent: r.detail(m.AgentStatus), Instance: r.detail(m.InstanceStatus), Modification: r.detail(m.ModificationStatus),
		Hostname: m.Hostname, DNSName: m.DNSName, IPAddresses: m.IPAddresses,
		InstanceID: m.InstanceID, DisplayName: m.DisplayName, Interfaces: m.NetworkInterfaces,
		Base: m.Base, Constraints: m.Constraints, Hardware: m.Hardware, Containers: r.machines(m.Containers),
	}
	switch {
	case m.HasVote && m.WantsVote:
		out.Member = "has-vote"
	case m.HasVote:
		out.Member = "removing-vote"
	case m.WantsVote:
		out.Member = "adding-vote"
	}
	return out
}

func (r Report) application(name string, app params.ApplicationStatus, relations map[endpoint]params.RelationStatus) application {
	out := application{
		Charm: app.Charm, CharmChannel: app.CharmChannel, CharmVersion: app.CharmVersion, Base: app.Base,
		Exposed: app.Exposed, Exposures: app.ExposedEndpoints, Life: app.Life, Status: r.detail(app.Status),
		SubordinateTo: app.SubordinateTo, Version: app.WorkloadVersion, Bindings: app.EndpointBindings,
		Relations: map[string][]related{}, Units: r.units(app.Units), Refresh: app.Status.Data.Refresh,
	}
	if out.CharmOrigin, out.CharmName, out.CharmRev = splitCharmURL(app.Charm); out.CharmOrigin == "ch" {
		out.CharmOrigin, out.Charm = "charmhub", out.CharmName
	}
	for ep, others := range app.Relations {
		for _, other := range slices.Sorted(slices.Values(others)) {
			rel := relations[endpoint{name, ep, other}]
			out.Relations[ep] = append(out.Relations[ep], related{other, rel.Interface, rel.Scope})
		}
	}
	return out
}

func (r Report) units(units map[string]params.UnitStatus) map[string]unit {
	out := map[string]unit{}
	for name, u := range units {
		out[name] = unit{
			Workload: r.detail(u.WorkloadStatus), Agent: r.detail(u.AgentStatus), Leader: u.Leader, UpgradingFrom: u.Charm,
			Machine: u.Machine, OpenPorts: u.OpenedPorts, PublicAddress: u.PublicAddress, Subordinates: r.units(u.Subordinates),
		}
	}
	return out
}

func (r Report) detail(s params.DetailedStatus) detail {
	return detail{Current: s.Status, Message: s.Info, Since: formatTime(s.Since, r.UTC), Version: s.Version, Life: s.Life}
}

func formatTime(t time.Time, utc bool) string {
	switch {
	case t.IsZero():
		return ""
	case utc:
		return t.UTC().Format(time.DateTime + "Z")
	}
	return t.Local().Format("02 Jan 2006 15:04:05Z07:00")
}

func (r Report) timestamp() string {
	t := r.ControllerTimestamp.Local()
	if r.UTC {
		t = t.UTC()
	}
	return t.Format("15:04:05Z07:00")
}

func (r Report) cloud() string { return strings.TrimPrefix(r.Model.CloudTag, names.Cloud.Tag("")) }

// splitCharmURL takes apart a URL such as "local:jammy/db-3".
func splitCharmURL(url string) (origin, name string, revision int) {
	origin, name, _ = strings.Cut(url, ":")
	name = name[strings.LastIndexByte(name, '/')+1:]
	if i := strings.LastIndexByte(name, '-'); i >= 0 {
		if n, err := strconv.Atoi(name[i+1:]); err == nil {
			return origin, name[:i], n
		}
	}
	return origin, name, 0
}
