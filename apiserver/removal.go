package apiserver

import (
	"cmp"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// defaultGrace is how long a forced removal lets hooks run, unless told.
const defaultGrace = time.Minute

// errDryRun fails a change that has succeeded, so that its effect is thrown away.
const errDryRun = errors.ConstError("only a dry run")

// force takes the shortest of the waits that the caller gave.
func force(f params.Force, timeout *time.Duration) state.Force {
	grace := *cmp.Or(f.MaxWait, timeout, new(defaultGrace))
	if timeout != nil {
		grace = min(grace, *timeout)
	}
	return state.Force{Forced: f.Force, Grace: grace}
}

// destroyEach is changeEach for the removal of tagged entities. f reports
// whether its item was a dry run, whose effect is then thrown away.
func destroyEach[P, R any](c *call, items []P, f func(state.ModelTx, P, *R) (dry bool, err error)) (params.Results[params.InfoResult[R]], error) {
	return change(c, func(tx state.ModelTx) (params.Results[params.InfoResult[R]], error) {
		results := make([]params.InfoResult[R], len(items))
		for i, item := range items {
			var info R
			err := tx.Try(func(tx state.ModelTx) error {
				dry, err := f(tx, item, &info)
				if dry && err == nil {
					return errDryRun
				}
				return err
			})
			if err == nil || errors.Is(err, errDryRun) {
				results[i].Info = &info
			} else {
				results[i].Error = params.NewError(err)
			}
		}
		return params.Results[params.InfoResult[R]]{Results: results}, nil
	})
}

func (c *call) destroyUnits(args params.DestroyUnitsArgs) (params.Results[params.InfoResult[params.None]], error) {
	return destroyEach(c, args.Units, func(tx state.ModelTx, a params.DestroyUnitArgs, _ *params.None) (bool, error) {
		name, err := names.Unit.Parse(a.UnitTag)
		return a.DryRun, cmp.Or(err, tx.DestroyUnit(name, force(a.Force, nil)))
	})
}

func (c *call) destroyApplications(args params.DestroyApplicationsArgs) (params.Results[params.InfoResult[params.Destroyed]], error) {
	return destroyEach(c, args.Applications, func(tx state.ModelTx, a params.DestroyApplicationArgs, info *params.Destroyed) (bool, error) {
		name, err := names.Application.Parse(a.ApplicationTag)
		info.DestroyedUnits = unitTags(tx.UnitsOf(name))
		return a.DryRun, cmp.Or(err, tx.DestroyApplication(name, force(a.Force, nil)))
	})
}

func (c *call) destroyMachines(args params.DestroyMachinesArgs) (params.Results[params.InfoResult[params.Destroyed]], error) {
	return destroyEach(c, args.MachineTags, func(tx state.ModelTx, tag string, info *params.Destroyed) (bool, error) {
		id, err := names.Machine.Parse(tag)
		*info = params.Destroyed{MachineID: id, DestroyedUnits: unitTags(tx.UnitsOn(id))}
		for _, container := range tx.ContainersOn(id) {
			with := &params.Destroyed{MachineID: container.ID, DestroyedUnits: unitTags(tx.UnitsOn(container.ID))}
			info.DestroyedContainers = append(info.DestroyedContainers, params.InfoResult[params.Destroyed]{Info: with})
		}
		return args.DryRun, cmp.Or(err, removeMachine(tx, id, force(args.Force, nil), args.Keep))
	})
}

func removeMachine(tx state.ModelTx, id string, how state.Force, keep bool) error {
	if keep {
		if err := tx.KeepInstance(id); err != nil {
			return err
		}
	}
	return tx.DestroyMachine(id, how)
}

func unitTags(units []state.Unit) []params.Entity {
	var tags []params.Entity
	for _, unit := range units {
		tags = append(tags, params.Entity{Tag: names.Unit.Tag(unit.Name)})
	}
	return tags
}

func (c *call) destroyRelation(args params.DestroyRelationArgs) (params.None, error) {
	return changeOnly(c, func(tx state.ModelTx) error { return removeRelation(tx, args) })
}

func removeRelation(tx state.ModelTx, args params.DestroyRelationArgs) error {
	id := args.RelationID
	if len(args.Endpoints) > 0 {
		if err := twoEndpoints(args.Endpoints); err != nil {
			return err
		}
		r, err := tx.FindRelation(args.Endpoints[0], args.Endpoints[1])
		if err != nil {
			return err
		}
		id = r.ID
	}
	return tx.DestroyRelation(id, force(args.Force, nil))
}

func (c *call) destroyModels(args params.DestroyModelsArgs) (params.ErrorResults, error) {
	return changeController(c, func(tx state.ControllerTx) (params.ErrorResults, error) {
		results := make([]params.ErrorResult, len(args.Models))
		for i, m := range args.Models {
			uuid, err := names.Model.Parse(m.ModelTag)
			if err == nil {
				err = tx.DestroyModel(uuid, force(m.Force, m.Timeout))
			}
			results[i].Error = params.NewError(err)
		}
		return params.ErrorResults{Results: results}, nil
	})
}

func (c *call) destroyController(args params.DestroyControllerArgs) (params.None, error) {
	return changeController(c, func(tx state.ControllerTx) (params.None, error) {
		return params.None{}, tx.Destroy(args.DestroyModels, force(args.Force, args.ModelTimeout))
	})
}
