package openstack

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider"
)

type group = groups.SecGroup

// groups lists all the project's, oldest first, so that everybody who must choose
// among duplicates chooses alike.
func (s *session) groups(ctx context.Context) ([]group, error) {
	all, err := list(ctx, "security groups", groups.List(s.neutron, groups.ListOpts{ProjectID: s.project}), groups.ExtractGroups, func(g group) string { return g.ID })
	slices.SortFunc(all, func(a, b group) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return all, err
}

func ownedBy(all []group, o owner) []group {
	description := o.String()
	return only(all, func(g group) bool { return g.Description == description })
}

func idsOf(all []group) []string {
	var ids []string
	for _, g := range all {
		ids = append(ids, g.ID)
	}
	return ids
}

// defaultGroup returns the id of the project's, if the settings ask for it.
func defaultGroup(all []group, settings modelconfig.Config) []string {
	wanted := settings.Get("use-default-secgroup") == "true"
	return idsOf(only(all, func(g group) bool { return wanted && g.Name == "default" }))
}

func (s *session) createGroup(ctx context.Context, name string, o owner) (group, error) {
	g, err := groups.Create(ctx, s.neutron, groups.CreateOpts{Name: name, Description: o.String()}).Extract()
	if r := refusalOf(err); r.kind == "OverQuota" && r.mentions("'security_group'") {
		return group{}, fault.New(provider.ErrCapacity, "cannot create security group %s: the project's quota of security groups is used up; delete some, have the quota raised, or set firewall-mode=global, which needs only one for each model", name)
	} else if err != nil {
		return group{}, explain(err, "create security group "+name)
	}
	return *g, nil
}

// sharedGroups returns a model's among all, and makes one if there is none.
func (s *session) sharedGroups(ctx context.Context, all []group, tags provider.Tags) ([]group, error) {
	model := ownerOf(tags).withToken("")
	if shared := ownedBy(all, model); len(shared) > 0 {
		return shared, nil
	}
	if _, err := s.createGroup(ctx, nameOf(tags, ""), model); err != nil {
		return nil, err
	}
	// Of two processes that each made one, at least one now sees both, and joins them.
	all, err := s.groups(ctx)
	if shared := ownedBy(all, model); err != nil || len(shared) > 0 {
		return shared, err
	}
	return nil, errors.Errorf("security group %s was deleted as soon as it was made; try again", nameOf(tags, ""))
}

// groupsFor readies the groups of a new server, and returns their ids.
func (c *Cloud) groupsFor(ctx context.Context, api *session, spec provider.Spec) ([]string, error) {
	unlock, err := c.models.lock(ctx, spec.Tags.Model)
	if err != nil {
		return nil, err
	}
	defer unlock()
	all, err := api.groups(ctx)
	if err != nil {
		return nil, err
	}
	shared, err := api.sharedGroups(ctx, all, spec.Tags)
	if err != nil {
		return nil, err
	}
	for _, g := range shared {
		if err := api.addRules(ctx, g, sharedRules(g, shared, spec.Rules)); err != nil {
			return nil, err
		}
	}
	return append(defaultGroup(all, spec.Settings), shared[0].ID), nil
}

// deleteGroup fails with provider.ErrInUse if a port has the group.
func (s *session) deleteGroup(ctx context.Context, id string) error {
	err := groups.Delete(ctx, s.neutron, id).Err
	if isGone(err) {
		return nil
	} else if refusalOf(err).kind == "SecurityGroupInUse" {
		return fault.New(provider.ErrInUse, "security group %s is in use", id)
	}
	return explain(err, "delete security group "+id)
}

// regroup takes some groups off a port, and puts some on. Neutron takes only the
// whole list, so the revision guards whatever others have changed meanwhile.
func (s *session) regroup(ctx context.Context, p port, add, drop []string) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		wanted := append(only(p.Groups, func(id string) bool { return !slices.Contains(drop, id) }), add...)
		wanted = append([]string{}, slices.Compact(slices.Sorted(slices.Values(wanted)))...) // Never null.
		if slices.Equal(wanted, slices.Sorted(slices.Values(p.Groups))) {
			return nil
		}
		err := ports.Update(ctx, s.neutron, p.ID, ports.UpdateOpts{SecurityGroups: &wanted, RevisionNumber: p.Revision}).Err
		if refusalOf(err).status == http.StatusPreconditionFailed && attempt < attempts {
			var fresh port
			if err = ports.Get(ctx, s.neutron, p.ID).ExtractInto(&fresh); err == nil {
				p = fresh
				continue
			}
		}
		if refusalOf(err).kind == "PortNotFound" {
			return nil
		}
		return explain(err, "change the security groups of server "+p.Server)
	}
}
