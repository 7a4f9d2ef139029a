package killswitch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
)

const (
	maxCalls       = 16
	callTimeout    = time.Minute
	destroyTimeout = 10 * time.Minute
)

// target is one instance, and what has become of it.
type target struct {
	id      string
	tags    harvest.Tags
	verdict harvest.Verdict
	// marks are those that it should carry.
	marks harvest.Marks
	gone  bool
	err   error
}

// finish brings every instance to its fate, and then forgets the controller.
func (j *Job) finish(ctx context.Context) (Report, error) {
	j.Progress.Step("Clearing the cloud")
	var report Report
	var targets []*target
	// A controller that was only out of reach may have gone on starting
	// instances until its own was destroyed. The second sweep finds those.
	for range 2 {
		instances, err := j.list(ctx)
		if err != nil {
			return report, err
		}
		targets = j.targets(&j.known, instances)
		if err = j.sweep(ctx, targets); err != nil {
			return report, err
		}
		if report = report.updated(targets); len(report.Failed) > 0 {
			return report, fault.New(ErrUnfinished, "%d of %d instances could not be dealt with", len(report.Failed), len(targets))
		}
	}
	if err := j.tidy(ctx, targets); err != nil {
		return report, err
	}
	if revoker, ok := provider.As[provider.Revoker](j.Cloud); ok {
		revoke := func(ctx context.Context) error { return revoker.Revoke(ctx, j.Controller.UUID) }
		if err := limited(ctx, callTimeout, "cannot revoke the controller's credential", revoke); err != nil {
			return report, errors.WithType(err, ErrUnfinished)
		}
	}
	if n := j.known.unanswered(); n > 0 {
		fmt.Fprintf(j.Progress, "WARNING the cloud gave no clear answer to %d of the controller's starts. Nothing will now destroy an instance "+
			"that appears late; it would be tagged for controller %s\n", n, j.Controller.UUID)
	}
	return report, j.Store.Remove(j.Controller)
}

// tidy removes the groups and addresses that no surviving instance needs.
func (j *Job) tidy(ctx context.Context, targets []*target) error {
	left := harvest.Listing{}
	for _, t := range targets {
		if !t.gone {
			left[t.id] = t.tags
		}
	}
	return errors.WithType(limited(ctx, destroyTimeout, "cannot tidy up", func(ctx context.Context) error {
		return provider.Tidy(ctx, j.Cloud, j.Controller.UUID, left, func(provider.Part) bool { return false })
	}), ErrUnfinished)
}

// sweep leaves each instance's failure in its target.
func (j *Job) sweep(ctx context.Context, targets []*target) error {
	// Marks come first: destroying an instance may take away the only sign of
	// the mode that spares another.
	each(targets, func(t *target) {
		if t.marks != t.tags.Marks {
			j.settle(ctx, t, false)
		}
	})
	unmarked := map[string]bool{}
	for _, t := range targets {
		unmarked[t.tags.Model] = unmarked[t.tags.Model] || t.err != nil
	}
	var own, hosted []*target
	for _, t := range targets {
		switch {
		case t.verdict.Fate != harvest.Destroy || t.gone || t.err != nil:
		case t.tags.IsController:
			own = append(own, t)
		case unmarked[t.tags.Model]:
			t.err = errors.New("held back until the rest of its model is marked")
		default:
			hosted = append(hosted, t)
		}
	}
	each(hosted, func(t *target) { j.settle(ctx, t, true) })

	if slices.ContainsFunc(targets, func(t *target) bool { return t.err != nil }) {
		for _, t := range own {
			t.err = errors.New("held back, since the controller goes last")
		}
		return ctx.Err()
	}
	if j.known.emptied && len(own) > 0 {
		// From here on the controller may be past answering.
		if err := j.Store.Update(j.Controller, func(c *clientstore.Controller) { c.Stage = clientstore.Emptied }); err != nil {
			return err
		}
	}
	each(own, func(t *target) { j.settle(ctx, t, true) })
	return ctx.Err()
}

