package maastest

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Device is something on the network that MAAS does not deploy, such as a container.
type Device struct {
	ID, Hostname, Description, Owner string
	// Parent is the id of the node whose release deletes it.
	Parent     string
	Interfaces []DeviceInterface
}

// DeviceInterface is one of a device's.
type DeviceInterface struct {
	MAC       string
	Addresses []netip.Prefix
	id        int
}

// Devices returns them all, as they are now.
func (s *Server) Devices() []Device {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	var devices []Device
	for _, d := range s.devices {
		c := *d
		c.Interfaces = slices.Clone(c.Interfaces)
		devices = append(devices, c)
	}
	return devices
}

// UpdateDevice changes a device behind the API's back.
func (s *Server) UpdateDevice(id string, change func(*Device)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.device(id))
}

func (s *Server) device(id string) *Device {
	if i := slices.IndexFunc(s.devices, func(d *Device) bool { return d.ID == id }); i >= 0 {
		return s.devices[i]
	}
	return nil
}

func (d *Device) hasMAC(mac string) bool {
	return slices.ContainsFunc(d.Interfaces, func(face DeviceInterface) bool { return strings.EqualFold(face.MAC, mac) })
}

func (s *Server) listDevices(r *request) reply {
	macs := r.query["mac_address"]
	listed := slices.DeleteFunc(slices.Clone(s.devices), func(d *Device) bool {
		return d.Owner != r.user.Name && !r.user.Admin || macs != nil && !slices.ContainsFunc(macs, d.hasMAC)
	})
	return ok(each(listed, func(_ int, d *Device) any { return s.renderDevice(d) }))
}

func (s *Server) createDevice(r *request) reply {
	s.serial++
	d := &Device{ID: fmt.Sprintf("dev%03d", s.serial), Description: r.form.Get("description"), Owner: r.user.Name, Parent: r.form.Get("parent")}
	d.Hostname = cmp.Or(r.form.Get("hostname"), d.ID)
	problems := complaints{}
	if len(d.Hostname) > 63 || strings.Trim(d.Hostname, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		problems.add("hostname", "That is not a host name.")
	}
	if slices.ContainsFunc(s.devices, func(other *Device) bool { return other.Hostname == d.Hostname }) {
		problems.add("hostname", "That host name is taken.")
	}
	if d.Parent != "" && s.find(d.Parent) == nil {
		problems.add("parent", "No such node.")
	}
	if len(r.form["mac_addresses"]) == 0 {
		problems.add("mac_addresses", "One is required.")
	}
	for _, mac := range r.form["mac_addresses"] {
		if _, err := net.ParseMAC(mac); err != nil || slices.ContainsFunc(s.devices, func(other *Device) bool { return other.hasMAC(mac) }) {
			problems.add("mac_addresses", "%s is not valid, or is in use.", mac)
		}
		s.serial++
		d.Interfaces = append(d.Interfaces, DeviceInterface{MAC: mac, id: s.serial})
	}
	if len(problems) > 0 {
		return problems.reply()
	}
	s.devices = append(s.devices, d)
	return ok(s.renderDevice(d))
}

// routeDevice serves devices/ID/ and nodes/ID/interfaces/N/.
func (s *Server) routeDevice(r *request) reply {
	id, number, _ := strings.Cut(r.id, "/interfaces/")
	d := s.device(id)
	switch {
	case d == nil:
		return refuse(http.StatusNotFound, "No such device.")
	case d.Owner != r.user.Name && !r.user.Admin:
		return refuse(http.StatusForbidden, "")
	}
	switch strings.TrimSpace(r.method + " " + r.collection + " " + r.op) {
	case "DELETE devices":
		s.devices = slices.DeleteFunc(s.devices, func(other *Device) bool { return other == d })
		return reply{status: http.StatusNoContent, body: ""}
	case "POST nodes " + LinkSubnet:
		i := slices.IndexFunc(d.Interfaces, func(face DeviceInterface) bool { return strconv.Itoa(face.id) == number })
		if i < 0 {
			return refuse(http.StatusNotFound, "No such interface.")
		}
		return s.linkSubnet(r, i, &d.Interfaces[i])
	}
	return r.unknown()
}

// linkSubnet adds an address each time that it is called.
func (s *Server) linkSubnet(r *request, index int, face *DeviceInterface) reply {
	if !strings.EqualFold(r.form.Get("mode"), "static") {
		return complaints{"mode": {"A device's address must be static."}}.reply()
	}
	i := slices.IndexFunc(s.subnets, func(sub subnet) bool { return r.form.Get("subnet") == "cidr:"+sub.cidr.String() })
	if i < 0 {
		return complaints{"subnet": {"No such subnet."}}.reply()
	}
	cidr := s.subnets[i].cidr
	// From the top, out of the way of nodes that are added later. The gateway's is the first.
	for address := lastOf(cidr).Prev(); address.Compare(cidr.Addr().Next()) > 0; address = address.Prev() {
		if free := netip.PrefixFrom(address, cidr.Bits()); !s.isTaken(free) {
			face.Addresses = append(face.Addresses, free)
			return ok(s.renderDeviceInterface(index, *face))
		}
	}
	return refuse(http.StatusServiceUnavailable, "No more IPs available in subnet: %s.", cidr)
}

func lastOf(cidr netip.Prefix) netip.Addr {
	bytes := cidr.Addr().AsSlice()
	for bit := cidr.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}

func (s *Server) isTaken(address netip.Prefix) bool {
	return slices.ContainsFunc(s.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.Interfaces, func(face Interface) bool { return face.Address == address.String() })
	}) || slices.ContainsFunc(s.devices, func(d *Device) bool {
		return slices.ContainsFunc(d.Interfaces, func(face DeviceInterface) bool { return slices.Contains(face.Addresses, address) })
	})
}

func (s *Server) renderDevice(d *Device) object {
	return object{
		"system_id": d.ID, "hostname": d.Hostname, "fqdn": d.Hostname + ".maas", "domain": object{"name": "maas"},
		"description": d.Description, "owner": d.Owner, "parent": orNull(d.Parent), "interface_set": each(d.Interfaces, s.renderDeviceInterface),
	}
}

func (s *Server) renderDeviceInterface(index int, face DeviceInterface) any {
	links := each(face.Addresses, func(i int, address netip.Prefix) any {
		sub := s.subnetOf(Interface{Address: address.String()})
		return object{"id": 100*face.id + i, "mode": "static", "ip_address": address.Addr().String(), "subnet": s.renderSubnet(sub)}
	})
	return object{"id": face.id, "name": fmt.Sprintf("eth%d", index), "mac_address": face.MAC, "links": links}
}
