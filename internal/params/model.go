package params

import "time"

// CreateModelArgs asks for a new model.
type CreateModelArgs struct {
	Name       string         `json:"name"`
	OwnerTag   string         `json:"owner-tag"`
	CloudTag   string         `json:"cloud-tag,omitempty"`
	Region     string         `json:"region,omitempty"`
	Credential string         `json:"credential,omitempty"`
	Config     map[string]any `json:"config,omitempty"`
}

// ModelDetails is what ModelInfo and ModelSummary share.
type ModelDetails struct {
	Name           string       `json:"name"`
	UUID           string       `json:"uuid"`
	Type           string       `json:"type"`
	ControllerUUID string       `json:"controller-uuid"`
	IsController   bool         `json:"is-controller"`
	OwnerTag       string       `json:"owner-tag"`
	CloudTag       string       `json:"cloud-tag"`
	CloudRegion    string       `json:"cloud-region,omitempty"`
	CredentialTag  string       `json:"cloud-credential-tag,omitempty"`
	ProviderType   string       `json:"provider-type,omitempty"`
	Life           string       `json:"life"`
	Status         EntityStatus `json:"status"`
	AgentVersion   string       `json:"agent-version"`
	SLA            SLA          `json:"sla"`
}

// SLA is a support level. Reeve has none, but clients expect the field.
type SLA struct {
	Level string `json:"level"`
	Owner string `json:"owner"`
}

// EntityStatus is the status of a model.
type EntityStatus struct {
	Status string    `json:"status"`
	Info   string    `json:"info"`
	Since  time.Time `json:"since"`
}

// ModelInfo describes one model in full.
type ModelInfo struct {
	ModelDetails
	Users          []ModelUser    `json:"users"`
	Machines       []ModelMachine `json:"machines"`
	SecretBackends []None         `json:"secret-backends"`
	// CredentialValid is nil if the model has no credential.
	CredentialValid *bool `json:"cloud-credential-validity,omitempty"`
}

// ModelMachine is one of a model's machines, with its agent's status.
type ModelMachine struct {
	ID          string          `json:"id"`
	InstanceID  string          `json:"instance-id,omitempty"`
	DisplayName string          `json:"display-name,omitempty"`
	Status      string          `json:"status,omitempty"`
	Message     string          `json:"message,omitempty"`
	Hardware    MachineHardware `json:"hardware,omitzero"`
	HasVote     bool            `json:"has-vote,omitempty"`
	WantsVote   bool            `json:"wants-vote,omitempty"`
}

// MachineHardware is what the cloud has said of a machine. Sizes are in MiB.
type MachineHardware struct {
	Arch     string `json:"arch,omitempty"`
	Cores    uint64 `json:"cores,omitempty"`
	Mem      uint64 `json:"mem,omitempty"`
	RootDisk uint64 `json:"root-disk,omitempty"`
	Zone     string `json:"availability-zone,omitempty"`
}

// ModelUser is one user's access to a model.
type ModelUser struct {
	ModelTag       string     `json:"model-tag"`
	User           string     `json:"user"`
	DisplayName    string     `json:"display-name"`
	Access         string     `json:"access"`
	LastConnection *time.Time `json:"last-connection"`
}

// ModelSummariesArgs asks for the models that a user can see.
type ModelSummariesArgs struct {
	UserTag string `json:"user-tag"`
	All     bool   `json:"all,omitempty"`
}

// ModelSummary is one row in a list of models.
type ModelSummary struct {
	ModelDetails
	UserAccess     string        `json:"user-access"`
	LastConnection *time.Time    `json:"last-connection"`
	Counts         []EntityCount `json:"counts"`
}

// EntityCount counts a model's "machines" or "units".
type EntityCount struct {
	Entity string `json:"entity"`
	Count  int    `json:"count"`
}

// ModelConfig is a model's configuration.
type ModelConfig struct {
	Config map[string]ConfigValue `json:"config"`
}

// ConfigValue is a setting and its source: "default" or "model".
type ConfigValue struct {
	Value  any    `json:"value"`
	Source string `json:"source"`
}

// ModelSetArgs changes settings. A value may be text, whatever its key's type.
type ModelSetArgs struct {
	Config map[string]any `json:"config"`
}

// ModelUnsetArgs restores defaults.
type ModelUnsetArgs struct {
	Keys []string `json:"keys"`
}
