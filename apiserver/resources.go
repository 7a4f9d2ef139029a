package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

const (
	// listTimeout is how long a question waits for the cloud's list. It is
	// answered from the ledger alone after that.
	listTimeout = 10 * time.Second
	// choreTimeout is how long a call waits for the provisioner.
	choreTimeout = time.Minute
)

// sighting is the cloud's list, with the ledgers as they were just before.
type sighting struct {
	asked   []state.Ledger
	listing harvest.Listing
	// unchecked is why there is no listing.
	unchecked string
}

func (c *call) sight(all ...state.Books) sighting {
	var s sighting
	for _, b := range all {
		s.asked = append(s.asked, b.Ledger())
	}
	var err error
	s.listing, err = askCloud(c, func(ctx context.Context, reached provider.Provider) (harvest.Listing, error) {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		listing, err := provider.List(ctx, reached, c.Controller.UUID)
		if ctx.Err() != nil {
			return nil, errors.Errorf("the cloud did not answer within %v", listTimeout)
		}
		return listing, err
	})
	if err != nil {
		s.unchecked = err.Error()
	}
	return s
}

func (s sighting) reconcile(i int, tx state.LedgerTx) {
	if s.listing != nil {
		tx.Reconcile(s.asked[i], s.listing)
	}
}

// allBooks returns the ledgers that may hold a model's entries, or any model's.
// The controller's comes last, so that it has whatever the others hand over.
func (c *call) allBooks(uuid string) ([]state.Books, error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return nil, err
	}
	var all []state.Books
	for _, entry := range controller.Snapshot().Models() {
		if entry.Life == state.Dead || uuid != "" && entry.UUID != uuid {
			continue
		}
		if model, err := c.server.model(c.ctx, entry.UUID); err == nil {
			all = append(all, model)
		} else if !errors.Is(err, fault.ModelNotFound) {
			return nil, err
		}
	}
	return append(all, controller), nil
}

func (c *call) listCloudResources(args params.CloudResourcesArgs) (result params.CloudResources, err error) {
	uuid, err := modelOrAll(args.ModelTag)
	if err != nil {
		return result, err
	}
	all, err := c.allBooks(uuid)
	if err != nil {
		return result, err
	}
	s := c.sight(all...)
	list := resourceList{wanted: func(r state.Resource) bool { return uuid == "" || r.Model == uuid }}
	for i, b := range all {
		err := b.RehearseLedger(c.ctx, func(tx state.LedgerTx) {
			s.reconcile(i, tx)
			list.add(tx.Ledger)
		})
		if err != nil {
			return result, err
		}
	}
	return params.CloudResources{Resources: list.sorted(), Unchecked: s.unchecked}, nil
}

// resourceList gathers the entries of several ledgers. One that is being handed over is in two.
type resourceList struct {
	wanted          func(state.Resource) bool
	found           []params.CloudResource
	listed, adopted map[string]bool
}

func (l *resourceList) add(ledger state.Ledger) {
	if l.listed == nil {
		l.found, l.listed, l.adopted = []params.CloudResource{}, map[string]bool{}, map[string]bool{}
	}
	for _, r := range ledger.Resources() {
		if r.Existing && (r.State != harvest.InUse || strings.HasPrefix(r.InstanceID, state.ManualPrefix)) {
			continue
		} else if r.Existing {
			l.adopted[r.InstanceID] = true
		}
		if l.wanted(r) && !l.listed[r.Key()] {
			l.listed[r.Key()] = true
			l.found = append(l.found, cloudResources(r)...)
		}
	}
}

func (l *resourceList) sorted() []params.CloudResource {
	all := slices.DeleteFunc(l.found, func(r params.CloudResource) bool { return l.adopted[r.ID] && r.State == string(harvest.Kept) })
	slices.SortStableFunc(all, func(a, b params.CloudResource) int {
		return cmp.Or(strings.Compare(a.Model, b.Model), names.Compare(a.Machine, b.Machine))
	})
	return all
}

// cloudResources lists an entry's instance, and what is reserved for it.
func cloudResources(r state.Resource) (all []params.CloudResource) {
	shown := params.CloudResource{
		ID: r.InstanceID, Kind: r.Kind(), State: string(r.State), Model: r.ModelName, Machine: r.Machine,
		Doomed: r.State == harvest.Doomed, Note: strings.Trim(r.Reason+"; "+r.Trouble, "; "),
	}
	switch {
	case r.Open:
		shown.State = string(harvest.Starting)
	case r.Missing:
		shown.State = "missing"
	case shown.Doomed:
		shown.State = string(harvest.Unknown)
	}
	destroyed := r.IsContainer() && r.Missing && shown.Doomed
	if (r.InstanceID != "" || r.Open) && !destroyed {
		all = append(all, shown)
	}
	if r.Reserved() && r.Reservation != "" {
		if shown.Kind, shown.ID = "address", r.Reservation; destroyed {
			shown.State = string(harvest.Unknown)
		}
		all = append(all, shown)
	}
	return all
}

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
