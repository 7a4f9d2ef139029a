package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/constraints"
)

// The calls that describe things one by one. GetModelInfo is made on a connection
// to the controller.
var (
	GetUnitsInfo        = Method[Entities, Results[Result[UnitInfo]]]{"Application", 20, "UnitsInfo"}
	GetApplicationsInfo = Method[Entities, Results[Result[ApplicationInfo]]]{"Application", 20, "ApplicationsInfo"}
	GetModelInfo        = Method[Entities, Results[Result[ModelInfo]]]{"ModelManager", 10, "ModelInfo"}
	GetStatusHistory    = Method[HistoryArgs, Results[HistoryResult]]{"Client", 8, "StatusHistory"}
)

// UnitInfo describes a unit, with what it can see in its relations.
type UnitInfo struct {
	Tag             string         `json:"tag"`
	WorkloadVersion string         `json:"workload-version"`
	Machine         string         `json:"machine,omitempty"`
	OpenedPorts     []string       `json:"opened-ports"`
	PublicAddress   string         `json:"public-address,omitempty"`
	Charm           string         `json:"charm"`
	Leader          bool           `json:"leader,omitempty"`
	Life            string         `json:"life,omitempty"`
	Relations       []RelationData `json:"relation-data,omitempty"`
}

// RelationData is one relation as a unit sees it.
type RelationData struct {
	ID              int    `json:"relation-id"`
	Endpoint        string `json:"endpoint"`
	RelatedEndpoint string `json:"related-endpoint"`
	CrossModel      bool   `json:"cross-model"`
	// Application is the related application's bag.
	Application map[string]any `json:"ApplicationData"`
	// Units holds the related units' bags, and the unit's own.
	Units map[string]UnitData `json:"unit-relation-data"`
}

// UnitData is one unit's bag.
type UnitData struct {
	InScope bool           `json:"InScope"`
	Data    map[string]any `json:"UnitData"`
}

// ApplicationInfo describes an application.
type ApplicationInfo struct {
	Tag string `json:"tag"`
	// Charm is a name, and not a URL.
	Charm            string              `json:"charm,omitempty"`
	Channel          string              `json:"channel,omitempty"`
	Base             Base                `json:"base"`
	Constraints      constraints.Value   `json:"constraints,omitempty"`
	Principal        bool                `json:"principal"`
	Exposed          bool                `json:"exposed"`
	ExposedEndpoints map[string]Exposure `json:"exposed-endpoints,omitempty"`
	Remote           bool                `json:"remote"`
	Life             string              `json:"life"`
	EndpointBindings map[string]string   `json:"endpoint-bindings,omitempty"`
}

// The kinds of status that have a history.
const (
	WorkloadHistory     = "workload"
	UnitAgentHistory    = "juju-unit"
	InstanceHistory     = "machine"
	MachineAgentHistory = "juju-machine"
	ApplicationHistory  = "application"
	// UnitHistory asks for both of a unit's kinds.
	UnitHistory = "unit"
)

// MaxHistory is the most statuses that one request gets.
const MaxHistory = 10_000

// HistoryArgs asks for the past statuses of some entities.
type HistoryArgs struct {
	Requests []HistoryRequest `json:"requests"`
}

// HistoryRequest asks for one entity's.
type HistoryRequest struct {
	Kind   string        `json:"historyKind"`
	Tag    string        `json:"tag"`
	Filter HistoryFilter `json:"filter"`
}

// HistoryFilter keeps the last Size statuses, those since Date, or those of the
// last Delta. Exclude lists messages to leave out.
type HistoryFilter struct {
	Size    int           `json:"size"`
	Date    time.Time     `json:"date,omitzero"`
	Delta   time.Duration `json:"delta,omitempty"`
	Exclude []string      `json:"exclude"`
}

// HistoryResult answers one request.
type HistoryResult struct {
	History History `json:"history"`
	Error   *Error  `json:"error,omitempty"`
}

// History lists statuses, oldest first.
type History struct {
	Statuses []DetailedStatus `json:"statuses"`
}
