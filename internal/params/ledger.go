package params

import "github.com/reeve-project/reeve/internal/harvest"

// PlanRemovalArgs names what a removal in one model would be asked to remove.
type PlanRemovalArgs struct {
	// Tags are those of units, applications or machines.
	Tags     []string             `json:"tags,omitempty"`
	Relation *DestroyRelationArgs `json:"relation,omitempty"`
	Force    bool                 `json:"force,omitempty"`
	Keep     bool                 `json:"keep,omitempty"`
}

// PlanDestructionArgs names a model or, with no ModelTag, the controller.
type PlanDestructionArgs struct {
	ModelTag string `json:"model-tag,omitempty"`
	// DestroyModels is as in DestroyControllerArgs.
	DestroyModels bool `json:"destroy-models,omitempty"`
}

// Plan is all that a removal would bring about, if nothing intervened.
type Plan struct {
	Items []PlanItem `json:"items"`
	// Unchecked, if not empty, is why the cloud could not be asked. The plan
	// then rests on the ledger alone.
	Unchecked string `json:"unchecked,omitempty"`
}

// PlanItem is the fate of one thing.
type PlanItem struct {
	// Kind is "model", "application", "relation", "unit", "storage", "machine", "instance",
	// "container" or "address".
	Kind string `json:"kind" yaml:"kind"`
	ID   string `json:"id" yaml:"id"`
	// Model is in the form "admin/shop".
	Model   string `json:"model" yaml:"model"`
	Machine string `json:"machine,omitempty" yaml:"machine,omitempty"`
	// Fate is "remove" for a record, and "destroy", "keep" or "leave" for an instance.
	Fate   string `json:"fate" yaml:"fate"`
	Reason string `json:"reason" yaml:"reason"`
}

// CloudResourcesArgs asks for the resources of one model, which may have gone,
// or with no ModelTag for all.
type CloudResourcesArgs struct {
	ModelTag string `json:"model-tag,omitempty"`
}

// CloudResources is the ledger held against the live cloud.
type CloudResources struct {
	Resources []CloudResource `json:"resources"`
	// Unchecked is as in Plan.
	Unchecked string `json:"unchecked,omitempty"`
}

// CloudResource is one thing in the cloud.
type CloudResource struct {
	// ID is empty while it is starting.
	ID   string `json:"id" yaml:"id"`
	Kind string `json:"kind" yaml:"kind"`
	// State is "starting", "in-use", "kept", "unknown" or "missing".
	State string `json:"state" yaml:"state"`
	// Model is in the form "admin/shop".
	Model   string `json:"model" yaml:"model"`
	Machine string `json:"machine" yaml:"machine"`
	// Doomed is set on an unknown resource that Reeve is still trying to destroy.
	Doomed bool `json:"doomed,omitempty" yaml:"doomed,omitempty"`
	// Note says why it is kept or left, and any trouble with it.
	Note string `json:"note,omitempty" yaml:"note,omitempty"`
}

// RemoveCloudResourceArgs destroys one kept or unknown resource. The call
// returns when it has gone, or says why it has not.
type RemoveCloudResourceArgs struct {
	ID string `json:"id"`
	// DryRun asks only for the plan.
	DryRun bool `json:"dry-run,omitempty"`
}

// Ledger is what kill-controller needs to decide fates as the controller would.
type Ledger struct {
	// Modes gives the harvest mode of each model whose entries are listed, by
	// UUID. It is empty for a model that has gone. A model whose state is down
	// is left out.
	Modes   map[string]harvest.Mode `json:"modes"`
	Entries []LedgerEntry           `json:"entries"`
}

// LedgerEntry is one resource. One with no ID is known by its token alone.
type LedgerEntry struct {
	Model     string        `json:"model"`
	Token     string        `json:"token"`
	ID        string        `json:"id,omitempty"`
	State     harvest.State `json:"state"`
	KeepAsked bool          `json:"keep-asked,omitempty"`
	Released  bool          `json:"released,omitempty"`
}
