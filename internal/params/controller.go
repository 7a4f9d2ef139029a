package params

import "time"

// Calls about the controller itself, which Juju's client libraries make.
var (
	AllModels            = Method[None, UserModels]{"Controller", 12, "AllModels"}
	GetAPIInfo           = Method[Entities, Results[APIInfo]]{"Controller", 12, "ControllerAPIInfoForModels"}
	GetControllerConfig  = Method[None, ControllerConfig]{"Controller", 12, "ControllerConfig"}
	GetControllerVersion = Method[None, ControllerVersion]{"Controller", 12, "ControllerVersion"}
	// GetControllerModelConfig is not in version 12.
	GetControllerModelConfig = Method[None, ModelConfig]{"Controller", 11, "ModelConfig"}
)

// UserModels lists models briefly.
type UserModels struct {
	Models []UserModel `json:"user-models"`
}

// UserModel is one of them.
type UserModel struct {
	Model          ModelName  `json:"model"`
	LastConnection *time.Time `json:"last-connection"`
}

// ModelName identifies a model.
type ModelName struct {
	Name     string `json:"name"`
	UUID     string `json:"uuid"`
	Type     string `json:"type"`
	OwnerTag string `json:"owner-tag"`
}

// APIInfo says how to reach the controller of a model.
type APIInfo struct {
	Addresses []string `json:"addresses"`
	CACert    string   `json:"cacert"`
	Error     *Error   `json:"error,omitempty"`
}

// ControllerConfig holds a controller's settings, none of which is secret.
type ControllerConfig struct {
	Config map[string]any `json:"config"`
}

// ControllerVersion is the version of Juju that the controller follows.
type ControllerVersion struct {
	Version   string `json:"version"`
	GitCommit string `json:"git-commit"`
}

// GetLeader names an application's leader.
var GetLeader = Method[Entity, Result[string]]{"Application", 20, "Leader"}
