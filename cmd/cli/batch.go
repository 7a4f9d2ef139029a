package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// batch is some things of one kind that are to be removed. A refusal of one
// does not hold up the others.
type batch struct {
	removable
	model   *model
	names   []string
	force   params.Force
	keep    bool
	refused failures
}

func tagsOf(kind names.Kind, list ...string) (tags []string) {
	for _, name := range list {
		tags = append(tags, kind.Tag(name))
	}
	return tags
}

// plan drops from the batch those whose removal would be refused.
func (b *batch) plan(ctx context.Context) (params.Plan, error) {
	planOf := func(list ...string) (params.Plan, error) {
		return rpc.Call(ctx, b.model.api, params.PlanRemoval, params.PlanRemovalArgs{Tags: tagsOf(b.kind, list...), Force: b.force.Force, Keep: b.keep})
	}
	plan, err := planOf(b.names...)
	if !isRefusal(err) || len(b.names) == 1 {
		return plan, err
	}
	b.names = slices.DeleteFunc(b.names, func(name string) bool {
		if _, err = planOf(name); isRefusal(err) {
			b.refused = append(b.refused, err)
		}
		return isRefusal(err)
	})
	if len(b.names) == 0 {
		b.refused = b.refused[:len(b.refused)-1] // The last one is err.
		return plan, err
	}
	return planOf(b.names...)
}

func (a *app) removeBatch(ctx context.Context, b *batch, noPrompt bool) error {
	plan, err := a.advise(ctx, b.plan)
	if err != nil {
		return err
	}
	m := b.model
	if !noPrompt {
		warning := fmt.Sprintf("This removes %s from %s:%s: %s.", count(len(b.names), string(b.kind)), m.controller, m.name, strings.Join(b.names, ", "))
		if err := a.confirmRemoval(ctx, m, plan, warning); err != nil {
			return err
		}
	}
	results, err := b.remove(ctx, m, tagsOf(b.kind, b.names...), b.force, b.keep)
	if err != nil {
		return err
	}
	err = a.reportRemoved(b.kind, b.names, results)
	// The hooks have yet to run, so only the plan can say what will be left.
	if slices.ContainsFunc(results, func(r removed) bool { return r.Error == nil }) {
		a.listUnder("To be kept or left in the cloud", planTable(slices.DeleteFunc(plan.Items, func(item params.PlanItem) bool { return !isSpared(item) })))
		if b.keep {
			if _, err := rpc.Call(ctx, m.api, params.AwaitMarks, params.None{}); err != nil {
				a.warnf("%v", err)
			}
		}
	}
	return err
}

func (a *app) reportRemoved(kind names.Kind, asked []string, results []removed) error {
	if len(results) != len(asked) {
		return errors.Errorf("the controller gave %s for %s", count(len(results), "answer"), count(len(asked), string(kind)))
	}
	var failed failures
	for i, result := range results {
		if !failed.add(result.Error) {
			continue
		}
		var units string
		if result.Info != nil && len(result.Info.DestroyedUnits) > 0 {
			units = " and its " + count(len(result.Info.DestroyedUnits), "unit")
		}
		a.infof("Removing %s %s%s.", kind, asked[i], units)
	}
	return failed.err()
}
