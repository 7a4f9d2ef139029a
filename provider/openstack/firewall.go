package openstack

import (
	"cmp"
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider"
)

// firewall is one pass over a model's groups.
type firewall struct {
	*session
	want provider.Firewall

	// What the project had when the pass began.
	groups []group
	ports  map[string][]port // by server; only those that take groups

	shared []group
	// failure is the first, which does not end the pass.
	failure error
}

// SetFirewall implements provider.Firewaller.
//
// All members are in the model's shared group. One with rules of its own also has
// a group of its own, for only as long as that, since a project often has just ten.
func (c *Cloud) SetFirewall(ctx context.Context, want provider.Firewall) error {
	if want.Settings.FirewallMode() == modelconfig.FirewallNone || len(want.Members) == 0 {
		return nil
	}
	api, err := c.keystone.session(ctx)
	if err != nil {
		return err
	}
	unlock, err := c.models.lock(ctx, want.Tags.Model)
	if err != nil {
		return err
	}
	defer unlock()
	f := &firewall{session: api, want: want, ports: map[string][]port{}}
	if err := f.read(ctx); err != nil {
		return err
	}
	members := only(want.Members, func(m provider.Member) bool { return len(f.ports[m.InstanceID]) > 0 })
	if len(members) == 0 {
		return nil
	}
	f.share(ctx)
	// Those that may give a group up go before those that may need one.
	slices.SortStableFunc(members, func(a, b provider.Member) int { return min(len(a.Rules), 1) - min(len(b.Rules), 1) })
	for _, m := range members {
		f.enclose(ctx, m)
	}
	return f.failure
}

func (f *firewall) note(err error) (ok bool) {
	f.failure = cmp.Or(f.failure, err)
	return err == nil
}

func (f *firewall) read(ctx context.Context) (err error) {
	if f.groups, err = f.session.groups(ctx); err != nil {
		return err
	}
	all, err := f.session.ports(ctx, ports.ListOpts{ProjectID: f.project})
	for _, p := range only(all, port.filters) {
		f.ports[p.Server] = append(f.ports[p.Server], p)
	}
	return err
}

// share brings the shared group, and any duplicates that matter, into line.
func (f *firewall) share(ctx context.Context) {
	shared, err := f.sharedGroups(ctx, f.groups, f.want.Tags)
	if !f.note(err) {
		return
	}
	for i, g := range shared {
		if i == 0 || f.isAttached(g) || !f.discard(ctx, g) {
			f.shared = append(f.shared, g)
		}
	}
	for _, g := range f.shared {
		f.note(f.setRules(ctx, g, sharedRules(g, f.shared, f.want.Rules)))
	}
}

// enclose gives a member its groups.
func (f *firewall) enclose(ctx context.Context, m provider.Member) {
	own, spare := f.ownGroups(ctx, m)
	attached := f.ports[m.InstanceID]
	isOutside := func(p port) bool {
		return !slices.ContainsFunc(f.shared, func(g group) bool { return slices.Contains(p.Groups, g.ID) })
	}
	if len(f.shared) > 0 && slices.ContainsFunc(attached, isOutside) {
		spare = append(spare, f.formerGroups(ctx, m)...)
	}
	for _, p := range attached {
		add := append(defaultGroup(f.groups, f.want.Settings), idsOf(own)...)
		if len(f.shared) > 0 && isOutside(p) {
			add = append(add, f.shared[0].ID)
		}
		f.note(f.regroup(ctx, p, add, idsOf(spare)))
	}
	for _, g := range spare {
		f.discard(ctx, g)
	}
}

// ownGroups sets the rules of a member's own group. It returns that, if the member
// needs one, and those that it no longer needs.
func (f *firewall) ownGroups(ctx context.Context, m provider.Member) (own, spare []group) {
	if m.Token == "" { // Its group would pass for the shared one.
		if len(m.Rules) > 0 {
			f.note(errors.Errorf("cannot open the ports of server %s, which has no token; set firewall-mode=global", m.InstanceID))
		}
		return nil, nil
	}
	who := ownerOf(f.want.Tags).withToken(m.Token)
	existing := ownedBy(f.groups, who)
	if len(existing) == 0 && len(m.Rules) > 0 {
		g, err := f.createGroup(ctx, nameOf(f.want.Tags, m.Machine), who)
		if !f.note(err) {
			return nil, nil
		}
		existing = []group{g}
	}
	for i, g := range existing {
		var wanted []rule
		if i == 0 {
			wanted = admitting(m.Rules)
		}
		// This also takes out Neutron's rules for outgoing traffic, which is the shared
		// group's affair, and closes a spare group that proves to be in use elsewhere.
		f.note(f.setRules(ctx, g, wanted))
		if len(wanted) > 0 || f.isCustomised(g) {
			own = append(own, g)
		} else {
			spare = append(spare, g)
		}
	}
	return own, spare
}

// formerGroups returns those that an adopted server has from the model that it
// was made for. They admit what this model has not asked for, and no controller
// may be left to remove them.
func (f *firewall) formerGroups(ctx context.Context, m provider.Member) []group {
	server, err := f.server(ctx, m.InstanceID)
	if errors.Is(err, errors.NotFound) || !f.note(err) {
		return nil
	}
	former := ownerOf(tagsOf(server))
	if former.model == f.want.Tags.Model {
		return nil
	}
	found := append(ownedBy(f.groups, former), ownedBy(f.groups, former.withToken(""))...)
	return only(found, func(g group) bool { return !f.isCustomised(g) })
}

func (f *firewall) isAttached(g group) bool {
	for _, attached := range f.ports {
		if slices.ContainsFunc(attached, func(p port) bool { return slices.Contains(p.Groups, g.ID) }) {
			return true
		}
	}
	return false
}

// isCustomised reports whether deleting a group would lose a rule that was added
// by hand: one of its own, or one elsewhere that names it.
func (f *firewall) isCustomised(g group) bool {
	return slices.ContainsFunc(f.groups, func(other group) bool {
		return slices.ContainsFunc(other.Rules, func(r rules.SecGroupRule) bool {
			return (other.ID == g.ID || r.RemoteGroupID == g.ID) && byHand(r)
		})
	})
}

// discard deletes a group unless somebody needs it, and reports whether it is gone.
func (f *firewall) discard(ctx context.Context, g group) bool {
	if f.isCustomised(g) {
		return false
	}
	err := f.deleteGroup(ctx, g.ID)
	return !errors.Is(err, provider.ErrInUse) && f.note(err)
}
