package maas

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/network"
)

// status is MAAS's number for a node's state.
type status int

const (
	ready           status = 4
	reserved        status = 5
	deployed        status = 6
	broken          status = 8
	deploying       status = 9
	allocated       status = 10
	failedDeploy    status = 11
	releasing       status = 12
	failedReleasing status = 13
	erasing         status = 14
	failedErasing   status = 15
	// The statuses from rescue to failedRescueExit all belong to rescue mode.
	rescue           status = 16
	failedRescueExit status = 20
)

func (s status) releasable() bool {
	return slices.Contains([]status{reserved, deployed, broken, deploying, allocated, failedDeploy, failedReleasing, failedErasing}, s)
}

// node is what Reeve reads of a MAAS machine.
type node struct {
	ID            string            `json:"system_id"`
	Hostname      string            `json:"hostname"`
	FQDN          string            `json:"fqdn"`
	Status        status            `json:"status"`
	StatusName    string            `json:"status_name"`
	StatusMessage string            `json:"status_message"`
	Owner         string            `json:"owner"`
	Locked        bool              `json:"locked"`
	Annotations   map[string]string `json:"workload_annotations"`
	Series        string            `json:"distro_series"`
	Zone          named             `json:"zone"`

	Architecture string   `json:"architecture"`
	Cores        int      `json:"cpu_count"`
	Memory       int64    `json:"memory"`
	Tags         []string `json:"tag_names"`
	BootDisk     struct {
		Size int64 `json:"size"`
	} `json:"boot_disk"`

	BootInterface named `json:"boot_interface"`
	Interfaces    []nic `json:"interface_set"`
}

type named struct {
	Name string `json:"name"`
}

type nic struct {
	ID       int      `json:"id"`
	Name     string   `json:"name"`
	MAC      string   `json:"mac_address"`
	Children []string `json:"children"`
	Links    []struct {
		ID      int    `json:"id"`
		Address string `json:"ip_address"`
		Subnet  subnet `json:"subnet"`
	} `json:"links"`
}

type subnet struct {
	CIDR    string   `json:"cidr"`
	Gateway string   `json:"gateway_ip"`
	Space   string   `json:"space"`
	DNS     []string `json:"dns_servers"`
	VLAN    struct {
		MTU int `json:"mtu"`
	} `json:"vlan"`
}

// spaceName returns Reeve's name for a space. MAAS allows blanks in one, which
// no constraint or binding could spell.
func spaceName(name string) string {
	if name == "" || name == "undefined" {
		return network.DefaultSpace
	}
	return strings.ReplaceAll(name, " ", "-")
}

func (n node) String() string { return fmt.Sprintf("node %s (%s)", n.Hostname, n.ID) }

func (n node) hardware() string {
	arch, _, _ := strings.Cut(n.Architecture, "/")
	text := fmt.Sprintf("arch=%s cores=%d mem=%dM", arch, n.Cores, n.Memory)
	if n.BootDisk.Size > 0 {
		text += fmt.Sprintf(" root-disk=%dM", n.BootDisk.Size>>20)
	}
	if len(n.Tags) > 0 {
		text += " tags=" + strings.Join(n.Tags, ",")
	}
	return text + " availability-zone=" + n.Zone.Name
}

// links lists the node's addresses, with its main one first. That is the boot
// interface's or, failing that, that of the nearest bond, bridge or VLAN on it.
func (n node) links() []network.Link {
	nearest := []string{n.BootInterface.Name}
	for i := 0; i < len(nearest); i++ {
		for _, face := range n.Interfaces {
			if face.Name != nearest[i] {
				continue
			}
			for _, child := range face.Children {
				if !slices.Contains(nearest, child) {
					nearest = append(nearest, child)
				}
			}
		}
	}
	var links []network.Link
	for _, face := range n.Interfaces {
		if !slices.Contains(nearest, face.Name) {
			nearest = append(nearest, face.Name)
		}
		for _, link := range face.Links {
			address, err := netip.ParseAddr(link.Address)
			if err != nil {
				continue // The link has no address, or none yet.
			}
			bits := address.BitLen()
			if cidr, err := netip.ParsePrefix(link.Subnet.CIDR); err == nil {
				bits = cidr.Bits()
			}
			links = append(links, network.Link{
				Interface: face.Name, MAC: face.MAC, Address: netip.PrefixFrom(address, bits),
				Gateway: link.Subnet.Gateway, Space: spaceName(link.Subnet.Space),
			})
		}
	}
	slices.SortStableFunc(links, func(a, b network.Link) int {
		return cmp.Or(
			cmp.Compare(slices.Index(nearest, a.Interface), slices.Index(nearest, b.Interface)),
			cmp.Compare(a.Address.Addr().BitLen(), b.Address.Addr().BitLen()))
	})
	return links
}
