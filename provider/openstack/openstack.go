// Package openstack runs machines as Nova servers, behind Neutron's security
// groups. It needs Keystone v3, Glance v2 and compute microversion 2.52.
//
// Names mean nothing here: whatever Reeve makes carries its marks from its first
// moment (see marks.go), and is afterwards addressed by id.
package openstack

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider"
)

// Cloud is one project in one region.
type Cloud struct {
	keystone *keystone
	// models is held while a model's groups are changed. It only spares the quota:
	// the duplicates that another process can still make do no harm.
	models locks
	// abortedAt is when a server was last deleted that may have been building.
	abortedAt atomic.Pointer[time.Time]
}

var _ interface {
	provider.Provider
	provider.Zoned
	provider.Networker
	provider.Console
	provider.Firewaller
	provider.Tidier
} = (*Cloud)(nil)

// New makes no call.
func New(site cloud.Site, credential cloud.Credential) (*Cloud, error) {
	keystone, err := newKeystone(site, credential)
	if err != nil {
		return nil, err
	}
	return &Cloud{keystone: keystone}, nil
}

// Zones implements provider.Zoned.
func (c *Cloud) Zones(ctx context.Context) ([]string, error) {
	api, err := c.keystone.session(ctx)
	if err != nil {
		return nil, err
	}
	page, err := availabilityzones.List(api.nova).AllPages(ctx)
	if err != nil {
		return nil, explain(err, "list the zones")
	}
	zones, err := availabilityzones.ExtractAvailabilityZones(page)
	if err != nil {
		return nil, explain(err, "list the zones")
	}
	var names []string
	for _, zone := range zones {
		if zone.ZoneState.Available {
			names = append(names, zone.ZoneName)
		}
	}
	slices.Sort(names)
	return names, nil
}

// list reads every page, and leaves out repeats: Neutron starts a list afresh if
// the last item of a page is deleted meanwhile.
func list[T any](ctx context.Context, what string, pager pagination.Pager, extract func(pagination.Page) ([]T, error), id func(T) string) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	err := pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		items, err := extract(page)
		for _, item := range items {
			if !seen[id(item)] {
				seen[id(item)] = true
				all = append(all, item)
			}
		}
		return true, err
	})
	return all, explain(err, "list the "+what)
}

// into adapts an extractor for fields that gophercloud's own types lack.
func into[T any](extract func(pagination.Page, any) error) func(pagination.Page) ([]T, error) {
	return func(page pagination.Page) (items []T, err error) {
		err = extract(page, &items)
		return items, err
	}
}

// only returns the items that keep is true of.
func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// pause waits before the next look at something that began a while ago. What has
// taken long already is looked at less often.
func pause(ctx context.Context, began time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(max(time.Since(began)/5, 25*time.Millisecond), 5*time.Second)):
		return nil
	}
}
