package params

import "github.com/reeve-project/reeve/internal/charm"

// Reeve's own calls about a model's charm store.
var (
	DeployFromStore = Method[StoreDeployArgs, StoreDeployed]{"ReeveModel", 1, "DeployFromStore"}
	FetchBundle     = Method[StoreRef, StoreBundle]{"ReeveModel", 1, "FetchBundle"}
)

// StoreRef asks for a revision of a charm or a bundle, or else for what a channel holds.
type StoreRef struct {
	Name     string `json:"name"`
	Channel  string `json:"channel,omitempty"`
	Revision *int   `json:"revision,omitempty"`
	Base     Base   `json:"base,omitzero"`
	// Resources gives the revisions of those that are not to be the channel's.
	Resources map[string]int `json:"resources,omitempty"`
}

// StoreDeployArgs is a deployment whose charm and base come from Store. Unless
// UnitsGiven is set, a subordinate disregards NumUnits.
type StoreDeployArgs struct {
	DeployApplication
	Store      StoreRef `json:"store"`
	UnitsGiven bool     `json:"units-given,omitempty"`
	DryRun     bool     `json:"dry-run,omitempty"`
	// Files names the resources that the client has, and has not uploaded.
	Files []string `json:"files,omitempty"`
	// Local, for a dry run, describes in place of Store a charm that has not been uploaded.
	Local *charm.Meta `json:"local,omitempty"`
}

// StoreDeployed says what was chosen.
type StoreDeployed struct {
	Application string `json:"application"`
	CharmURL    string `json:"charm-url"`
	Revision    int    `json:"revision"`
	Channel     string `json:"channel"`
	Base        Base   `json:"base"`
	Subordinate bool   `json:"subordinate,omitempty"`
}

// StoreBundle is a bundle's zip archive. That is empty if the name is a charm's.
type StoreBundle struct {
	Archive  []byte `json:"archive,omitempty"`
	Revision int    `json:"revision"`
	Channel  string `json:"channel"`
}
