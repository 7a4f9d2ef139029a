package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"

	"github.com/reeve-project/reeve/internal/network"
)

// rule is what a security group's rule means, in the one form that lets rules be
// compared. A zero field matches anything.
type rule struct {
	egress, ipv6 bool
	protocol     string
	from, to     int
	// At most one of these says who is at the other end.
	prefix, group, addressGroup string
}

func (r rule) normal() rule {
	switch r.protocol {
	case "6":
		r.protocol = "tcp"
	case "17":
		r.protocol = "udp"
	case "1", "58", "icmp", "icmpv6", "ipv6-icmp":
		if r.protocol = "icmp"; r.ipv6 {
			r.protocol = "ipv6-icmp"
		}
	}
	if r.from == 1 && r.to == 65535 {
		r.from, r.to = 0, 0
	}
	if prefix, err := netip.ParsePrefix(r.prefix); err == nil {
		if r.prefix = prefix.Masked().String(); prefix.Bits() == 0 {
			r.prefix = ""
		}
	}
	return r
}

func (r rule) String() string {
	if r.egress {
		return "outgoing traffic"
	} else if r.group != "" {
		return "traffic between the model's machines"
	}
	return fmt.Sprint(network.PortRange{Protocol: r.protocol, From: r.from, To: r.to}, " from ", cmp.Or(r.prefix, "anywhere"))
}

func meaningOf(r rules.SecGroupRule) rule {
	return rule{
		egress: r.Direction == string(rules.DirEgress), ipv6: r.EtherType == string(rules.EtherType6),
		protocol: r.Protocol, from: r.PortRangeMin, to: r.PortRangeMax,
		prefix: r.RemoteIPPrefix, group: r.RemoteGroupID, addressGroup: r.RemoteAddressGroupID,
	}.normal()
}

func admitting(wanted []network.Rule) []rule {
	var all []rule
	for _, r := range wanted {
		all = append(all, rule{ipv6: r.Source.Addr().Is6(), protocol: r.Ports.Protocol, from: r.Ports.From, to: r.Ports.To, prefix: r.Source.String()}.normal())
	}
	return all
}

// byHand reports whether a rule is an operator's: neither Reeve's, nor one of the
// two that Neutron gives each new group.
func byHand(r rules.SecGroupRule) bool {
	meaning := meaningOf(r)
	return r.Description != ownRule && meaning != rule{egress: true, ipv6: meaning.ipv6}
}

// sharedRules returns what one of a model's shared groups should have. There is
// one unless something has gone wrong, and then each admits the others' members.
func sharedRules(g group, shared []group, wanted []network.Rule) []rule {
	var all []rule
	for _, ipv6 := range []bool{false, true} {
		for _, peer := range shared {
			all = append(all, rule{ipv6: ipv6, group: peer.ID})
		}
		// An operator may replace the rule that lets everything out with narrower ones.
		open := rule{egress: true, ipv6: ipv6}
		narrowed := slices.ContainsFunc(g.Rules, func(r rules.SecGroupRule) bool { return meaningOf(r).egress && meaningOf(r).ipv6 == ipv6 })
		if has(g, open) || !narrowed {
			all = append(all, open)
		}
	}
	return append(all, admitting(wanted)...)
}

func has(g group, wanted rule) bool {
	return slices.ContainsFunc(g.Rules, func(r rules.SecGroupRule) bool { return meaningOf(r) == wanted })
}

// addRules adds those that a group lacks. It adds them singly, since Neutron
// refuses a whole batch for one that somebody has just added.
func (s *session) addRules(ctx context.Context, g group, wanted []rule) error {
	for i, r := range wanted {
		if has(g, r) || slices.Contains(wanted[:i], r) {
			continue
		}
		request := rules.CreateOpts{
			SecGroupID: g.ID, Description: ownRule, Direction: rules.DirIngress, EtherType: rules.EtherType4,
			Protocol: rules.RuleProtocol(r.protocol), PortRangeMin: r.from, PortRangeMax: r.to, RemoteIPPrefix: r.prefix, RemoteGroupID: r.group,
		}
		if r.egress {
			request.Direction = rules.DirEgress
		}
		if r.ipv6 {
			request.EtherType = rules.EtherType6
		}
		if err := rules.Create(ctx, s.neutron, request).Err; err != nil && refusalOf(err).kind != "SecurityGroupRuleExists" {
			return explain(err, fmt.Sprintf("allow %s in security group %s", r, g.ID))
		}
	}
	return nil
}

// setRules adds before it deletes, so that a changed rule leaves no gap. It deletes
// even if it could not add: that closes what should be closed, and frees quota.
func (s *session) setRules(ctx context.Context, g group, wanted []rule) error {
	first := s.addRules(ctx, g, wanted)
	for _, r := range g.Rules {
		if byHand(r) || slices.Contains(wanted, meaningOf(r)) {
			continue
		}
		if err := rules.Delete(ctx, s.neutron, r.ID).Err; !isGone(err) {
			first = cmp.Or(first, explain(err, "delete a rule of security group "+g.ID))
		}
	}
	return first
}
