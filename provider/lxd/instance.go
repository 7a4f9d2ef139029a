package lxd

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

// The statuses that matter.
const (
	running = "Running"
	stopped = "Stopped"
	broken  = "Error"
)

type device = map[string]string

// instance is as LXD describes one.
type instance struct {
	Name, Status, Description, Architecture string

	Config map[string]string
	// These two have the profiles applied.
	Expanded map[string]string `json:"expanded_config"`
	Devices  map[string]device `json:"expanded_devices"`

	State struct {
		Network map[string]struct {
			MAC       string `json:"hwaddr"`
			Addresses []struct{ Address, Netmask, Scope string }
		}
	}
}

func (i instance) describe() provider.Instance {
	described := provider.Instance{ID: i.Name, Tags: i.tags(), Links: i.links(), Hardware: i.hardware()}
	if len(described.Links) > 0 {
		described.Address = described.Links[0].Address.Addr().String()
	}
	return described
}

// links returns the addresses of the instance's own devices, IPv4 first. Those of
// a bridge that was made inside it reach nobody else.
func (i instance) links() (links []network.Link) {
	for _, name := range devicesOf(i.Devices, "nic") {
		mac := cmp.Or(i.Devices[name]["hwaddr"], i.Config["volatile."+name+".hwaddr"])
		for _, inside := range slices.Sorted(maps.Keys(i.State.Network)) {
			seen := i.State.Network[inside]
			for _, a := range seen.Addresses {
				prefix, err := netip.ParsePrefix(a.Address + "/" + a.Netmask)
				if err == nil && a.Scope == "global" && strings.EqualFold(seen.MAC, mac) {
					links = append(links, network.Link{Interface: inside, MAC: seen.MAC, Address: prefix})
				}
			}
		}
	}
	slices.SortStableFunc(links, func(a, b network.Link) int { return a.Address.Addr().BitLen() - b.Address.Addr().BitLen() })
	return links
}

// hardware gives the limits that the instance has. Without one, it shares the host's.
func (i instance) hardware() string {
	words := []string{"arch=" + constraints.ArchOf(i.Architecture)}
	if _, err := strconv.Atoi(i.Expanded["limits.cpu"]); err == nil {
		words = append(words, "cores="+i.Expanded["limits.cpu"])
	}
	if mib, ok := strings.CutSuffix(i.Expanded["limits.memory"], "MiB"); ok {
		words = append(words, "mem="+mib+"M")
	}
	if mib, ok := strings.CutSuffix(i.Devices[rootOf(i.Devices)]["size"], "MiB"); ok {
		words = append(words, "root-disk="+mib+"M")
	}
	return strings.Join(words, " ")
}

// devicesOf returns the names of those of one type, in order.
func devicesOf(devices map[string]device, kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(devices)), func(name string) bool { return devices[name]["type"] != kind })
}

// rootOf returns the name of the root disk, if there is one.
func rootOf(devices map[string]device) string {
	for _, name := range devicesOf(devices, "disk") {
		if devices[name]["path"] == "/" {
			return name
		}
	}
	return ""
}
