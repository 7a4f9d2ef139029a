package maastest

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// noSpace is MAAS's name for being in none.
const noSpace = "undefined"

// each never returns nil, which JSON would not show as a list.
func each[T any](items []T, render func(int, T) any) []any {
	all := []any{}
	for i, item := range items {
		all = append(all, render(i, item))
	}
	return all
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s *Server) render(n *node) object {
	addresses := []string{}
	interfaces := each(n.Interfaces, func(_ int, face Interface) any {
		links, children := []any{}, []string{}
		if face.Address != "" {
			link := object{"mode": "auto", "subnet": s.renderSubnet(s.subnetOf(face))}
			if n.addressed {
				address := netip.MustParsePrefix(face.Address).Addr().String()
				link["ip_address"], addresses = address, append(addresses, address)
			}
			links = append(links, link)
		}
		for _, other := range n.Interfaces {
			if slices.Contains(other.Parents, face.Name) {
				children = append(children, other.Name)
			}
		}
		return object{"name": face.Name, "mac_address": face.MAC, "links": links, "children": children, "parents": append([]string{}, face.Parents...)}
	})
	var boot any
	if len(interfaces) > 0 {
		boot = interfaces[0]
	}
	annotations := map[string]string{}
	maps.Copy(annotations, n.Annotations)
	system, series, _ := strings.Cut(n.Image, "/")
	power := "off"
	if n.PowerOn {
		power = "on"
	}
	return object{
		"system_id": n.ID, "hostname": n.Hostname, "fqdn": n.Hostname + ".maas",
		"status": int(n.Status), "status_name": n.Status.String(), "status_message": orNull(n.message),
		"owner": orNull(n.Owner), "locked": n.Locked, "power_state": power,
		"architecture": n.Arch + "/generic", "cpu_count": n.Cores, "memory": n.Memory, "boot_disk": object{"size": n.Disk},
		"tag_names": append([]string{}, n.Tags...), "zone": object{"name": n.Zone}, "osystem": system, "distro_series": series,
		"ip_addresses": addresses, "boot_interface": boot, "interface_set": interfaces,
		"owner_data": annotations, "workload_annotations": annotations,
	}
}

func (s *Server) renderSubnet(i int) object {
	sub := s.subnets[i]
	space := cmp.Or(sub.space, noSpace)
	return object{
		"id": i + 1, "cidr": sub.cidr.String(), "gateway_ip": sub.cidr.Addr().Next().String(), "space": space,
		"dns_servers": []string{}, "vlan": object{"space": space, "mtu": 1500},
	}
}

func (s *Server) renderSpaces() []any {
	render := func(id int, name string) object {
		subnets := []any{}
		for i, sub := range s.subnets {
			if cmp.Or(sub.space, noSpace) == name {
				subnets = append(subnets, s.renderSubnet(i))
			}
		}
		return object{"id": id, "name": name, "subnets": subnets}
	}
	return append(each(s.cfg.Spaces, func(i int, name string) any { return render(i+1, name) }), render(-1, noSpace))
}

func (s *Server) queryEvents(r *request) reply {
	const maxLimit = 1000
	levels := []string{"DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"}
	level := slices.Index(levels, cmp.Or(r.query.Get("level"), "INFO"))
	limit, err := strconv.Atoi(cmp.Or(r.query.Get("limit"), "100"))
	if level < 0 || err != nil || limit > maxLimit {
		return refuse(http.StatusBadRequest, "The level or the limit is not valid.")
	}
	before, _ := strconv.Atoi(r.query.Get("before"))
	events := []any{}
	for _, e := range slices.Backward(s.events) {
		if len(events) == limit {
			break
		}
		if r.sees(e.node) && allows(r.query["id"], e.node.ID) && allows(r.query["agent_name"], e.node.AgentName) &&
			allows(r.query["owner"], e.user) && slices.Index(levels, e.level) >= level && (before == 0 || e.id < before) {
			events = append(events, object{
				"id": e.id, "node": e.node.ID, "hostname": e.node.Hostname, "username": e.user, "level": e.level,
				"type": e.kind, "description": e.description, "created": e.at.UTC().Format("Mon, 02 Jan. 2006 15:04:05"),
			})
		}
	}
	return ok(object{"count": len(events), "events": events})
}