// settle decides again on an instance's live tags, and acts on that.
func (j *Job) settle(ctx context.Context, t *target, mayDestroy bool) {
	err := limited(ctx, callTimeout, "cannot read it", func(ctx context.Context) error {
		live, err := j.Cloud.Instance(ctx, t.id)
		if err == nil {
			j.known.observe(harvest.Listing{t.id: live.Tags})
			*t = j.target(&j.known, t.id, live.Tags)
		}
		return err
	})
	switch {
	case err != nil:
	case t.marks != t.tags.Marks:
		err = limited(ctx, callTimeout, "cannot mark it", func(ctx context.Context) error { return j.Cloud.Mark(ctx, t.id, t.marks) })
	case t.verdict.Fate == harvest.Destroy && mayDestroy:
		err = limited(ctx, destroyTimeout, "cannot destroy it", func(ctx context.Context) error { return j.Cloud.Destroy(ctx, t.id) })
		t.gone = err == nil
	}
	if errors.Is(err, errors.NotFound) {
		t.gone, err = true, nil
	}
	t.err = err
}

// list returns the controller's instances, and takes note of their marks.
func (j *Job) list(ctx context.Context) (instances harvest.Listing, err error) {
	err = limited(ctx, callTimeout, "cannot list the controller's instances", func(ctx context.Context) (err error) {
		instances, err = provider.List(ctx, j.Cloud, j.Controller.UUID)
		return err
	})
	j.known.observe(instances)
	return instances, errors.WithType(err, ErrUnfinished)
}

func (j *Job) target(known *evidence, id string, tags harvest.Tags) target {
	c := known.caseOf(j.Controller.UUID, id, tags)
	verdict := harvest.Decide(c)
	return target{id: id, tags: tags, verdict: verdict, marks: marksFor(c, verdict.Fate)}
}

// targets decides the fates of instances, in the order in which people list them.
func (j *Job) targets(known *evidence, instances harvest.Listing) []*target {
	var targets []*target
	for _, id := range slices.Sorted(maps.Keys(instances)) {
		targets = append(targets, new(j.target(known, id, instances[id])))
	}
	slices.SortStableFunc(targets, func(a, b *target) int {
		return cmp.Or(cmp.Compare(a.tags.ModelName, b.tags.ModelName), names.Compare(a.tags.Machine, b.tags.Machine))
	})
	return targets
}

func (j *Job) plan(known *evidence, instances harvest.Listing) (items []params.PlanItem) {
	for _, t := range j.targets(known, instances) {
		items = append(items, t.item())
	}
	return items
}

func (t *target) item() params.PlanItem {
	fate := t.verdict.Fate
	if fate == harvest.Foreign {
		fate = harvest.Leave
	}
	return params.PlanItem{
		Kind: "instance", ID: t.id, Model: cmp.Or(t.tags.ModelName, t.tags.Model), Machine: t.tags.Machine,
		Fate: string(fate), Reason: t.verdict.Reason,
	}
}

// updated returns the report of a later sweep. It keeps the earlier one's
// reasons, which tell more than the marks that it made.
func (r Report) updated(targets []*target) (next Report) {
	earlier := map[string]params.PlanItem{}
	for _, item := range r.Spared {
		earlier[item.ID] = item
	}
	for _, t := range targets {
		switch item := t.item(); {
		case t.gone:
		case t.err != nil:
			item.Reason = t.err.Error()
			next.Failed = append(next.Failed, item)
		case earlier[t.id].Fate == item.Fate:
			next.Spared = append(next.Spared, earlier[t.id])
		default:
			next.Spared = append(next.Spared, item)
		}
	}
	return next
}

func each(targets []*target, do func(*target)) {
	var group errgroup.Group
	group.SetLimit(maxCalls)
	for _, t := range targets {
		group.Go(func() error {
			do(t)
			return nil
		})
	}
	_ = group.Wait() // None fails.
}

// limited makes one call to the cloud, unless ctx has ended.
func limited(ctx context.Context, timeout time.Duration, failure string, call func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Errorf("%s: the cloud did not answer in %v", failure, timeout)
	}
	return errors.Annotate(err, failure)
}
