// Package params defines the API's calls and the shapes of their arguments
// and results. Client calls follow Juju 3.6; the Reeve and Agent facades are
// Reeve's own.
package params

// Method names a call that takes P and returns R. Both ends of a connection
// use the same value, so they cannot disagree on the types.
type Method[P, R any] struct {
	Facade  string
	Version int
	Name    string
}

// None is the argument or result of a call that has none.
type None struct{}

// Calls on any connection.
var (
	Login = Method[LoginRequest, LoginResult]{"Admin", 3, "Login"}
	Ping  = Method[None, None]{"Pinger", 1, "Ping"}
)

// Calls on a connection to the controller.
var (
	CreateModel        = Method[CreateModelArgs, ModelInfo]{"ModelManager", 10, "CreateModel"}
	ListModelSummaries = Method[ModelSummariesArgs, Results[Result[ModelSummary]]]{"ModelManager", 10, "ListModelSummaries"}
	DestroyModels      = Method[DestroyModelsArgs, ErrorResults]{"ModelManager", 10, "DestroyModels"}
	DestroyController  = Method[DestroyControllerArgs, None]{"Controller", 12, "DestroyController"}

	AwaitRemoval     = Method[AwaitRemovalArgs, Activity]{"ReeveController", 1, "AwaitRemoval"}
	ControllerReport = Method[None, EngineReport]{"ReeveController", 1, "EngineReport"}

	PlanDestruction     = Method[PlanDestructionArgs, Plan]{"ReeveController", 1, "PlanDestruction"}
	ListCloudResources  = Method[CloudResourcesArgs, CloudResources]{"ReeveController", 1, "CloudResources"}
	RemoveCloudResource = Method[RemoveCloudResourceArgs, Plan]{"ReeveController", 1, "RemoveCloudResource"}
	// GetLedger makes no call to the cloud, and waits for no model.
	GetLedger = Method[None, Ledger]{"ReeveController", 1, "Ledger"}
)

// Calls on a user's connection to a model.
var (
	Deploy             = Method[DeployArgs, ErrorResults]{"Application", 20, "Deploy"}
	AddUnits           = Method[AddUnitsArgs, AddUnitsResult]{"Application", 20, "AddUnits"}
	AddRelation        = Method[AddRelationArgs, AddRelationResult]{"Application", 20, "AddRelation"}
	GetApplication     = Method[GetApplicationArgs, ApplicationConfig]{"Application", 20, "Get"}
	SetConfigs         = Method[SetConfigsArgs, ErrorResults]{"Application", 20, "SetConfigs"}
	UnsetConfigs       = Method[UnsetConfigsArgs, ErrorResults]{"Application", 20, "UnsetApplicationsConfig"}
	ResolveUnitErrors  = Method[ResolveArgs, ErrorResults]{"Application", 20, "ResolveUnitErrors"}
	DestroyUnit        = Method[DestroyUnitsArgs, Results[InfoResult[None]]]{"Application", 20, "DestroyUnit"}
	DestroyApplication = Method[DestroyApplicationsArgs, Results[InfoResult[Destroyed]]]{"Application", 20, "DestroyApplication"}
	DestroyRelation    = Method[DestroyRelationArgs, None]{"Application", 20, "DestroyRelation"}
	AddMachines        = Method[AddMachinesArgs, AddMachinesResults]{"MachineManager", 10, "AddMachines"}
	DestroyMachines    = Method[DestroyMachinesArgs, Results[InfoResult[Destroyed]]]{"MachineManager", 10, "DestroyMachineWithParams"}
	RetryProvisioning  = Method[RetryProvisioningArgs, ErrorResults]{"MachineManager", 10, "RetryProvisioning"}
	GetStatus          = Method[StatusArgs, FullStatus]{"Client", 8, "FullStatus"}
	ModelGet           = Method[None, ModelConfig]{"ModelConfig", 3, "ModelGet"}
	ModelSet           = Method[ModelSetArgs, None]{"ModelConfig", 3, "ModelSet"}
	ModelUnset         = Method[ModelUnsetArgs, None]{"ModelConfig", 3, "ModelUnset"}

	Wait          = Method[WaitArgs, Activity]{"ReeveModel", 1, "Wait"}
	MachineReport = Method[Entity, EngineReport]{"ReeveModel", 1, "EngineReport"}
	PlanRemoval   = Method[PlanRemovalArgs, Plan]{"ReeveModel", 1, "PlanRemoval"}
	AskWhy        = Method[WhyArgs, Why]{"ReeveModel", 1, "Why"}
	AwaitMarks    = Method[None, None]{"ReeveModel", 1, "AwaitMarks"}
)

// Entity names one thing by its tag.
type Entity struct {
	Tag string `json:"tag"`
}

// Entities names several.
type Entities struct {
	Entities []Entity `json:"entities"`
}

// Base is an operating system and its release.
type Base struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}
