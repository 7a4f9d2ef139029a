package params

import (
	"encoding/json"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
)

// Juju's calls about charms, on a user's connection to a model.
var (
	ResolveCharms        = Method[ResolveCharmsArgs, ResolvedCharms]{"Charms", 7, "ResolveCharms"}
	AddCharm             = Method[AddCharmArgs, AddedCharm]{"Charms", 7, "AddCharm"}
	GetCharmInfo         = Method[CharmURL, CharmInfo]{"Charms", 7, "CharmInfo"}
	ListCharms           = Method[ListCharmsArgs, CharmURLs]{"Charms", 7, "List"}
	ListCharmResources   = Method[CharmsWithOrigins, Results[[]CharmResourceResult]]{"Charms", 7, "ListCharmResources"}
	GetDownloadInfos     = Method[CharmsWithOrigins, Results[CharmOriginResult]]{"Charms", 7, "GetDownloadInfos"}
	DeployFromRepository = Method[RepositoryDeployArgs, RepositoryDeployResults]{"Application", 20, "DeployFromRepository"}
)

// The sources of a CharmOrigin.
const (
	LocalSource = "local"
	StoreSource = "charm-hub"
)

// CharmOrigin says where a charm came from, and for which base.
type CharmOrigin struct {
	Source string `json:"source"`
	// Type is "charm" or "bundle".
	Type         string `json:"type"`
	ID           string `json:"id"`
	Hash         string `json:"hash,omitempty"`
	Revision     *int   `json:"revision,omitempty"`
	Track        string `json:"track,omitempty"`
	Risk         string `json:"risk,omitempty"`
	Branch       string `json:"branch,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	Base         Base   `json:"base,omitzero"`
}

// ResolveCharmsArgs asks which revisions some names and channels stand for.
type ResolveCharmsArgs struct {
	Resolve []CharmReference `json:"resolve"`
}

// CharmReference is a name or a URL, with what is wanted of it.
type CharmReference struct {
	Reference string      `json:"reference"`
	Origin    CharmOrigin `json:"charm-origin"`
}

// ResolvedCharms answers in request order.
type ResolvedCharms struct {
	Results []ResolvedCharm `json:"Results"`
}

// ResolvedCharm is a revision. The base that was chosen comes first among its bases.
type ResolvedCharm struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
	Bases  []Base      `json:"supported-bases"`
	Error  *Error      `json:"error,omitempty"`
}

// MarshalJSON gives the bases as series too, which is how version 6 has them.
func (r ResolvedCharm) MarshalJSON() ([]byte, error) {
	type plain ResolvedCharm
	series := []string{}
	for _, base := range r.Bases {
		if name, ok := charm.Base(base).Series(); ok {
			series = append(series, name)
		}
	}
	return json.Marshal(struct {
		plain
		Series []string `json:"supported-series"`
	}{plain(r), series})
}

// AddCharmArgs has a model take a store's charm, without deploying it.
type AddCharmArgs struct {
	URL    string      `json:"url"`
	Origin CharmOrigin `json:"charm-origin"`
}

// AddedCharm gives the origin in full.
type AddedCharm struct {
	Origin CharmOrigin `json:"charm-origin"`
}

// CharmURL names a charm that a model has.
type CharmURL struct {
	URL string `json:"url"`
}

// ListCharmsArgs asks for a model's charms: those with some names, or all.
type ListCharmsArgs struct {
	Names []string `json:"names"`
}

// CharmURLs lists charms.
type CharmURLs struct {
	URLs []string `json:"charm-urls"`
}

// CharmsWithOrigins names charms or bundles in a store.
type CharmsWithOrigins struct {
	Entities []struct {
		URL    string      `json:"charm-url"`
		Origin CharmOrigin `json:"charm-origin"`
	} `json:"entities"`
}

// CharmResourceResult is one of a store's resources, or why they cannot be listed.
type CharmResourceResult struct {
	CharmResource
	Error *Error `json:"error,omitempty"`
}

// CharmInfo describes a charm that a model has.
type CharmInfo struct {
	URL      string                 `json:"url"`
	Revision int                    `json:"revision"`
	Config   map[string]CharmOption `json:"config"`
	Meta     CharmMeta              `json:"meta"`
}

// CharmOption is an option as its charm declares it.
type CharmOption struct {
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	Default     any    `json:"default,omitempty"`
}

// CharmMeta is part of a charm's metadata.yaml. Description is always empty.
type CharmMeta struct {
	Name        string                       `json:"name"`
	Summary     string                       `json:"summary"`
	Description string                       `json:"description"`
	Subordinate bool                         `json:"subordinate"`
	Provides    map[string]CharmRelation     `json:"provides"`
	Requires    map[string]CharmRelation     `json:"requires"`
	Peers       map[string]CharmRelation     `json:"peers"`
	Resources   map[string]CharmResourceMeta `json:"resources"`
}

// CharmResourceMeta is a resource as its charm declares it.
type CharmResourceMeta struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Path        string `json:"path"`
	Description string `json:"description"`
}

// RepositoryDeployArgs asks for new applications from a store.
type RepositoryDeployArgs struct {
	Args []RepositoryDeploy `json:"Args"`
}

// RepositoryDeploy is a DeployApplication and a StoreRef, as Juju spells them together.
type RepositoryDeploy struct {
	CharmName        string                      `json:"CharmName"`
	Application      string                      `json:"ApplicationName"`
	Channel          string                      `json:"channel,omitempty"`
	Revision         *int                        `json:"revision,omitempty"`
	Base             Base                        `json:"base,omitzero"`
	NumUnits         *int                        `json:"num-units,omitempty"`
	ConfigYAML       string                      `json:"ConfigYAML"`
	Constraints      constraints.Value           `json:"Cons"`
	Placement        []Placement                 `json:"Placement"`
	EndpointBindings map[string]string           `json:"endpoint-bindings,omitempty"`
	Storage          map[string]StorageDirective `json:"Storage"`
	// Resources gives, by name, a revision or a file that the client will upload.
	Resources     map[string]string `json:"resources,omitempty"`
	Trust         bool              `json:"Trust"`
	Force         bool              `json:"force,omitempty"`
	DryRun        bool              `json:"DryRun"`
	Devices       map[string]any    `json:"Devices"`
	AttachStorage []string          `json:"AttachStorage"`
}

// RepositoryDeployResults answers in request order.
type RepositoryDeployResults struct {
	Results []RepositoryDeployResult `json:"Results"`
}

// RepositoryDeployResult says what was chosen, and what the client has yet to upload.
type RepositoryDeployResult struct {
	Errors []*Error `json:"Errors"`
	Info   struct {
		Name         string `json:"name"`
		Revision     int    `json:"revision"`
		Channel      string `json:"channel"`
		Architecture string `json:"architecture"`
		Base         Base   `json:"base,omitzero"`
	} `json:"Info"`
	Uploads []PendingUpload `json:"PendingResourceUploads"`
}

// PendingUpload is a resource for the client to attach.
type PendingUpload struct {
	Name     string `json:"Name"`
	Filename string `json:"Filename"`
	Type     string `json:"Type"`
}
