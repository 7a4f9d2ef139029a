package params

import (
	"github.com/reeve-project/reeve/internal/constraints"
)

// Calls about machines, on a user's connection to a model.
var (
	GetConstraints      = Method[Entities, Results[ConstraintsResult]]{"Application", 20, "GetConstraints"}
	SetConstraints      = Method[SetConstraintsArgs, None]{"Application", 20, "SetConstraints"}
	GetModelConstraints = Method[None, ModelConstraints]{"ModelConfig", 3, "GetModelConstraints"}
	SetModelConstraints = Method[SetConstraintsArgs, None]{"ModelConfig", 3, "SetModelConstraints"}

	AddKeys    = Method[ChangeKeysArgs, ErrorResults]{"KeyManager", 1, "AddKeys"}
	DeleteKeys = Method[ChangeKeysArgs, ErrorResults]{"KeyManager", 1, "DeleteKeys"}
	ListKeys   = Method[ListKeysArgs, Results[Result[[]string]]]{"KeyManager", 1, "ListKeys"}

	// FindSSHTarget takes a machine's number, a unit, or APP/leader.
	FindSSHTarget = Method[Target, SSHTarget]{"ReeveModel", 1, "SSHTarget"}
	// FindKeptInstance takes an instance's id, and fails unless it can be adopted.
	FindKeptInstance = Method[Target, SSHTarget]{"ReeveModel", 1, "KeptInstance"}
	EnlistMachine    = Method[EnlistArgs, Enlisted]{"ReeveModel", 1, "EnlistMachine"}
)

// ConstraintsResult is one application's.
type ConstraintsResult struct {
	Constraints constraints.Value `json:"constraints"`
	Error       *Error            `json:"error,omitempty"`
}

// ModelConstraints is the model's.
type ModelConstraints struct {
	Constraints constraints.Value `json:"constraints"`
}

// SetConstraintsArgs replaces an application's or the model's.
type SetConstraintsArgs struct {
	Application string            `json:"application"`
	Constraints constraints.Value `json:"constraints"`
}

// ChangeKeysArgs gives keys to add. Those to delete may also be named by their
// fingerprints or comments.
type ChangeKeysArgs struct {
	User string   `json:"user"`
	Keys []string `json:"ssh-keys"`
}

// ListKeysArgs asks for the model's keys, once for each user who is named. Unless
// Full is set, each reads "FINGERPRINT (COMMENT)".
type ListKeysArgs struct {
	Entities Entities `json:"entities"`
	Full     bool     `json:"mode"`
}

// Target names what is to be reached.
type Target struct {
	Name string `json:"name"`
}

// SSHTarget says how to reach a machine.
type SSHTarget struct {
	// Addresses has the public one first.
	Addresses []string `json:"addresses"`
	// HostKeys are lines such as "ssh-ed25519 AAAA…". There are none until the
	// machine's agent has connected.
	HostKeys []string `json:"host-keys,omitempty"`
	// Via is the host of a container that only its host can reach.
	Via *SSHTarget `json:"via,omitempty"`
}

// EnlistArgs adds a machine for a host that exists already. Reeve never destroys it.
type EnlistArgs struct {
	// InstanceID names a kept instance. Any other host has an Address instead.
	InstanceID string `json:"instance-id,omitempty"`
	Address    string `json:"address,omitempty"`
	Base       Base   `json:"base"`
	// Hardware is in the form "arch=amd64 cores=2 mem=2048M".
	Hardware string `json:"hardware"`
	// Nonce, from secret.New, lets the host's agent enrol.
	Nonce string `json:"nonce"`
}

// Enlisted is the new machine, and how to start its agent.
type Enlisted struct {
	Machine string `json:"machine"`
	// Script installs it, when bash runs that as root. Seed is its first file.
	Script string `json:"script"`
	Seed   string `json:"seed"`
}

// RetryProvisioningArgs names, by tag, machines whose instances failed to start.
type RetryProvisioningArgs struct {
	Machines []string `json:"machines,omitempty"`
	All      bool     `json:"all"`
}

// AddMachinesArgs asks for new machines.
type AddMachinesArgs struct {
	Params []AddMachine `json:"params"`
}

// AddMachine is one machine to add.
type AddMachine struct {
	Base        *Base             `json:"base,omitempty"`
	Placement   *Placement        `json:"placement,omitempty"`
	Constraints constraints.Value `json:"constraints,omitempty"`
	// These two are another way to write the placement of a container.
	ContainerType string `json:"container-type,omitempty"`
	ParentID      string `json:"parent-id,omitempty"`

	// The rest are read only to be refused.
	Disks      []any  `json:"disks,omitempty"`
	InstanceID string `json:"instance-id,omitempty"`
}

// AddMachinesResults names the new machines, in request order.
type AddMachinesResults struct {
	Machines []AddMachineResult `json:"machines"`
}

// AddMachineResult is a new machine's number, or why there is none.
type AddMachineResult struct {
	Machine string `json:"machine"`
	Error   *Error `json:"error,omitempty"`
}
