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

// visibleCloudResources lists those of the models that the caller may read.
func (c *call) visibleCloudResources(args params.CloudResourcesArgs) (params.CloudResources, error) {
	uuid, err := modelOrAll(args.ModelTag)
	if err == nil && uuid != "" {
		err = c.checkMayFollow(uuid)
	}
	if err != nil {
		return params.CloudResources{}, err
	} else if c.id.mayOn(uuid, state.Read) {
		return c.listCloudResources(args)
	}
	all := params.CloudResources{Resources: []params.CloudResource{}}
	for _, model := range c.id.view.GrantedModels(c.id.user.Name) {
		if uuid == "" {
			some, err := c.listCloudResources(params.CloudResourcesArgs{ModelTag: names.Model.Tag(model)})
			if err != nil {
				return all, err
			}
			all.Resources, all.Unchecked = append(all.Resources, some.Resources...), cmp.Or(all.Unchecked, some.Unchecked)
		}
	}
	slices.SortStableFunc(all.Resources, func(a, b params.CloudResource) int { return cmp.Compare(a.Model, b.Model) })
	return all, nil
}

// keptResources lists those in no machine's use. It goes by the ledgers, and never calls the cloud.
func (s *server) keptResources(controller state.Controller, wanted func(modelUUID string) bool) []params.CloudResource {
	list := resourceList{wanted: func(r state.Resource) bool {
		return (r.State == harvest.Kept || r.State == harvest.Unknown) && wanted(r.Model)
	}}
	for _, entry := range controller.Models() {
		if model, ok := s.Sources.Models.Get(entry.UUID); ok && entry.Life != state.Dead {
			list.add(model.Ledger())
		}
	}
	list.add(state.Ledger(controller))
	return list.sorted()
}
