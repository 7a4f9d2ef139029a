package params

import "github.com/reeve-project/reeve/internal/constraints"

// Placement says where a unit goes. Machine 3 is {"#", "3"}. A directive for the
// cloud, such as zone=a, has the scope ModelScope, or the model's UUID.
type Placement struct {
	Scope     string `json:"scope"`
	Directive string `json:"directive"`
}

// The scopes of a placement on an existing machine, and on a new one.
const (
	MachineScope = "#"
	ModelScope   = "model-uuid"
)

// CharmUpload answers an upload of a charm, and is the body of any route's refusal.
type CharmUpload struct {
	CharmURL  string `json:"charm-url,omitempty"`
	Error     string `json:"error,omitempty"`
	ErrorCode string `json:"error-code,omitempty"`
}

// DeployArgs asks for new applications.
type DeployArgs struct {
	Applications []DeployApplication `json:"applications"`
}

// DeployApplication is one application to deploy, from a charm that the model has.
type DeployApplication struct {
	// Application defaults to the charm's name.
	Application string       `json:"application"`
	CharmURL    string       `json:"charm-url"`
	CharmOrigin *CharmOrigin `json:"charm-origin,omitempty"`
	// Channel counts only if the origin has none.
	Channel  string `json:"channel"`
	NumUnits int    `json:"num-units"`
	// ConfigYAML is {application: {key: value}}. Config overrides it.
	ConfigYAML string            `json:"config-yaml"`
	Config     map[string]string `json:"config,omitempty"`
	Placement  []Placement       `json:"placement,omitempty"`
	// Force allows a base that the charm does not list.
	Force       bool              `json:"Force"`
	Constraints constraints.Value `json:"constraints,omitempty"`
	// EndpointBindings gives spaces by endpoint, and "" stands for all the others.
	EndpointBindings map[string]string           `json:"endpoint-bindings,omitempty"`
	Storage          map[string]StorageDirective `json:"storage,omitempty"`
	// Resources gives the ids of pending uploads, by name.
	Resources map[string]string `json:"resources,omitempty"`

	// The rest are read only to be refused.
	Devices       map[string]any `json:"devices,omitempty"`
	AttachStorage []string       `json:"attach-storage,omitempty"`
}

// AddUnitsArgs asks for more units.
type AddUnitsArgs struct {
	Application   string      `json:"application"`
	NumUnits      int         `json:"num-units"`
	Placement     []Placement `json:"placement"`
	AttachStorage []string    `json:"attach-storage,omitempty"`
}

// AddUnitsResult names the new units.
type AddUnitsResult struct {
	Units []string `json:"units"`
}

// AddRelationArgs names two endpoints, each "app" or "app:endpoint".
type AddRelationArgs struct {
	Endpoints []string `json:"endpoints"`
	ViaCIDRs  []string `json:"via-cidrs,omitempty"`
}

// AddRelationResult gives the endpoints that were chosen, by application.
type AddRelationResult struct {
	Endpoints map[string]CharmRelation `json:"endpoints"`
}

// CharmRelation is an endpoint as its charm declares it.
type CharmRelation struct {
	Name      string `json:"name"`
	Role      string `json:"role"`
	Interface string `json:"interface"`
	Optional  bool   `json:"optional"`
	Limit     int    `json:"limit"`
	Scope     string `json:"scope"`
}

// GetApplicationArgs asks for an application's configuration.
type GetApplicationArgs struct {
	Application string `json:"application"`
}

// ApplicationConfig is an application's configuration.
type ApplicationConfig struct {
	Application       string            `json:"application"`
	Charm             string            `json:"charm"`
	Config            map[string]Option `json:"config"`
	ApplicationConfig map[string]Option `json:"application-config"`
	Constraints       constraints.Value `json:"constraints"`
	Base              Base              `json:"base"`
	Channel           string            `json:"channel"`
}

// Option is one setting. Source is "default", "user" or "unset".
type Option struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Source      string `json:"source"`
	Default     any    `json:"default,omitempty"`
	Value       any    `json:"value,omitempty"`
}

// SetConfigsArgs changes the configuration of applications.
type SetConfigsArgs struct {
	Args []SetConfig `json:"Args"`
}

// SetConfig changes one application's; the fields are as in a deployment.
type SetConfig struct {
	Application string            `json:"application"`
	Config      map[string]string `json:"config"`
	ConfigYAML  string            `json:"config-yaml"`
}

// UnsetConfigsArgs restores the defaults of applications.
type UnsetConfigsArgs struct {
	Args []UnsetConfig `json:"Args"`
}

// UnsetConfig restores some of one application's defaults.
type UnsetConfig struct {
	Application string   `json:"application"`
	Options     []string `json:"options"`
}

// ResolveArgs moves units past a failed hook. Without Retry it is skipped.
type ResolveArgs struct {
	Tags  Entities `json:"tags"`
	All   bool     `json:"all,omitempty"`
	Retry bool     `json:"retry,omitempty"`
}
