package apiserver

import (
	"cmp"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// A plan comes from making the real change in a transaction that is thrown away.

func (c *call) planRemoval(args params.PlanRemovalArgs) (params.Plan, error) {
	s := c.sight(c.model)
	plan := params.Plan{Items: []params.PlanItem{}, Unchecked: s.unchecked}
	how := state.Force{Forced: args.Force, Grace: defaultGrace}
	err := c.foresee(&plan, c.model, s, 0, func(tx state.ModelTx) error {
		if args.Relation != nil {
			return removeRelation(tx, *args.Relation)
		}
		for _, tag := range args.Tags {
			if err := removeTagged(tx, tag, how, args.Keep); err != nil {
				return err
			}
		}
		return nil
	})
	return plan, err
}

func removeTagged(tx state.ModelTx, tag string, how state.Force, keep bool) error {
	if name, err := names.Unit.Parse(tag); err == nil {
		return tx.DestroyUnit(name, how)
	} else if name, err := names.Application.Parse(tag); err == nil {
		return tx.DestroyApplication(name, how)
	} else if id, err := names.Machine.Parse(tag); err == nil {
		return removeMachine(tx, id, how, keep)
	}
	return fault.New(errors.NotValid, "%.100q is not the tag of a unit, an application or a machine", tag)
}

func (c *call) planDestruction(args params.PlanDestructionArgs) (plan params.Plan, err error) {
	controller, errController := c.controller(c.ctx)
	uuid, errTag := modelOrAll(args.ModelTag)
	if err := cmp.Or(errController, errTag); err != nil {
		return plan, err
	}
	entries := map[string]state.ModelEntry{}
	err = controller.Rehearse(c.ctx, func(tx state.ControllerTx) (err error) {
		if uuid == "" {
			err = tx.Destroy(args.DestroyModels, state.Force{})
		} else {
			err = tx.DestroyModel(uuid, state.Force{})
		}
		for _, entry := range tx.Models() {
			entries[entry.UUID] = entry
		}
		return err
	})
	if err != nil {
		return plan, err
	}
	all, err := c.allBooks(uuid)
	if err != nil {
		return plan, err
	}
	s := c.sight(all...)
	plan = params.Plan{Items: []params.PlanItem{}, Unchecked: s.unchecked}
	for i, b := range all {
		if model, ok := b.(Model); ok {
			err = c.foresee(&plan, model, s, i, func(tx state.ModelTx) error {
				tx.Destroy(entries[tx.Info().UUID])
				return nil
			})
		} else if uuid == "" {
			err = b.RehearseLedger(c.ctx, func(tx state.LedgerTx) {
				s.reconcile(i, tx)
				addSteps(&plan, tx.Leftovers())
			})
		}
		if err != nil {
			return plan, err
		}
	}
	for i, item := range plan.Items {
		if uuid == "" && item.Kind == "model" {
			plan.Items[i].Reason = "its controller is destroyed"
		}
	}
	return plan, nil
}

func (c *call) foresee(plan *params.Plan, model Model, s sighting, i int, remove func(state.ModelTx) error) error {
	return model.Rehearse(c.ctx, func(tx state.ModelTx) error {
		s.reconcile(i, tx.EditLedger())
		steps, err := tx.Foresee(remove)
		addSteps(plan, steps)
		return err
	})
}

func addSteps(plan *params.Plan, steps []state.Step) {
	for _, step := range steps {
		plan.Items = append(plan.Items, params.PlanItem(step))
	}
}
