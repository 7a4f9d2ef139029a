package lxd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/network"
)

// connect gives an instance nics in place of the default profile's, if there are any.
func (c *Cloud) connect(r *request, server Server, defaults profile, nics []network.NIC) error {
	inherited := devicesOf(defaults.Devices, "nic")
	switch {
	case len(nics) == 0 && len(inherited) == 0:
		return permanent("LXD's default profile has no network; run `lxd init --auto` on its host, or add one with `lxc profile device add`")
	case len(nics) == 0:
		return nil
	case c.Bridge == nil:
		return permanent("only a container on a machine can be bridged onto its host's networks")
	}
	for _, name := range inherited {
		r.Devices[name] = device{"type": "none"}
	}
	nics = slices.Clone(nics)
	for i := range nics {
		nic := &nics[i]
		nic.Interface = cmp.Or(nic.Interface, fmt.Sprint("eth", i))
		bridge, err := c.Bridge(*nic)
		if err != nil {
			return errors.Annotatef(err, "cannot bridge %s", nic.Interface)
		}
		d := device{"type": "nic", "nictype": "bridged", "parent": bridge, "name": nic.Interface}
		if nic.MAC != "" {
			d["hwaddr"] = nic.MAC
		}
		if nic.MTU > 0 {
			d["mtu"] = fmt.Sprint(nic.MTU)
		}
		r.Devices[nic.Interface] = d
	}
	return r.seed(server, "network-config", networkConfig(nics))
}

// networkConfig is in cloud-init's first format, whose gateways it can write for
// both netplan and ifupdown. Only the first gateway of each family is used.
func networkConfig(nics []network.NIC) []byte {
	type subnet struct {
		Type    string   `json:"type"`
		Address string   `json:"address,omitempty"`
		Gateway string   `json:"gateway,omitempty"`
		DNS     []string `json:"dns_nameservers,omitempty"`
		Search  []string `json:"dns_search,omitempty"`
	}
	type physical struct {
		Type    string   `json:"type"`
		Name    string   `json:"name"`
		Subnets []subnet `json:"subnets"`
	}
	var interfaces []physical
	routed := map[string]bool{}
	for _, nic := range nics {
		s := subnet{Type: "static", Address: nic.Address.String(), DNS: nic.DNS, Search: nic.Search}
		if !nic.Address.IsValid() {
			s = subnet{Type: "dhcp4"}
		} else if nic.Address.Addr().Is6() {
			s.Type = "static6"
		}
		if s.Address != "" && !routed[s.Type] {
			s.Gateway, routed[s.Type] = nic.Gateway, nic.Gateway != ""
		}
		i := slices.IndexFunc(interfaces, func(p physical) bool { return p.Name == nic.Interface })
		if i < 0 {
			i, interfaces = len(interfaces), append(interfaces, physical{Type: "physical", Name: nic.Interface})
		}
		interfaces[i].Subnets = append(interfaces[i].Subnets, s)
	}
	text, _ := json.Marshal(map[string]any{"version": 1, "config": interfaces}) // It holds only text.
	return text
}
