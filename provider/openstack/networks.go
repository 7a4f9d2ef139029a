package openstack

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

type neutronNetwork struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Project  string   `json:"project_id"`
	Shared   bool     `json:"shared"`
	External bool     `json:"router:external"`
	Subnets  []string `json:"subnets"`
	// PortSecurity is nil on a cloud where it cannot be turned off.
	PortSecurity *bool `json:"port_security_enabled"`
}

// filters reports whether its ports take security groups.
func (n neutronNetwork) filters() bool { return n.PortSecurity == nil || *n.PortSecurity }

type port struct {
	ID           string     `json:"id"`
	Server       string     `json:"device_id"`
	FixedIPs     []ports.IP `json:"fixed_ips"`
	Groups       []string   `json:"security_groups"`
	PortSecurity *bool      `json:"port_security_enabled"`
	Revision     *int       `json:"revision_number"`
}

func (p port) filters() bool { return p.PortSecurity == nil || *p.PortSecurity }

func (s *session) networks(ctx context.Context) ([]neutronNetwork, error) {
	return list(ctx, "networks", networks.List(s.neutron, nil), into[neutronNetwork](networks.ExtractNetworksInto), func(n neutronNetwork) string { return n.ID })
}

// joinable reports whether the project's servers can be on a network. Others are
// listed too: external ones, and for an administrator everybody's.
func (s *session) joinable(n neutronNetwork) bool {
	return len(n.Subnets) > 0 && (n.Shared || n.Project == s.project)
}

func (s *session) ports(ctx context.Context, filter ports.ListOpts) ([]port, error) {
	return list(ctx, "ports", ports.List(s.neutron, filter), into[port](ports.ExtractPortsInto), func(p port) string { return p.ID })
}

func (s *session) subnetsOf(ctx context.Context, of []neutronNetwork) ([]subnets.Subnet, error) {
	all, err := list(ctx, "subnets", subnets.List(s.neutron, nil), subnets.ExtractSubnets, func(s subnets.Subnet) string { return s.ID })
	return only(all, func(s subnets.Subnet) bool {
		return slices.ContainsFunc(of, func(n neutronNetwork) bool { return n.ID == s.NetworkID })
	}), err
}

