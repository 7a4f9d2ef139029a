package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// The kinds of part.
const (
	groupPart   = "security group"
	addressPart = "floating IP"
)

// Parts implements provider.Tidier.
func (c *Cloud) Parts(ctx context.Context, controllerUUID string) ([]provider.Part, error) {
	api, err := c.keystone.session(ctx)
	if err != nil {
		return nil, err
	}
	addresses, err := api.floatingIPs(ctx, "")
	if err != nil {
		return nil, err
	}
	all, err := api.groups(ctx)
	if err != nil {
		return nil, err
	}
	var parts []provider.Part
	add := func(kind, id, description string) {
		if o, ok := parseOwner(description); ok && o.controller == controllerUUID {
			parts = append(parts, provider.Part{Kind: kind, ID: id, Model: o.model, Token: o.token})
		}
	}
	for _, ip := range addresses {
		add(addressPart, ip.ID, ip.Description)
	}
	for _, g := range all {
		add(groupPart, g.ID, g.Description)
	}
	return parts, nil
}

// RemovePart implements provider.Tidier. It looks again at whose the part is.
func (c *Cloud) RemovePart(ctx context.Context, part provider.Part) error {
	if !isID(part.ID) || part.Kind != groupPart && part.Kind != addressPart {
		return fault.New(errors.NotValid, "OpenStack has no %.40s %.60q", part.Kind, part.ID)
	}
	api, err := c.keystone.session(ctx)
	if err != nil {
		return err
	}
	isPart := func(description string) bool {
		o, ok := parseOwner(description)
		return ok && o.model == part.Model && o.token == part.Token
	}
	if part.Kind == groupPart {
		var g *group
		if g, err = groups.Get(ctx, api.neutron, part.ID).Extract(); err == nil && isPart(g.Description) {
			if err = c.removeGroup(ctx, api, g.ID); errors.Is(err, provider.ErrInUse) {
				return cmp.Or(api.checkMembers(ctx, g.ID), err)
			}
			return err
		}
	} else {
		var ip *floatingips.FloatingIP
		if ip, err = floatingips.Get(ctx, api.neutron, part.ID).Extract(); err == nil && isPart(ip.Description) {
			return api.freeAddress(ctx, *ip)
		}
	}
	if err == nil {
		return fault.New(provider.ErrInUse, "%s %s is no longer marked as Reeve's", part.Kind, part.ID)
	} else if isGone(err) {
		return nil
	}
	return explain(err, "look up "+part.Kind+" "+part.ID)
}

// removeGroup waits for one that is in use, if a build has just been cut short. Nova
// forgets such a server at once, but may still make its port, and takes some seconds
// to remove that. A failed bootstrap has nobody to try again later.
func (c *Cloud) removeGroup(ctx context.Context, api *session, id string) error {
	const lateness = 20 * time.Second
	for began := time.Now(); ; {
		err, aborted := api.deleteGroup(ctx, id), c.abortedAt.Load()
		if !errors.Is(err, provider.ErrInUse) || aborted == nil || max(time.Since(*aborted), time.Since(began)) > lateness || pause(ctx, began) != nil {
			return err
		}
	}
}

// checkMembers fails if Nova cannot show a server that is in a group. Nova's list
// silently leaves out a cell that is down, so the group may be the only sign that a
// controller still has servers.
func (s *session) checkMembers(ctx context.Context, group string) error {
	all, err := s.ports(ctx, ports.ListOpts{ProjectID: s.project})
	for _, p := range only(all, func(p port) bool { return slices.Contains(p.Groups, group) }) {
		if _, err := s.server(ctx, p.Server); err != nil && !errors.Is(err, errors.NotFound) {
			return err
		}
	}
	return err
}

// floatingIPs lists the project's, or those of them that have a description.
func (s *session) floatingIPs(ctx context.Context, description string) ([]floatingips.FloatingIP, error) {
	pager := floatingips.List(s.neutron, floatingips.ListOpts{ProjectID: s.project, Description: description})
	all, err := list(ctx, "floating IPs", pager, floatingips.ExtractFloatingIPs, func(ip floatingips.FloatingIP) string { return ip.ID })
	if errors.Is(err, errNoSuchAPI) && len(all) == 0 {
		return nil, nil // A cloud with no routers has none.
	}
	return only(all, func(ip floatingips.FloatingIP) bool { return description == "" || ip.Description == description }), err
}

// freeAddresses frees the floating IP of a server that has gone.
func (s *session) freeAddresses(ctx context.Context, o owner) error {
	addresses, err := s.floatingIPs(ctx, o.String())
	for _, ip := range addresses {
		err = cmp.Or(err, s.freeAddress(ctx, ip))
	}
	return err
}

func (s *session) freeAddress(ctx context.Context, ip floatingips.FloatingIP) error {
	inUse := fault.New(provider.ErrInUse, "floating IP %s is in use", ip.FloatingIP)
	if ip.PortID != "" {
		return inUse
	}
	// Neutron would as readily delete one that somebody has just attached.
	unchanged := map[string]string{"If-Match": fmt.Sprint("revision_number=", ip.RevisionNumber)}
	_, err := s.neutron.Delete(ctx, s.neutron.ServiceURL("floatingips", ip.ID), &gophercloud.RequestOpts{MoreHeaders: unchanged}) //nolint:bodyclose // gophercloud does.
	if isGone(err) {
		return nil
	} else if refusalOf(err).status == http.StatusPreconditionFailed {
		return inUse
	}
	return explain(err, "free floating IP "+ip.FloatingIP)
}
