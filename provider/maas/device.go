package maas

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

// device is how MAAS knows a container. It is a child of the host's node, so MAAS
// deletes it, and frees its addresses, when that is released.
type device struct {
	ID          string `json:"system_id"`
	Description string `json:"description"`
	Owner       string `json:"owner"`
	Parent      string `json:"parent"`
	Domain      named  `json:"domain"`
	Interfaces  []nic  `json:"interface_set"`
}

// deviceMAC returns the address of a container's nth interface. It follows from
// the token, and MAAS lets no two interfaces share one, so a repeated create makes
// no second device and a lost one can be found.
func deviceMAC(container provider.Tags, n int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", container.Controller, container.Token, n))
	sum[0] = 0x02 // Unicast, and locally administered.
	return net.HardwareAddr(sum[:6]).String()
}

// Reserve implements [provider.Addresser].
func (c *Cloud) Reserve(ctx context.Context, hostID string, container provider.Tags, spaces []string) (provider.Reservation, error) {
	host, err := c.find(ctx, hostID)
	if err == nil && host.tags.Controller != container.Controller {
		err = gone(hostID)
	}
	if err != nil {
		return provider.Reservation{}, err
	}
	uplinks, err := host.uplinks(spaces)
	if err != nil {
		return provider.Reservation{}, err
	}
	var reservation provider.Reservation
	err = retry(ctx, func() (err error) {
		reservation, err = c.reserve(ctx, host.ID, container, uplinks)
		return err
	})
	return reservation, errors.Annotatef(err, "cannot reserve an address beside %s", host)
}

// uplinks returns the node's address in each space, the main one first.
func (n node) uplinks(spaces []string) ([]network.Link, error) {
	links := n.links()
	if len(links) == 0 {
		return nil, errors.Errorf("%s has no address; give its interface one in MAAS", n)
	}
	links = slices.DeleteFunc(links, func(l network.Link) bool { return slices.Contains(spaces, "^"+l.Space) })
	spaces = slices.DeleteFunc(slices.Clone(spaces), func(space string) bool { return strings.HasPrefix(space, "^") })
	if len(spaces) == 0 {
		spaces = []string{network.DefaultSpace}
	}
	var chosen []network.Link
	for _, space := range spaces {
		i := slices.IndexFunc(links, func(l network.Link) bool { return l.Space == space || space == network.DefaultSpace })
		if i < 0 {
			return nil, permanent("%s has no address in space %.100q; place the container on a machine that has, or bind it to another space", n, space)
		}
		chosen = append(chosen, links[i])
	}
	return slices.DeleteFunc(links, func(l network.Link) bool { return !slices.Contains(chosen, l) }), nil
}

// reserve takes whichever steps an earlier try has not.
func (c *Cloud) reserve(ctx context.Context, hostID string, container provider.Tags, uplinks []network.Link) (provider.Reservation, error) {
	d, found, err := c.deviceOf(ctx, container)
	if err == nil && !found {
		d, err = c.createDevice(ctx, hostID, container, len(uplinks))
	}
	if err != nil {
		return provider.Reservation{}, err
	}
	reservation := provider.Reservation{ID: d.ID}
	for i, uplink := range uplinks {
		at := slices.IndexFunc(d.Interfaces, func(face nic) bool { return face.MAC == deviceMAC(container, i) })
		if at < 0 || d.Parent != hostID {
			return provider.Reservation{}, errors.Errorf("device %s has been changed in MAAS; delete it there", d.ID)
		}
		bridged, err := c.address(ctx, d, d.Interfaces[at], uplink)
		if err != nil {
			return provider.Reservation{}, err
		}
		bridged.Interface = "eth" + strconv.Itoa(i)
		reservation.NICs = append(reservation.NICs, bridged)
	}
	return reservation, nil
}

