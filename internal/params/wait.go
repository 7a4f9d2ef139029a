package params

// WaitArgs waits for a model, or some of its applications, to settle. The call
// returns when they have, when something has failed, or when the activity is
// no longer the one with the digest Seen.
type WaitArgs struct {
	Applications []string `json:"applications,omitempty"`
	// Status, if set, is the workload status that every unit must also have.
	Status string `json:"status,omitempty"`
	Seen   string `json:"seen,omitempty"`
}

// AwaitRemovalArgs waits for a dying model to go, or with no ModelTag for all
// dying models. It returns as Wait does, except that a failure is only news.
type AwaitRemovalArgs struct {
	ModelTag string `json:"model-tag,omitempty"`
	Seen     string `json:"seen,omitempty"`
}

// Activity says what a wait is still waiting for.
type Activity struct {
	Done bool `json:"done"`
	// Busy lists the first few things, failures first.
	Busy []Busy `json:"busy,omitempty"`
	// Total counts them all.
	Total  int    `json:"total"`
	Digest string `json:"digest"`
}

// Busy is one entity that is not at rest.
type Busy struct {
	// Entity reads as "unit db/0" or "machine 3".
	Entity string `json:"entity"`
	Reason string `json:"reason"`
	// Failed means that it will not clear without the operator.
	Failed bool `json:"failed,omitempty"`
	// Remedy says which command clears it, if any does.
	Remedy string `json:"remedy,omitempty"`
}

// WhyArgs names an application, a unit, a machine, or a relation by its two
// endpoints. With none it names the model.
type WhyArgs struct {
	Names []string `json:"names,omitempty"`
}

// Why is what one entity is waiting for, down to the root causes.
type Why struct {
	Entity string `json:"entity" yaml:"entity"`
	// Reason is empty if the entity is at rest.
	Reason string `json:"reason,omitempty" yaml:"reason,omitempty"`
	// Remedy, if it needs the operator, says which command clears it.
	Remedy string `json:"remedy,omitempty" yaml:"remedy,omitempty"`
	// Causes lists the first few, blocked ones first, and More counts the rest.
	Causes []Why `json:"causes,omitempty" yaml:"causes,omitempty"`
	More   int   `json:"more,omitempty" yaml:"more,omitempty"`
}
