package bundle

import (
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/storage"
)

// Change is one step of a plan, and the place in the bundle that asks for it.
type Change struct {
	Pos
	ID ChangeID
	// Requires lists the earlier changes that it cannot be made without.
	Requires []ChangeID
	// Op is one of the types below.
	Op op
}

// ChangeID is a change's place in its plan, counting from 1.
type ChangeID int

type op interface{ isOp() }

// Deploy adds an application with no units.
type Deploy struct {
	Application string
	Charm       Charm
	Base        charm.Base
	Constraints constraints.Value
	Trust       bool
	// Options is canonical text if the charm is known.
	Options, Bindings map[string]string
	Storage           map[string]storage.Directive
	Resources         map[string]Resource
}

// Refresh gives an application another charm or other resources, with the options that go with them.
type Refresh struct {
	Application string
	Charm       Charm
	Options     map[string]string
	Resources   map[string]Resource
}

// Configure sets some options.
type Configure struct {
	Application string
	Options     map[string]string
}

// Constrain replaces an application's constraints.
type Constrain struct {
	Application string
	Constraints constraints.Value
}

// Trust lets an application read the model's credential.
type Trust struct{ Application string }

// Expose replaces the exposures of some endpoints.
type Expose struct {
	Application string
	Endpoints   map[string]Exposure
}

// AddMachine adds one of the bundle's machines.
type AddMachine struct {
	Base        charm.Base
	Constraints constraints.Value
}

// AddUnit adds a unit: on a machine or, given none, on a new one.
type AddUnit struct {
	Application string
	On          MachineRef
	// Container puts it in a new container there, or beside On if that is a container.
	Container bool
	Directive string
}

// MachineRef is a machine of the model, or that of an earlier AddMachine or AddUnit.
type MachineRef struct {
	ID string
	Of ChangeID
}

// Relate joins two endpoints, each "app" or "app:endpoint".
type Relate struct{ A, B string }

// Annotate sets annotations on an application or, given none, a machine.
type Annotate struct {
	Application string
	Machine     MachineRef
	Values      map[string]string
}

func (Deploy) isOp()     {}
func (Refresh) isOp()    {}
func (Configure) isOp()  {}
func (Constrain) isOp()  {}
func (Trust) isOp()      {}
func (Expose) isOp()     {}
func (AddMachine) isOp() {}
func (AddUnit) isOp()    {}
func (Relate) isOp()     {}
func (Annotate) isOp()   {}
