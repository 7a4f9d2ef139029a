package params

import "github.com/reeve-project/reeve/internal/charm"

// The calls on bundles. Those of the Bundle facade are Juju's.
var (
	DeployBundle     = Method[DeployBundleArgs, BundleDeployed]{"ReeveModel", 1, "DeployBundle"}
	DiffBundle       = Method[DiffBundleArgs, BundleDiff]{"ReeveModel", 1, "DiffBundle"}
	ExportBundle     = Method[ExportBundleArgs, ExportedBundle]{"Bundle", 6, "ExportBundle"}
	GetBundleChanges = Method[BundleChangesArgs, BundleChanges]{"Bundle", 6, "GetChangesMapArgs"}
)

// Bundle is one with all that it names on the client's disk. To the controller a
// path is only a key of these maps.
type Bundle struct {
	// Files is the bundle and then its overlays.
	Files    []BundleFile           `json:"files"`
	Included map[string][]byte      `json:"included,omitempty"`
	Charms   map[string]BundleCharm `json:"charms,omitempty"`
	// Resources gives the SHA-384 of each file.
	Resources   map[string]string `json:"resources,omitempty"`
	MapMachines string            `json:"map-machines,omitempty"`
}

// BundleFile is a bundle or an overlay, as it was saved.
type BundleFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// BundleCharm describes an archive. Only a dry run believes its Meta.
type BundleCharm struct {
	SHA256 string      `json:"sha256"`
	Meta   *charm.Meta `json:"meta,omitempty"`
}

// DeployBundleArgs asks for all that a model lacks of a bundle, as one change.
type DeployBundleArgs struct {
	Bundle
	// Uploaded is what a dry run asked for, with the pending ids of the resources.
	Uploaded []BundleUpload `json:"uploaded,omitempty"`
	Trust    bool           `json:"trust,omitempty"`
	Force    bool           `json:"force,omitempty"`
	DryRun   bool           `json:"dry-run,omitempty"`
	// Prelude marks a dry run that the deployment is to follow, so it is excused nothing.
	Prelude bool `json:"prelude,omitempty"`
}

// BundleUpload is a charm or, if Resource is set, a resource of an application.
type BundleUpload struct {
	Path        string `json:"path"`
	Application string `json:"application,omitempty"`
	Resource    string `json:"resource,omitempty"`
	PendingID   string `json:"pending-id,omitempty"`
}

// BundleFault is something wrong with a bundle, or a warning.
type BundleFault struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

// BundleDeployed lists what was done, or would be. With any fault, nothing was.
type BundleDeployed struct {
	Changes  []string      `json:"changes,omitempty"`
	Faults   []BundleFault `json:"faults,omitempty"`
	Warnings []BundleFault `json:"warnings,omitempty"`
	// Uploads are what a dry run found that the model lacks.
	Uploads []BundleUpload `json:"uploads,omitempty"`
}

// DiffBundleArgs asks how a bundle and a model differ.
type DiffBundleArgs struct {
	Bundle
	Annotations bool `json:"annotations,omitempty"`
}

// BundleDiff is the differences, as YAML.
type BundleDiff struct {
	Diff   string        `json:"diff"`
	Faults []BundleFault `json:"faults,omitempty"`
}

// ExportBundleArgs asks for a model as a bundle. IncludeSeries is read only to be refused.
type ExportBundleArgs struct {
	IncludeCharmDefaults bool `json:"include-charm-defaults,omitempty"`
	IncludeSeries        bool `json:"include-series,omitempty"`
}

// ExportedBundle is YAML.
type ExportedBundle struct {
	Result string `json:"result"`
}

// BundleChangesArgs holds a bundle and its overlays, as several documents.
type BundleChangesArgs struct {
	YAML string `json:"yaml"`
}

// BundleChanges is a plan for an empty model, which the client is to carry out.
type BundleChanges struct {
	Changes []BundleChange `json:"changes,omitempty"`
	Errors  []string       `json:"errors,omitempty"`
}

// BundleChange is one call. In its arguments, "$ID" stands for an earlier one's result.
type BundleChange struct {
	ID       string         `json:"id"`
	Method   string         `json:"method"`
	Args     map[string]any `json:"args"`
	Requires []string       `json:"requires"`
}
