package apiserver

import (
	"cmp"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) addMachines(args params.AddMachinesArgs) (params.AddMachinesResults, error) {
	spaces := c.spaces()
	machines := make([]checked[state.NewMachine], len(args.Params))
	for i, m := range args.Params {
		machines[i].value, machines[i].err = c.newMachine(m, spaces)
	}
	return change(c, func(tx state.ModelTx) (params.AddMachinesResults, error) {
		results := make([]params.AddMachineResult, len(machines))
		for i, m := range machines {
			if m.err == nil {
				results[i].Machine, m.err = tx.AddMachine(m.value)
			}
			results[i].Error = params.NewError(m.err)
		}
		return params.AddMachinesResults{Machines: results}, nil
	})
}

func (c *call) newMachine(m params.AddMachine, spaces *spaceChecker) (state.NewMachine, error) {
	n := state.NewMachine{Constraints: m.Constraints}
	var errBase, errPlacement error
	n.Base, errBase = parseBase(*cmp.Or(m.Base, &params.Base{}))
	n.Placement, errPlacement = c.machinePlacement(m)
	return n, cmp.Or(errBase, errPlacement,
		refuse("storage", len(m.Disks) > 0),
		refuse("an instance id", m.InstanceID != ""),
		c.checkConstraints(m.Constraints, spaces),
	)
}

// machinePlacement reads either of the two ways to ask for a container.
func (c *call) machinePlacement(m params.AddMachine) (string, error) {
	switch inContainer := m.ContainerType != "" && m.ContainerType != "none"; {
	case inContainer && m.Placement != nil:
		return "", fault.New(errors.NotValid, "a container type and a placement were both given; give one of them")
	case inContainer:
		m.Placement = &params.Placement{Scope: m.ContainerType, Directive: m.ParentID}
	case m.ParentID != "":
		return "", fault.New(errors.NotValid, "a parent machine was given with no container type; add the type lxd")
	case m.Placement == nil:
		return "", nil
	}
	placements, err := c.placements([]params.Placement{*m.Placement})
	if err != nil {
		return "", err
	} else if names.IsMachine(placements[0]) {
		return "", fault.New(errors.NotSupported, "choosing a new machine's id is not supported; for a container on a machine, use lxd:N")
	}
	return placements[0], nil
}

func (c *call) retryProvisioning(args params.RetryProvisioningArgs) (params.ErrorResults, error) {
	choose := func(tx state.ModelTx) (failed []string) {
		if !args.All {
			return args.Machines
		}
		for _, machine := range tx.Machines() {
			if machine.StartFailed() {
				failed = append(failed, names.Machine.Tag(machine.ID))
			}
		}
		return failed
	}
	return changeChosen(c, choose, func(tx state.ModelTx, tag string) error {
		id, err := names.Machine.Parse(tag)
		return cmp.Or(err, tx.RetryProvisioning(id))
	})
}
