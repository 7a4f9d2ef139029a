package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) removeCloudResource(args params.RemoveCloudResourceArgs) (plan params.Plan, err error) {
	all, err := c.allBooks("")
	if err != nil {
		return plan, err
	}
	s := c.sight(all...)
	tags, live := s.listing[args.ID]
	for _, b := range all {
		if r, ok := b.Ledger().UserOf(args.ID); ok && r.Existing {
			return plan, r.InUseError()
		}
	}
	for i, b := range all {
		var r state.Resource
		var fates []state.Step
		err := b.ChangeLedger(c.ctx, func(tx state.LedgerTx) (err error) {
			s.reconcile(i, tx)
			r, err = tx.Release(args.ID)
			if fates = tx.Fates(r); err == nil && live && r.Model != tags.Model {
				return errors.NotFound // The id has been used again.
			} else if err == nil && args.DryRun {
				return errDryRun
			}
			return err
		})
		plan = params.Plan{Unchecked: s.unchecked}
		for _, fate := range fates {
			plan.Items = append(plan.Items, params.PlanItem(fate))
		}
		switch {
		case errors.Is(err, errDryRun):
			return plan, nil
		case err == nil && r.InstanceID != "":
			return plan, c.awaitDestroyed(b, r)
		case err != nil && !errors.Is(err, errors.NotFound):
			return plan, err
		}
	}
	if s.unchecked != "" {
		return plan, errors.Errorf("cannot look %.100q up: %s", args.ID, s.unchecked)
	}
	return plan, fault.New(errors.NotFound, "this controller has no cloud resource %.100q; `reeve cloud-resources --all-models` lists them", args.ID)
}

func (c *call) awaitDestroyed(b state.Books, r state.Resource) error {
	var trouble string
	done, err := c.awaitLedger(b, func(l state.Ledger) bool {
		now, there := l.Resource(r)
		trouble = troubleWith(l, now)
		return !there || trouble != ""
	})
	if _, there := b.Ledger().Resource(r); err != nil || done && !there {
		return err
	}
	return errors.Errorf("%s is not destroyed yet: %s; Reeve keeps trying", r.InstanceID, cmp.Or(trouble, "the cloud is slow"))
}

func troubleWith(l state.Ledger, r state.Resource) string {
	if survey := l.Survey(); survey.Rejected {
		return survey.Trouble
	}
	return r.Trouble
}

// awaitLedger reports whether a condition came to hold within choreTimeout.
func (c *call) awaitLedger(b state.Books, holds func(state.Ledger) bool) (bool, error) {
	ctx, cancel := context.WithTimeout(c.ctx, choreTimeout)
	defer cancel()
	changes := b.Watch(state.Resources, state.TheSurvey)
	defer changes.Close()
	for {
		if err := changes.Next(ctx); ctx.Err() != nil {
			return false, c.ctx.Err()
		} else if err != nil || holds(b.Ledger()) {
			return err == nil, err
		}
	}
}

// awaitMarks returns once every instance carries the model's harvest mode, and
// the kept ones say so, or names those that do not.
func (c *call) awaitMarks(params.None) (none params.None, _ error) {
	_, err := c.awaitLedger(c.model, func(l state.Ledger) bool {
		survey := l.Survey()
		return (!survey.Due || survey.Trouble != "") && !slices.ContainsFunc(l.Unmarked(), func(r state.Resource) bool { return troubleWith(l, r) == "" })
	})
	ledger := c.model.Ledger()
	var lacking []string
	var trouble string
	for _, r := range ledger.Unmarked() {
		lacking = append(lacking, cmp.Or(r.InstanceID, "that of machine "+r.Machine))
		trouble = cmp.Or(trouble, troubleWith(ledger, r))
	}
	if err != nil || len(lacking) == 0 {
		return none, err
	}
	return none, errors.Errorf("the change is stored, but is not yet marked on these instances, so kill-controller might not know of it: %s (%s); Reeve keeps trying",
		strings.Join(lacking, ", "), cmp.Or(trouble, "the cloud is slow"))
}

func (c *call) getLedger(params.None) (params.Ledger, error) {
	result := params.Ledger{Modes: map[string]harvest.Mode{}}
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, err
	}
	add := func(l state.Ledger, r state.Resource) {
		if r.Existing || r.IsContainer() {
			return
		}
		result.Entries = append(result.Entries, params.LedgerEntry{
			Model: r.Model, Token: r.Token, ID: r.InstanceID, State: r.State, Released: r.Released,
			// The client sees no containers, so it must be told to spare the host of a kept one.
			KeepAsked: r.KeepAsked || l.HoldsKept(r),
		})
	}
	for _, entry := range controller.Snapshot().Models() {
		if model, ok := c.Sources.Models.Get(entry.UUID); ok && entry.Life != state.Dead {
			snapshot := model.Snapshot()
			result.Modes[entry.UUID] = snapshot.Info().Config.HarvestMode()
			for _, r := range snapshot.Ledger().Resources() {
				add(snapshot.Ledger(), r)
			}
		}
	}
	// Read last, so that a ledger which is handed over meanwhile is not missed.
	left := controller.Ledger()
	for _, r := range left.Resources() {
		if result.Modes[r.Model] == "" {
			result.Modes[r.Model] = ""
			add(left, r)
		}
	}
	return result, nil
}
