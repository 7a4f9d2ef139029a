package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/hook"
)

// Calls that an agent makes for a hook tool. Each may be repeated without harm.
var (
	GetUnitState       = Method[UnitRef, hook.State]{"Agent", 1, "GetUnitState"}
	GetGoalState       = Method[UnitRef, GoalState]{"Agent", 1, "GetGoalState"}
	SetWorkloadVersion = Method[WorkloadVersionArgs, None]{"Agent", 1, "SetWorkloadVersion"}
	// GetCloudSpec is refused unless the unit's application is trusted.
	GetCloudSpec = Method[UnitRef, CloudSpec]{"Agent", 1, "GetCloudSpec"}
)

// GoalState holds a unit's fellows by name and, by endpoint, the applications and
// units that it is related to.
type GoalState struct {
	Units     map[string]Goal            `json:"units"`
	Relations map[string]map[string]Goal `json:"relations"`
}

// Goal is the status of one unit or relation in a GoalState.
type Goal struct {
	Status string    `json:"status"`
	Since  time.Time `json:"since"`
}

// WorkloadVersionArgs says which version of its software a unit runs.
type WorkloadVersionArgs struct {
	UnitRef
	Version string `json:"version"`
}

// CloudSpec is the way to a model's cloud, as credential-get prints it.
type CloudSpec struct {
	Type             string `json:"type" yaml:"type"`
	Name             string `json:"name" yaml:"name"`
	Region           string `json:"region,omitempty" yaml:"region,omitempty"`
	Endpoint         string `json:"endpoint,omitempty" yaml:"endpoint,omitempty"`
	IdentityEndpoint string `json:"identity-endpoint,omitempty" yaml:"identity-endpoint,omitempty"`
	// Credential is nil for a cloud that takes none.
	Credential     *CloudSpecCredential `json:"credential,omitempty" yaml:"credential,omitempty"`
	CACertificates []string             `json:"cacertificates,omitempty" yaml:"cacertificates,omitempty"`
	SkipTLSVerify  bool                 `json:"skip-tls-verify,omitempty" yaml:"skip-tls-verify,omitempty"`
}

// CloudSpecCredential is the credential of a CloudSpec.
type CloudSpecCredential struct {
	AuthType   string            `json:"auth-type" yaml:"auth-type"`
	Attributes map[string]string `json:"attrs,omitempty" yaml:"attrs,omitempty"`
}
