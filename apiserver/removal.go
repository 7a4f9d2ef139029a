package apiserver

import (
	"cmp"
	"time"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// defaultGrace is how long a forced removal lets hooks run, unless told.
const defaultGrace = time.Minute

// force takes the shortest of the waits that the caller gave.
func force(f params.Force, timeout *time.Duration) state.Force {
	grace := *cmp.Or(f.MaxWait, timeout, new(defaultGrace))
	if timeout != nil {
		grace = min(grace, *timeout)
	}
	return state.Force{Forced: f.Force, Grace: grace}
}

// destroyEach is changeEach for the removal of tagged entities.
func destroyEach[P, R any](c *call, items []P, f func(state.ModelTx, P) (R, error)) (params.Results[params.InfoResult[R]], error) {
	return change(c, func(tx state.ModelTx) (params.Results[params.InfoResult[R]], error) {
		results := make([]params.InfoResult[R], len(items))
		for i, item := range items {
			results[i].Error = params.NewError(tx.Try(func(tx state.ModelTx) error {
				info, err := f(tx, item)
				if err == nil {
					results[i].Info = &info
				}
				return err
			}))
		}
		return params.Results[params.InfoResult[R]]{Results: results}, nil
	})
}

func (c *call) destroyUnits(args params.DestroyUnitsArgs) (params.Results[params.InfoResult[params.None]], error) {
	return destroyEach(c, args.Units, func(tx state.ModelTx, a params.DestroyUnitArgs) (info params.None, err error) {
		name, err := names.Unit.Parse(a.UnitTag)
		if err := cmp.Or(err, refuse("dry runs", a.DryRun)); err != nil {
			return info, err
		}
		return info, tx.DestroyUnit(name, force(a.Force, nil))
	})
}

func (c *call) destroyApplications(args params.DestroyApplicationsArgs) (params.Results[params.InfoResult[params.Destroyed]], error) {
	return destroyEach(c, args.Applications, func(tx state.ModelTx, a params.DestroyApplicationArgs) (info params.Destroyed, err error) {
		name, err := names.Application.Parse(a.ApplicationTag)
		if err := cmp.Or(err, refuse("dry runs", a.DryRun)); err != nil {
			return info, err
		}
		info.DestroyedUnits = unitTags(tx.UnitsOf(name))
		return info, tx.DestroyApplication(name, force(a.Force, nil))
	})
}

func (c *call) destroyMachines(args params.DestroyMachinesArgs) (params.Results[params.InfoResult[params.Destroyed]], error) {
	return destroyEach(c, args.MachineTags, func(tx state.ModelTx, tag string) (info params.Destroyed, err error) {
		id, err := names.Machine.Parse(tag)
		if err := cmp.Or(err, refuse("dry runs", args.DryRun), refuse("keep-instance", args.Keep)); err != nil {
			return info, err
		}
		info = params.Destroyed{MachineID: id, DestroyedUnits: unitTags(tx.UnitsOn(id))}
		return info, tx.DestroyMachine(id, force(args.Force, nil))
	})
}

func unitTags(units []state.Unit) []params.Entity {
	var tags []params.Entity
	for _, unit := range units {
		tags = append(tags, params.Entity{Tag: names.Unit.Tag(unit.Name)})
	}
	return tags
}

func (c *call) destroyRelation(args params.DestroyRelationArgs) (params.None, error) {
	return changeOnly(c, func(tx state.ModelTx) error {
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
	})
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
