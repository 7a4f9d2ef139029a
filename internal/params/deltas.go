package params

import (
	"encoding/json"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
)

// Calls that follow one model, and all of them. Next and Stop name their watcher in
// the request's envelope.
var (
	WatchModel = Method[None, WatcherID]{"Client", 8, "WatchAll"}
	NextDeltas = Method[None, Deltas]{"AllWatcher", 3, "Next"}
	StopDeltas = Method[None, None]{"AllWatcher", 3, "Stop"}

	WatchAllModels = Method[None, WatcherID]{"Controller", 12, "WatchAllModels"}
	NextAllDeltas  = Method[None, Deltas]{"AllModelWatcher", 4, "Next"}
	StopAllDeltas  = Method[None, None]{"AllModelWatcher", 4, "Stop"}
)

// WatcherID names a watcher on its own connection.
type WatcherID struct {
	ID string `json:"watcher-id"`
}

// Deltas is one batch of news.
type Deltas struct {
	Deltas []Delta `json:"deltas"`
}

// Delta is a whole entity, as it is now or as it was before its removal.
type Delta struct {
	Kind    string
	Removed bool
	Entity  json.RawMessage
}

// MarshalJSON gives the wire form: [kind, "change" or "remove", entity].
func (d Delta) MarshalJSON() ([]byte, error) {
	verb := "change"
	if d.Removed {
		verb = "remove"
	}
	return json.Marshal([]any{d.Kind, verb, d.Entity})
}

// UnmarshalJSON undoes MarshalJSON.
func (d *Delta) UnmarshalJSON(data []byte) error {
	var verb string
	err := json.Unmarshal(data, &[]any{&d.Kind, &verb, &d.Entity})
	if d.Removed = verb == "remove"; err == nil && !d.Removed && verb != "change" {
		return errors.Errorf("a delta cannot have the verb %q", verb)
	}
	return err
}

// DeltaStatus is a status in a delta, whose keys are not those of FullStatus.
type DeltaStatus struct {
	Current string    `json:"current"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	Version string    `json:"version"`
}

// ModelDelta is the entity of kind "model".
type ModelDelta struct {
	ModelUUID      string            `json:"model-uuid"`
	Name           string            `json:"name"`
	Life           string            `json:"life"`
	Owner          string            `json:"owner"`
	ControllerUUID string            `json:"controller-uuid"`
	IsController   bool              `json:"is-controller"`
	Config         map[string]any    `json:"config"`
	Status         DeltaStatus       `json:"status"`
	Constraints    constraints.Value `json:"constraints"`
	SLA            SLA               `json:"sla"`
	Type           string            `json:"type"`
	Cloud          string            `json:"cloud"`
	CloudRegion    string            `json:"cloud-region"`
	Version        string            `json:"version"`
}

// ApplicationDelta is the entity of kind "application". Config has only what the operator set.
type ApplicationDelta struct {
	ModelUUID       string            `json:"model-uuid"`
	Name            string            `json:"name"`
	CharmURL        string            `json:"charm-url"`
	Exposed         bool              `json:"exposed"`
	OwnerTag        string            `json:"owner-tag"`
	Life            string            `json:"life"`
	MinUnits        int               `json:"min-units"`
	Constraints     constraints.Value `json:"constraints"`
	Config          map[string]any    `json:"config"`
	Subordinate     bool              `json:"subordinate"`
	Status          DeltaStatus       `json:"status"`
	WorkloadVersion string            `json:"workload-version"`
}

// UnitDelta is the entity of kind "unit". Ports has only the ranges of one port.
type UnitDelta struct {
	ModelUUID      string      `json:"model-uuid"`
	Name           string      `json:"name"`
	Application    string      `json:"application"`
	Base           string      `json:"base"`
	CharmURL       string      `json:"charm-url"`
	Life           string      `json:"life"`
	PublicAddress  string      `json:"public-address"`
	PrivateAddress string      `json:"private-address"`
	MachineID      string      `json:"machine-id"`
	Ports          []Port      `json:"ports"`
	PortRanges     []PortRange `json:"port-ranges"`
	Principal      string      `json:"principal"`
	Subordinate    bool        `json:"subordinate"`
	WorkloadStatus DeltaStatus `json:"workload-status"`
	AgentStatus    DeltaStatus `json:"agent-status"`
}

// Port is one that is open.
type Port struct {
	Protocol string `json:"protocol"`
	Number   int    `json:"number"`
}

// PortRange is several, with both ends included.
type PortRange struct {
	From     int    `json:"from-port"`
	To       int    `json:"to-port"`
	Protocol string `json:"protocol"`
}

// MachineDelta is the entity of kind "machine".
type MachineDelta struct {
	ModelUUID      string         `json:"model-uuid"`
	ID             string         `json:"id"`
	InstanceID     string         `json:"instance-id"`
	AgentStatus    DeltaStatus    `json:"agent-status"`
	InstanceStatus DeltaStatus    `json:"instance-status"`
	Life           string         `json:"life"`
	Base           string         `json:"base"`
	ContainerType  string         `json:"container-type"`
	Hardware       *DeltaHardware `json:"hardware-characteristics"`
	Jobs           []string       `json:"jobs"`
	Addresses      []Address      `json:"addresses"`
	Hostname       string         `json:"hostname"`
	HasVote        bool           `json:"has-vote"`
	WantsVote      bool           `json:"wants-vote"`
}

// DeltaHardware is MachineHardware under the keys that deltas have.
type DeltaHardware struct {
	Arch     string `json:"arch,omitempty"`
	Cores    uint64 `json:"cpu-cores,omitempty"`
	Mem      uint64 `json:"mem,omitempty"`
	RootDisk uint64 `json:"root-disk,omitempty"`
	Zone     string `json:"availability-zone,omitempty"`
}

// Address is one of a machine's.
type Address struct {
	Value string `json:"value"`
	Type  string `json:"type"`
	Scope string `json:"scope"`
}

// RelationDelta is the entity of kind "relation".
type RelationDelta struct {
	ModelUUID string          `json:"model-uuid"`
	ID        int             `json:"id"`
	Key       string          `json:"key"`
	Endpoints []DeltaEndpoint `json:"endpoints"`
}

// DeltaEndpoint is one side of a relation.
type DeltaEndpoint struct {
	Application string        `json:"application-name"`
	Relation    CharmRelation `json:"relation"`
}

// ActionDelta is the entity of kind "action". It has no results.
type ActionDelta struct {
	ModelUUID string    `json:"model-uuid"`
	ID        string    `json:"id"`
	Receiver  string    `json:"receiver"`
	Name      string    `json:"name"`
	Status    string    `json:"status"`
	Message   string    `json:"message"`
	Enqueued  time.Time `json:"enqueued"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
}

// CharmDelta is the entity of kind "charm". Config has the defaults.
type CharmDelta struct {
	ModelUUID    string         `json:"model-uuid"`
	CharmURL     string         `json:"charm-url"`
	CharmVersion string         `json:"charm-version"`
	Life         string         `json:"life"`
	Config       map[string]any `json:"config"`
}

// AnnotationDelta is the entity of kind "annotation".
type AnnotationDelta struct {
	ModelUUID   string            `json:"model-uuid"`
	Tag         string            `json:"tag"`
	Annotations map[string]string `json:"annotations"`
}
