package lxdhost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/network"
)

// layout is the host's network at one moment, as ip tells it.
type layout struct {
	links  []link
	routes []route
}

type link struct {
	Index  int    `json:"ifindex"`
	Name   string `json:"ifname"`
	MAC    string `json:"address"`
	OwnMAC string `json:"permaddr"`
	MTU    int    `json:"mtu"`
	// Master is the bond or bridge that it is part of.
	Master string `json:"master"`
	Info   struct {
		Kind string `json:"info_kind"`
	} `json:"linkinfo"`
	Addresses []address `json:"addr_info"`
}

type address struct {
	IP            netip.Addr `json:"local"`
	Bits          int        `json:"prefixlen"`
	Broadcast     string     `json:"broadcast"`
	Scope         string     `json:"scope"`
	Metric        int        `json:"metric"`
	NoPrefixRoute bool       `json:"noprefixroute"`
	// Dynamic means that it lapses after Lifetime seconds, unless renewed.
	Dynamic  bool  `json:"dynamic"`
	Lifetime int64 `json:"valid_life_time"`
}

// route has the words that would add it again, after its family's flag.
type route []string

func (a address) prefix() netip.Prefix { return netip.PrefixFrom(a.IP, a.Bits) }

// lasting is false for what the kernel makes from a router's advertisements.
func (a address) lasting() bool { return a.IP.Is4() || !a.Dynamic }

func (l link) isBridge() bool { return l.Info.Kind == "bridge" || l.Info.Kind == "openvswitch" }

func (l link) has(want address) bool {
	return slices.ContainsFunc(l.Addresses, func(a address) bool { return a.prefix() == want.prefix() })
}

func readLayout(ctx context.Context) (layout, error) {
	var now layout
	listed, err := ip(ctx, "-json", "-details", "address", "show")
	if err != nil {
		return now, err
	}
	if err := json.Unmarshal(listed, &now.links); err != nil {
		return now, errors.Annotate(err, "cannot read the host's interfaces")
	}
	for i := range now.links {
		// Each interface makes its own link-local address.
		now.links[i].Addresses = slices.DeleteFunc(now.links[i].Addresses, func(a address) bool { return a.IP.Is6() && a.Scope == "link" })
	}
	for _, family := range []string{"-4", "-6"} {
		if listed, err = ip(ctx, family, "-oneline", "route", "show", "table", "all"); err != nil {
			return now, err
		}
		now.routes = append(now.routes, parseRoutes(family, string(listed))...)
	}
	return now, nil
}

func ip(ctx context.Context, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "ip", args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.Annotate(err, lastLine(failed.Stderr))
	}
	return out, errors.Annotate(err, "cannot read the host's network with ip")
}

// parseRoutes leaves out those that come with an address. It reads ip's text and
// not its JSON, since the text is also the command, whatever a route's options.
func parseRoutes(family, text string) (routes []route) {
	for line := range strings.Lines(text) {
		r := route{family}
		for word := range strings.FieldsSeq(line) {
			if r[len(r)-1] == "expires" {
				word = strings.TrimSuffix(word, "sec")
			}
			if !slices.Contains([]string{`\`, "linkdown", "dead", "offload", "rt_offload"}, word) {
				r = append(r, word)
			}
		}
		if len(r) > 1 && !r.says("proto", "kernel") {
			routes = append(routes, r)
		}
	}
	return routes
}

func (r route) says(key, value string) bool {
	for i := range len(r) - 1 {
		if r[i] == key && r[i+1] == value {
			return true
		}
	}
	return false
}

func (r route) lasting() bool { return !r.says("proto", "ra") && !slices.Contains(r, "expires") }

// routesOf puts those with no gateway first, since the others may need them.
func (n layout) routesOf(name string) []route {
	var direct, indirect []route
	for _, r := range n.routes {
		switch {
		case !r.says("dev", name):
		case slices.Contains(r, "via"):
			indirect = append(indirect, r)
		default:
			direct = append(direct, r)
		}
	}
	return append(direct, indirect...)
}

func (n layout) link(name string) (link, bool) {
	i := slices.IndexFunc(n.links, func(l link) bool { return l.Name == name })
	if i < 0 {
		return link{}, false
	}
	return n.links[i], true
}

// top follows an interface up to the bond or bridge that speaks for it.
func (n layout) top(l link) link {
	if master, ok := n.link(l.Master); ok {
		return n.top(master)
	}
	return l
}

// uplink returns the interface on a container's network. A bond, its members,
// their VLANs and a bridge may all have one MAC, so the subnet tells them apart.
func (n layout) uplink(nic network.NIC) (link, error) {
	found := false
	for _, l := range n.links {
		if nic.HostMAC == "" || !strings.EqualFold(l.MAC, nic.HostMAC) && !strings.EqualFold(l.OwnMAC, nic.HostMAC) {
			continue
		}
		found = true
		if l = n.top(l); slices.ContainsFunc(l.Addresses, func(a address) bool { return a.prefix().Contains(nic.Address.Addr()) }) {
			return l, nil
		}
	}
	if !found {
		return link{}, permanent("the host has no interface with the MAC %.40q; make the cloud's record of its interfaces match them", nic.HostMAC)
	}
	return link{}, errors.Errorf("the host's interface with the MAC %s has no address in %s; bring it up as the cloud describes it", nic.HostMAC, nic.Address.Masked())
}

// bridgeName returns a free name for the bridge on an interface.
func (n layout) bridgeName(port string) (string, error) {
	const maxName = 15
	for _, name := range []string{"br-" + port, fmt.Sprintf("br-%.5x", sha256.Sum256([]byte(port)))} {
		// The name is also used for files and a unit.
		plain := strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
		if _, taken := n.link(name); plain && !taken && len(name) <= maxName {
			return name, nil
		}
	}
	return "", permanent("the names for a bridge on %s are taken; remove the host's unused br- interfaces", port)
}

// lacks names something that a port had and that its bridge has not, if anything.
func (n layout) lacks(m move) error {
	bridge, _ := n.link(m.bridge)
	if port, _ := n.link(m.port.Name); port.Master != m.bridge {
		return errors.Errorf("%s did not join it", m.port.Name)
	}
	for _, a := range m.port.Addresses {
		if a.lasting() && !bridge.has(a) {
			return errors.Errorf("it did not get the address %s", a.prefix())
		}
	}
	for _, was := range m.routes {
		same := func(r route) bool { return slices.Equal(r[:2], was[:2]) }
		if was[1] == "default" && was.lasting() && !slices.ContainsFunc(n.routesOf(m.bridge), same) {
			return errors.New("it did not get the default route")
		}
	}
	return nil
}
