package apiserver

import (
	"cmp"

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
	if m.Placement != nil {
		_, errPlacement = c.placements([]params.Placement{*m.Placement})
		n.Placement = m.Placement.Directive
	}
	return n, cmp.Or(errBase, errPlacement,
		refuse("storage", len(m.Disks) > 0),
		refuse("containers", m.ContainerType != "" || names.IsMachine(n.Placement)),
		refuse("an instance id", m.InstanceID != ""),
		c.checkConstraints(m.Constraints, spaces),
	)
}

func (c *call) retryProvisioning(args params.RetryProvisioningArgs) (params.ErrorResults, error) {
	if args.All {
		args.Machines = nil
		for _, machine := range c.model.Snapshot().Machines() {
			if machine.StartFailed() {
				args.Machines = append(args.Machines, names.Machine.Tag(machine.ID))
			}
		}
	}
	return changeEach(c, args.Machines, func(tx state.ModelTx, tag string) error {
		id, err := names.Machine.Parse(tag)
		return cmp.Or(err, tx.RetryProvisioning(id))
	})
}
