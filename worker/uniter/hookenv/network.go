package hookenv

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/network"
)

// bindingNames lists the charm's endpoints and extra bindings in order.
func (c *Context) bindingNames() []string {
	all := slices.Sorted(maps.Keys(c.Replica.ApplicationFor(c.Unit).Bindings))
	return slices.DeleteFunc(all, func(name string) bool { return name == network.AllEndpoints })
}

func (c *Context) checkBinding(name string) error {
	if known := c.bindingNames(); !slices.Contains(known, name) {
		return fault.New(errors.NotFound, "the charm has no endpoint or extra binding %.100q; use one of %s", name, strings.Join(known, ", "))
	}
	return nil
}

func (c *Context) spaceOf(endpoint string) string {
	return c.Replica.ApplicationFor(c.Unit).Bindings.SpaceOf(endpoint)
}

// addressOn returns the unit's address on an endpoint.
func (c *Context) addressOn(endpoint string) string {
	return network.AddressIn(c.spaceOf(endpoint), c.Replica.Machine.Address, c.Replica.Machine.Links)
}

// What network-get prints. The keys that only YAML has are older names, which
// some charms still read.
type (
	networkInfo struct {
		Bind    []bindInterface `json:"bind-addresses" yaml:"bind-addresses"`
		Egress  []string        `json:"egress-subnets" yaml:"egress-subnets"`
		Ingress []string        `json:"ingress-addresses" yaml:"ingress-addresses"`
	}
	bindInterface struct {
		MAC       string        `json:"mac-address" yaml:"mac-address"`
		Name      string        `json:"interface-name" yaml:"interface-name"`
		Addresses []bindAddress `json:"addresses" yaml:"addresses"`
		OldMAC    string        `json:"-" yaml:"macaddress"`
		OldName   string        `json:"-" yaml:"interfacename"`
	}
	bindAddress struct {
		Hostname string `json:"hostname" yaml:"hostname"`
		Value    string `json:"value" yaml:"value"`
		CIDR     string `json:"cidr" yaml:"cidr"`
		OldValue string `json:"-" yaml:"address"`
	}
)

// add lists an address under its interface. The link may be the zero one.
func (n *networkInfo) add(address string, link network.Link) {
	i := slices.IndexFunc(n.Bind, func(b bindInterface) bool { return b.Name == link.Interface && b.MAC == link.MAC })
	if i < 0 {
		i = len(n.Bind)
		n.Bind = append(n.Bind, bindInterface{MAC: link.MAC, Name: link.Interface, OldMAC: link.MAC, OldName: link.Interface})
	}
	bound := bindAddress{Value: address, OldValue: address}
	if link.Address.IsValid() {
		bound.CIDR = link.Address.Masked().String()
	}
	n.Bind[i].Addresses = append(n.Bind[i].Addresses, bound)
	n.Ingress = append(n.Ingress, address)
}

// networkOf describes a binding: the unit's address on it, and then any others
// in its space.
func (c *Context) networkOf(binding string) (networkInfo, error) {
	space, address, links := c.spaceOf(binding), c.addressOn(binding), c.Replica.Machine.Links
	var link network.Link
	if i := slices.IndexFunc(links, func(l network.Link) bool { return l.Address.Addr().String() == address }); i >= 0 {
		link = links[i]
	}
	info := networkInfo{Egress: hook.EgressSubnets(address, c.Replica.Machine.ModelConfig.EgressSubnets())}
	// A host that the operator added may be known only by its name.
	if ip, err := netip.ParseAddr(address); err == nil && link.Interface == "" {
		if link, err = ownLink(ip, link); err != nil {
			return info, errors.Annotate(err, "cannot list the machine's interfaces")
		}
	}
	info.add(address, link)
	for _, l := range links {
		if other := l.Address.Addr().String(); l.Space == space && space != network.DefaultSpace && other != address {
			info.add(other, l)
		}
	}
	return info, nil
}

// ownLink finds an address on the machine's interfaces, or returns fallback.
func ownLink(ip netip.Addr, fallback network.Link) (network.Link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return fallback, err
	}
	for _, device := range interfaces {
		addresses, err := device.Addrs()
		if err != nil {
			return fallback, err
		}
		for _, address := range addresses {
			// The loopback interface answers for its whole subnet.
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && (prefix.Addr() == ip || ip.IsLoopback() && prefix.Contains(ip)) {
				return network.Link{Interface: device.Name, MAC: device.HardwareAddr.String(), Address: netip.PrefixFrom(ip, prefix.Bits())}, nil
			}
		}
	}
	return fallback, nil
}

func (c *Context) networkGet(in *invocation) error {
	relation := relationFlag(in)
	selectors := map[string]*bool{
		"bind-address":    in.Bool("bind-address", false, "print the address to listen on"),
		"ingress-address": in.Bool("ingress-address", false, "print the address to give to others"),
		"egress-subnets":  in.Bool("egress-subnets", false, "print the networks that the unit's traffic comes from"),
		"primary-address": in.Bool("primary-address", false, "the same as --bind-address"),
	}
	if err := in.parse("binding", 1, 1); err != nil {
		return err
	}
	// A unit has one address for all the relations of an endpoint, but charms
	// tell by this error that a relation has gone.
	if *relation != "" {
		if _, err := c.findRelation(*relation); err != nil {
			return err
		}
	}
	if err := c.checkBinding(in.Arg(0)); err != nil {
		return errors.Annotatef(err, "no network config found for binding %.100q", in.Arg(0))
	}
	info, err := c.networkOf(in.Arg(0))
	if err != nil {
		return err
	}
	address := info.Ingress[0]
	values := map[string]any{"bind-address": address, "ingress-address": address, "primary-address": address, "egress-subnets": info.Egress}
	maps.DeleteFunc(values, func(key string, _ any) bool { return !*selectors[key] })
	switch chosen := slices.Collect(maps.Values(values)); {
	case len(chosen) == 0:
		return in.print(info)
	case len(chosen) == 1:
		return in.print(chosen[0])
	case *selectors["primary-address"]:
		return usage("--primary-address must be the only flag; use --bind-address with others")
	}
	return in.print(values)
}
