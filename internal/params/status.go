package params

import (
	"maps"
	"time"
)

// StatusArgs asks for a model's status, or for the part that matches Patterns:
// names of applications, units or machines, in which * stands for anything.
type StatusArgs struct {
	Patterns       []string `json:"patterns"`
	IncludeStorage bool     `json:"include-storage,omitempty"`
}

// FullStatus is the status of a model and all that is in it.
type FullStatus struct {
	Model               ModelStatus                  `json:"model"`
	Machines            map[string]MachineStatus     `json:"machines"`
	Applications        map[string]ApplicationStatus `json:"applications"`
	Relations           []RelationStatus             `json:"relations"`
	Storage             []StorageDetails             `json:"storage,omitempty"`
	ControllerTimestamp time.Time                    `json:"controller-timestamp"`

	RemoteApplications None `json:"remote-applications"`
	Offers             None `json:"offers"`
	Branches           None `json:"branches"`
}

// DetailedStatus is one status of one entity.
type DetailedStatus struct {
	Status  string    `json:"status"`
	Info    string    `json:"info"`
	Since   time.Time `json:"since"`
	Version string    `json:"version"`
	// Life is empty while the entity is alive.
	Life string     `json:"life"`
	Kind string     `json:"kind"`
	Data StatusData `json:"data"`
}

// StatusData is Reeve's own. Juju's clients take it as any map.
type StatusData struct {
	// Refresh says how far an application's rolling refresh is, or why it has paused.
	Refresh string `json:"refresh,omitempty"`
}

// ModelStatus is the model's own part of FullStatus.
type ModelStatus struct {
	Name             string         `json:"name"`
	Type             string         `json:"type"`
	CloudTag         string         `json:"cloud-tag"`
	Region           string         `json:"region,omitempty"`
	Version          string         `json:"version"`
	AvailableVersion string         `json:"available-version"`
	ModelStatus      DetailedStatus `json:"model-status"`
	SLA              string         `json:"sla"`
	MeterStatus      struct {
		Color   string `json:"color"`
		Message string `json:"message"`
	} `json:"meter-status"`
}

// MachineStatus is the status of a machine.
type MachineStatus struct {
	ID                 string         `json:"id"`
	AgentStatus        DetailedStatus `json:"agent-status"`
	InstanceStatus     DetailedStatus `json:"instance-status"`
	ModificationStatus DetailedStatus `json:"modification-status"`
	// InstanceID is "pending" until there is an instance.
	InstanceID  string                   `json:"instance-id"`
	DisplayName string                   `json:"display-name"`
	Hostname    string                   `json:"hostname,omitempty"`
	DNSName     string                   `json:"dns-name"`
	IPAddresses []string                 `json:"ip-addresses,omitempty"`
	Base        Base                     `json:"base"`
	Constraints string                   `json:"constraints"`
	Hardware    string                   `json:"hardware"`
	Jobs        []string                 `json:"jobs"`
	HasVote     bool                     `json:"has-vote"`
	WantsVote   bool                     `json:"wants-vote"`
	Containers  map[string]MachineStatus `json:"containers"`

	NetworkInterfaces map[string]NetworkInterface `json:"network-interfaces,omitempty"`
}

// AllMachines returns the machines together with their containers, by id.
func (s FullStatus) AllMachines() map[string]MachineStatus {
	all := map[string]MachineStatus{}
	for id, machine := range s.Machines {
		all[id] = machine
		maps.Copy(all, machine.Containers)
	}
	return all
}

// ApplicationStatus is the status of an application and its units.
type ApplicationStatus struct {
	// Charm is a URL such as "local:db-0".
	Charm        string `json:"charm"`
	CharmChannel string `json:"charm-channel,omitempty"`
	CharmVersion string `json:"charm-version"`
	Base         Base   `json:"base"`
	// Life is empty while the application is alive.
	Life   string         `json:"life"`
	Status DetailedStatus `json:"status"`
	// Relations lists the related applications by endpoint.
	Relations map[string][]string `json:"relations"`
	// Units is empty for a subordinate application: each is under its principal.
	Units            map[string]UnitStatus `json:"units"`
	EndpointBindings map[string]string     `json:"endpoint-bindings"`
	Exposed          bool                  `json:"exposed"`
	ExposedEndpoints map[string]Exposure   `json:"exposed-endpoints,omitempty"`
	SubordinateTo    []string              `json:"subordinate-to"`
	WorkloadVersion  string                `json:"workload-version"`
	CharmProfile     string                `json:"charm-profile"`
	CanUpgradeTo     string                `json:"can-upgrade-to"`
	PublicAddress    string                `json:"public-address"`
	MeterStatuses    None                  `json:"meter-statuses"`
}

// UnitStatus is the status of a unit.
type UnitStatus struct {
	AgentStatus    DetailedStatus `json:"agent-status"`
	WorkloadStatus DetailedStatus `json:"workload-status"`
	// Machine is empty for a subordinate.
	Machine         string   `json:"machine"`
	PublicAddress   string   `json:"public-address"`
	Leader          bool     `json:"leader,omitempty"`
	WorkloadVersion string   `json:"workload-version"`
	OpenedPorts     []string `json:"opened-ports"`
	// Charm is set only while it is not the application's.
	Charm        string                `json:"charm"`
	Subordinates map[string]UnitStatus `json:"subordinates"`
}

// RelationStatus is the status of a relation.
type RelationStatus struct {
	ID        int              `json:"id"`
	Key       string           `json:"key"`
	Interface string           `json:"interface"`
	Scope     string           `json:"scope"`
	Endpoints []EndpointStatus `json:"endpoints"`
	Status    DetailedStatus   `json:"status"`
}

// EndpointStatus is one side of a relation.
type EndpointStatus struct {
	Application string `json:"application"`
	Name        string `json:"name"`
	Role        string `json:"role"`
	Subordinate bool   `json:"subordinate"`
}