func (c *Cloud) createDevice(ctx context.Context, hostID string, container provider.Tags, interfaces int) (d device, err error) {
	form := url.Values{"parent": {hostID}, "hostname": {provider.Hostname(container)}, "description": {comment(container)}}
	for i := range interfaces {
		form.Add("mac_addresses", deviceMAC(container, i))
	}
	err = c.api.send(ctx, http.MethodPost, "api/2.0/devices/", form, &d)
	if statusOf(err) == http.StatusBadRequest {
		// An earlier try may have landed since the last look.
		if landed, found, errLook := c.deviceOf(ctx, container); found || errLook != nil {
			return landed, errLook
		}
	}
	return d, err
}

// address gives an interface a static address in its uplink's subnet, unless it has one.
func (c *Cloud) address(ctx context.Context, d device, face nic, uplink network.Link) (network.NIC, error) {
	cidr := uplink.Address.Masked()
	if bridged, ok := d.bridged(face, uplink); ok {
		return bridged, nil
	}
	path := fmt.Sprintf("api/2.0/nodes/%s/interfaces/%d/?op=link_subnet", url.PathEscape(d.ID), face.ID)
	err := c.api.send(ctx, http.MethodPost, path, url.Values{"mode": {"STATIC"}, "subnet": {"cidr:" + cidr.String()}}, &face)
	if f := failureOf(err); f.status == http.StatusServiceUnavailable && strings.Contains(f.text, "No more IPs") {
		return network.NIC{}, fault.New(provider.ErrCapacity, "subnet %s has no free address; free one in MAAS, or shrink the subnet's reserved ranges", cidr)
	} else if err != nil {
		return network.NIC{}, err
	}
	bridged, ok := d.bridged(face, uplink)
	if !ok {
		return network.NIC{}, errors.Errorf("MAAS gave device %s no address in subnet %s; check that subnet in MAAS", d.ID, cidr)
	}
	return bridged, nil
}

// bridged describes an interface, if it has an address in its uplink's subnet. A
// request that landed late may have added another, so the oldest is the one.
func (d device) bridged(face nic, uplink network.Link) (found network.NIC, ok bool) {
	var oldest int
	for _, link := range face.Links {
		address, err := netip.ParseAddr(link.Address)
		if err != nil || !uplink.Address.Contains(address) || ok && link.ID > oldest {
			continue
		}
		oldest, ok = link.ID, true
		found = network.NIC{
			Link:    network.Link{MAC: face.MAC, Address: netip.PrefixFrom(address, uplink.Address.Bits()), Gateway: uplink.Gateway, Space: uplink.Space},
			HostMAC: uplink.MAC, MTU: link.Subnet.VLAN.MTU, DNS: link.Subnet.DNS,
		}
	}
	if ok && d.Domain.Name != "" {
		found.Search = []string{d.Domain.Name}
	}
	return found, ok
}

// deviceOf finds a container's device. Only its description and owner prove whose it is.
func (c *Cloud) deviceOf(ctx context.Context, container provider.Tags) (device, bool, error) {
	user, err := c.api.whoami(ctx)
	if err != nil {
		return device{}, false, err
	}
	var devices []device
	if err := c.api.get(ctx, "devices/", url.Values{"mac_address": {deviceMAC(container, 0)}}, &devices); err != nil {
		return device{}, false, err
	}
	for _, d := range devices {
		if tags, ok := tagsOfComment(d.Description); ok && sameStart(tags, container) && d.Owner == user {
			return d, true, nil
		}
	}
	return device{}, false, nil
}

// Unreserve implements [provider.Addresser].
func (c *Cloud) Unreserve(ctx context.Context, container provider.Tags) error {
	err := change(ctx, func() error {
		d, found, err := c.deviceOf(ctx, container)
		if !found {
			return err
		}
		return c.api.send(ctx, http.MethodDelete, "api/2.0/devices/"+url.PathEscape(d.ID)+"/", nil, nil)
	})
	return errors.Annotatef(err, "cannot delete the MAAS device with the MAC %s", deviceMAC(container, 0))
}
