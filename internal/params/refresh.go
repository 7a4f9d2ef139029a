package params

// The calls about refreshes and resources, on a user's connection to a model.
var (
	SetCharm            = Method[SetCharmArgs, None]{"Application", 20, "SetCharm"}
	GetCharmOrigin      = Method[GetApplicationArgs, CharmOriginResult]{"Application", 20, "GetCharmURLOrigin"}
	AddPendingResources = Method[PendingResourcesArgs, PendingResources]{"Resources", 3, "AddPendingResources"}
	ListResources       = Method[Entities, Results[ApplicationResources]]{"Resources", 3, "ListResources"}

	// Refresh is SetCharm that can roll, and that says what it dropped.
	Refresh       = Method[RefreshArgs, Refreshed]{"ReeveModel", 1, "Refresh"}
	ResumeRefresh = Method[RolloutArgs, Refreshed]{"ReeveModel", 1, "ResumeRefresh"}
	RollBack      = Method[RolloutArgs, Refreshed]{"ReeveModel", 1, "RollBack"}
)

// An agent's calls about resources.
var (
	FindResource = Method[UnitResourceArgs, UnitResource]{"Agent", 1, "FindResource"}
	// ReadResource says "not found" if the resource has been replaced since it was found.
	ReadResource = Method[UnitResourceArgs, Chunk]{"Agent", 1, "ReadResource"}
)

// SetCharmArgs gives an application a charm that the model has.
type SetCharmArgs struct {
	Application string       `json:"application"`
	CharmURL    string       `json:"charm-url"`
	CharmOrigin *CharmOrigin `json:"charm-origin,omitempty"`
	// These three are as in a deployment.
	Channel    string            `json:"channel"`
	Config     map[string]string `json:"config-settings,omitempty"`
	ConfigYAML string            `json:"config-settings-yaml,omitempty"`
	// Force and ForceBase both allow a base that the charm does not list.
	Force      bool `json:"force"`
	ForceBase  bool `json:"force-base"`
	ForceUnits bool `json:"force-units"`
	// Resources gives the ids of pending uploads, by name.
	Resources map[string]string             `json:"resource-ids,omitempty"`
	Storage   map[string]StorageConstraints `json:"storage-constraints,omitempty"`
	// EndpointBindings is read only to be refused.
	EndpointBindings map[string]string `json:"endpoint-bindings,omitempty"`
}

// StorageConstraints is a StorageDirective as SetCharm and the Storage facade spell it.
type StorageConstraints struct {
	Pool  string `json:"pool,omitempty"`
	Count uint64 `json:"count,omitempty"`
	Size  uint64 `json:"size,omitempty"`
}

// RefreshArgs asks for a refresh, which is a rolling one if it has a batch size.
type RefreshArgs struct {
	SetCharmArgs
	BatchSize int `json:"batch-size,omitempty"`
	// Store takes the place of CharmURL. What it leaves out is as the application has it.
	Store *StoreRef `json:"store,omitempty"`
}

// RolloutArgs names an application's rollout. In resuming, it may give a new batch size.
type RolloutArgs struct {
	Application string `json:"application"`
	BatchSize   int    `json:"batch-size,omitempty"`
}

// Refreshed gives the charm that an application's units are bound for.
type Refreshed struct {
	CharmURL string `json:"charm-url"`
	// Dropped names the options whose values that charm has no place for.
	Dropped []string `json:"dropped,omitempty"`
	Channel string   `json:"channel,omitempty"`
	// UpToDate means that the charm and its resources are as they were.
	UpToDate bool `json:"up-to-date,omitempty"`
}

// CharmOriginResult says which charm an application has, or where to download one.
type CharmOriginResult struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}