// Subnets implements provider.Networker.
func (c *Cloud) Subnets(ctx context.Context) ([]network.Subnet, error) {
	api, err := c.keystone.session(ctx)
	if err != nil {
		return nil, err
	}
	all, err := api.networks(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := api.subnetsOf(ctx, only(all, api.joinable))
	if err != nil {
		return nil, err
	}
	var found []network.Subnet
	for _, subnet := range listed {
		if cidr, err := netip.ParsePrefix(subnet.CIDR); err == nil {
			found = append(found, network.Subnet{CIDR: cidr, Space: network.DefaultSpace})
		}
	}
	slices.SortFunc(found, func(a, b network.Subnet) int { return a.CIDR.Compare(b.CIDR) })
	return slices.Compact(found), nil
}

func (l *launch) chooseNetworks(ctx context.Context) error {
	all, err := l.session.networks(ctx)
	if err != nil {
		return err
	}
	joinable := only(all, l.joinable)
	for name := range strings.SplitSeq(l.spec.Settings.Get("network"), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		chosen, err := chooseNetwork(joinable, "network", name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(l.networks, func(n neutronNetwork) bool { return n.ID == chosen.ID }) {
			l.networks = append(l.networks, chosen)
		}
	}
	if len(l.networks) == 0 {
		if internal := only(joinable, func(n neutronNetwork) bool { return !n.External }); len(internal) > 0 {
			joinable = internal
		}
		chosen, err := chooseNetwork(joinable, "network", "")
		if err != nil {
			return err
		}
		l.networks = append(l.networks, chosen)
	}
	if l.spec.Constraints[constraints.AllocatePublicIP] != "true" {
		return nil
	}
	external, err := chooseNetwork(only(all, func(n neutronNetwork) bool { return n.External }), "external-network", l.spec.Settings.Get("external-network"))
	l.external = external.ID
	return err
}

// chooseNetwork returns the one that a setting names, or else the only one.
func chooseNetwork(among []neutronNetwork, setting, nameOrID string) (neutronNetwork, error) {
	found := only(among, func(n neutronNetwork) bool { return nameOrID == "" || n.ID == nameOrID || n.Name == nameOrID })
	if len(found) == 1 {
		return found[0], nil
	}
	var names, ids []string
	for _, n := range among {
		names = append(names, cmp.Or(n.Name, n.ID))
	}
	for _, n := range found {
		ids = append(ids, n.ID)
	}
	slices.Sort(names)
	refuse := func(format string, args ...any) (neutronNetwork, error) {
		return neutronNetwork{}, fault.New(provider.ErrPermanent, format, args...)
	}
	kind := strings.ReplaceAll(setting, "-", " ")
	switch {
	case len(among) == 0:
		return refuse("the project has no %s that it can use; create one with a subnet, or ask the cloud's operator", kind)
	case nameOrID == "":
		return refuse("the project has several %ss; set the model setting %s to one of: %s", kind, setting, choices(names))
	case len(found) == 0:
		return refuse("the project can use no %s called %.60q; set the model setting %s to one of: %s", kind, nameOrID, setting, choices(names))
	}
	return refuse("several %ss are called %.60q; set the model setting %s to the id of one: %s", kind, nameOrID, setting, choices(ids))
}

// allFilter reports whether Nova can be given the groups. It would put them on
// every port, and fail the build if one has no port security.
func (l *launch) allFilter() bool {
	return len(only(l.networks, neutronNetwork.filters)) == len(l.networks)
}

// connect finishes a running server's networking, and describes it.
func (l *launch) connect(ctx context.Context, server *servers.Server, instance *provider.Instance) error {
	subnets, err := l.subnetsOf(ctx, l.networks)
	if err != nil {
		return err
	}
	instance.Links = linksOf(server, subnets)

	lateGroups := len(l.groups) > 0 && !l.allFilter()
	if !lateGroups && l.external == "" {
		return nil
	}
	attached, err := l.ports(ctx, ports.ListOpts{DeviceID: server.ID})
	if err != nil {
		return err
	}
	for _, p := range only(attached, func(p port) bool { return lateGroups && p.filters() }) {
		if err := l.regroup(ctx, p, l.groups, p.Groups); err != nil {
			return err
		}
	}
	if l.external != "" {
		instance.PublicAddress, err = l.allocateAddress(ctx, attached, instance.Address)
	}
	return err
}

func (l *launch) allocateAddress(ctx context.Context, attached []port, fixed string) (string, error) {
	i := slices.IndexFunc(attached, func(p port) bool {
		return slices.ContainsFunc(p.FixedIPs, func(ip ports.IP) bool { return ip.IPAddress == fixed })
	})
	if i < 0 {
		return "", errors.Errorf("server %s has no port with its address %s; try again", l.made, fixed)
	}
	// It is attached from its first moment, so that nothing takes it for a leftover.
	ip, err := floatingips.Create(ctx, l.neutron, floatingips.CreateOpts{
		FloatingNetworkID: l.external, PortID: attached[i].ID, FixedIP: fixed, Description: ownerOf(l.spec.Tags).String(),
	}).Extract()
	if err != nil {
		return "", explain(err, "allocate a floating IP")
	}
	return ip.FloatingIP, nil
}

func linksOf(server *servers.Server, among []subnets.Subnet) []network.Link {
	var links []network.Link
	for _, a := range addressesOf(server) {
		for _, subnet := range among {
			if cidr, err := netip.ParsePrefix(subnet.CIDR); err == nil && !a.floating && cidr.Contains(a.ip) {
				links = append(links, network.Link{MAC: a.mac, Address: netip.PrefixFrom(a.ip, cidr.Bits()), Gateway: subnet.GatewayIP, Space: network.DefaultSpace})
				break
			}
		}
	}
	return links
}
