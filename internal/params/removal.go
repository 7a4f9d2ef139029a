package params

import "time"

// Force is how every removal call asks not to be held up.
type Force struct {
	Force bool `json:"force,omitempty"`
	// MaxWait is how long a forced removal lets hooks run; a minute if absent.
	MaxWait *time.Duration `json:"max-wait,omitempty"`
}

// DestroyUnitsArgs removes units.
type DestroyUnitsArgs struct {
	Units []DestroyUnitArgs `json:"units"`
}

// DestroyUnitArgs removes one unit.
type DestroyUnitArgs struct {
	UnitTag string `json:"unit-tag"`
	DryRun  bool   `json:"dry-run,omitempty"`
	Force
}

// DestroyApplicationsArgs removes applications.
type DestroyApplicationsArgs struct {
	Applications []DestroyApplicationArgs `json:"applications"`
}

// DestroyApplicationArgs removes one application.
type DestroyApplicationArgs struct {
	ApplicationTag string `json:"application-tag"`
	DryRun         bool   `json:"dry-run,omitempty"`
	Force
}

// DestroyRelationArgs removes a relation, named by its endpoints or, if there
// are none, by its id.
type DestroyRelationArgs struct {
	Endpoints  []string `json:"endpoints,omitempty"`
	RelationID int      `json:"relation-id"`
	Force
}

// DestroyMachinesArgs removes machines.
type DestroyMachinesArgs struct {
	MachineTags []string `json:"machine-tags"`
	Keep        bool     `json:"keep,omitempty"`
	DryRun      bool     `json:"dry-run,omitempty"`
	Force
}

// Destroyed lists what goes with an application or a machine.
type Destroyed struct {
	MachineID           string                  `json:"machine-id,omitempty"`
	DestroyedUnits      []Entity                `json:"destroyed-units,omitempty"`
	DestroyedContainers []InfoResult[Destroyed] `json:"destroyed-containers,omitempty"`
}

// DestroyModelsArgs removes models.
type DestroyModelsArgs struct {
	Models []DestroyModelArgs `json:"models"`
}

// DestroyModelArgs removes one model.
type DestroyModelArgs struct {
	ModelTag string `json:"model-tag"`
	// Timeout, with Force, also bounds the wait for hooks.
	Timeout *time.Duration `json:"timeout,omitempty"`
	Force
}

// DestroyControllerArgs empties a controller, so that its client can destroy
// the controller's own instance.
type DestroyControllerArgs struct {
	DestroyModels bool `json:"destroy-models"`
	// ModelTimeout is each model's Timeout.
	ModelTimeout *time.Duration `json:"model-timeout,omitempty"`
	Force
}
