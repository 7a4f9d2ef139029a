package params

import "github.com/reeve-project/reeve/internal/constraints"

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
