package openstacktest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

const (
	networks    = "network/networks"
	subnets     = "network/subnets"
	ports       = "network/ports"
	groups      = "network/security-groups"
	rules       = "network/security-group-rules"
	floatingIPs = "network/floatingips"
)

// neutronError is a refusal, or if its status is 0 none.
type neutronError struct {
	status        int
	kind, message string
}

func (e neutronError) answer() (int, Object) {
	return e.status, Object{"NeutronError": Object{"type": e.kind, "message": e.message, "detail": ""}}
}

func notFound(collection, id string) neutronError {
	kind := map[string]string{networks: "Network", subnets: "Subnet", ports: "Port", groups: "SecurityGroup", rules: "SecurityGroupRule", floatingIPs: "FloatingIP"}[collection]
	return neutronError{http.StatusNotFound, kind + "NotFound", fmt.Sprintf("%s %s could not be found.", kind, id)}
}

func (f *Fake) routeNeutron(route func(string, handler)) {
	for _, collection := range []string{networks, subnets, ports, groups, rules, floatingIPs} {
		path := "/network/v2.0/" + strings.TrimPrefix(collection, "network/")
		kind := strings.TrimSuffix(keyOf(collection), "s")
		// one serves a call about a thing that must exist, and be as the caller expects.
		one := func(method string, status int, act func(r request, thing Object) neutronError) {
			route(method+" "+path+"/{id}", func(r request) (int, Object) {
				thing := f.find(collection, r.PathValue("id"))
				if thing == nil {
					return notFound(collection, r.PathValue("id")).answer()
				}
				if match := r.Header.Get("If-Match"); match != "" && match != fmt.Sprint("revision_number=", thing["revision_number"]) {
					return neutronError{http.StatusPreconditionFailed, "RevisionNumberConstraintFailed", "Constrained to " + match}.answer()
				}
				if err := act(r, thing); err.status != 0 {
					return err.answer()
				}
				return status, Object{kind: thing}
			})
		}
		one("GET", http.StatusOK, func(request, Object) (none neutronError) { return none })
		one("PUT", http.StatusOK, func(r request, thing Object) neutronError { return f.update(thing, r.body.Object(kind)) })
		one("DELETE", http.StatusNoContent, func(_ request, thing Object) neutronError { return f.delete(collection, thing) })
		route("GET "+path, func(r request) (int, Object) { return f.linkedPage(r, filter(r, f.things[collection])) })
		route("POST "+path, func(r request) (int, Object) {
			thing, err := f.create(collection, r.body.Object(kind))
			if err.status != 0 {
				return err.answer()
			}
			return http.StatusCreated, Object{kind: thing}
		})
	}
}

func (f *Fake) create(collection string, fields Object) (_ Object, none neutronError) {
	resource := strings.TrimSuffix(keyOf(collection), "s")
	if limit, ok := f.quotas[resource]; ok && len(f.things[collection]) >= limit {
		return nil, neutronError{http.StatusConflict, "OverQuota", "Quota exceeded for resources: ['" + resource + "']."}
	}
	switch collection {
	case networks:
		return f.createNetwork(fields), none
	case subnets:
		return f.createSubnet(fields), none
	case groups:
		return f.createGroup(fields), none
	case rules:
		return f.createRule(fields)
	case floatingIPs:
		return f.createFloatingIP(fields)
	}
	return nil, neutronError{http.StatusNotImplemented, "NotImplemented", "Only the fake's Nova makes ports."}
}

func (f *Fake) update(thing, fields Object) (none neutronError) {
	for _, id := range fields.Texts("security_groups") {
		if f.find(groups, id) == nil {
			return notFound(groups, id)
		}
		if thing["port_security_enabled"] == false {
			return neutronError{http.StatusBadRequest, "PortSecurityAndIPRequiredForSecurityGroups", "Port security must be enabled and port must have an IP address in order to use security groups."}
		}
	}
	maps.Copy(thing, fields)
	thing["revision_number"] = thing.Number("revision_number") + 1
	return none
}

func (f *Fake) delete(collection string, thing Object) (none neutronError) {
	id := thing.Text("id")
	switch collection {
	case groups:
		if slices.ContainsFunc(f.things[ports], func(port Object) bool { return slices.Contains(port.Texts("security_groups"), id) }) {
			return neutronError{http.StatusConflict, "SecurityGroupInUse", "Security Group " + id + " in use."}
		}
		f.remove(rules, "security_group_id", id)
		f.remove(rules, "remote_group_id", id)
	case ports:
		for _, ip := range f.where(floatingIPs, "port_id", id) {
			f.update(ip, Object{"port_id": nil})
		}
	case networks:
		f.remove(subnets, "network_id", id)
	}
	f.remove(collection, "id", id)
	f.embedRules()
	return none
}

func (f *Fake) createNetwork(fields Object) Object {
	network := Object{"shared": false, "router:external": false, "port_security_enabled": true, "subnets": []string{}}
	maps.Copy(network, fields)
	return f.add(networks, network)
}

func (f *Fake) createSubnet(fields Object) Object {
	fields["gateway_ip"] = netip.MustParsePrefix(fields.Text("cidr")).Addr().Next().String()
	network := f.find(networks, fields.Text("network_id"))
	network["subnets"] = append(network.Texts("subnets"), f.add(subnets, fields).Text("id"))
	return fields
}

// allocate returns an address that has never been used.
func (f *Fake) allocate(networkID string) string {
	subnet := f.where(subnets, "network_id", networkID)[0]
	last := netip.MustParseAddr(cmp.Or(subnet.Text("last"), subnet.Text("gateway_ip")))
	subnet["last"] = last.Next().String()
	return subnet.Text("last")
}

func (f *Fake) createGroup(fields Object) Object {
	f.add(groups, fields)
	for _, family := range []string{"IPv4", "IPv6"} {
		f.createRule(Object{"security_group_id": fields["id"], "direction": "egress", "ethertype": family})
		if fields["name"] == "default" {
			f.createRule(Object{"security_group_id": fields["id"], "direction": "ingress", "ethertype": family, "remote_group_id": fields["id"]})
		}
	}
	return fields
}

func (f *Fake) createRule(fields Object) (_ Object, none neutronError) {
	for _, id := range []string{fields.Text("security_group_id"), fields.Text("remote_group_id")} {
		if id != "" && f.find(groups, id) == nil {
			return nil, notFound(groups, id)
		}
	}
	fields["ethertype"] = cmp.Or(fields.Text("ethertype"), "IPv4")
	if prefix := fields.Text("remote_ip_prefix"); prefix != "" && strings.Contains(prefix, ":") != (fields["ethertype"] == "IPv6") {
		return nil, neutronError{http.StatusBadRequest, "SecurityGroupRuleParameterConflict", "Conflicting value ethertype for CIDR " + prefix}
	}
	if fields.Number("port_range_min") == 1 && fields.Number("port_range_max") == 65535 {
		fields["port_range_min"], fields["port_range_max"] = nil, nil
	}
	meaning := func(r Object) [7]any {
		protocol := strings.NewReplacer("17", "udp", "6", "tcp").Replace(r.Text("protocol"))
		prefix := r.Text("remote_ip_prefix")
		if strings.HasSuffix(prefix, "/0") {
			prefix = ""
		}
		return [...]any{r["direction"], r["ethertype"], protocol, r.Number("port_range_min"), r.Number("port_range_max"), prefix, r.Text("remote_group_id")}
	}
	for _, other := range f.where(rules, "security_group_id", fields.Text("security_group_id")) {
		if meaning(other) == meaning(fields) {
			return nil, neutronError{http.StatusConflict, "SecurityGroupRuleExists", "Security group rule already exists. Rule id is " + other.Text("id") + "."}
		}
	}
	defer f.embedRules()
	return f.add(rules, fields), none
}

func (f *Fake) embedRules() {
	for _, group := range f.things[groups] {
		group["security_group_rules"] = f.where(rules, "security_group_id", group.Text("id"))
	}
}

func (f *Fake) createFloatingIP(fields Object) (_ Object, none neutronError) {
	external := fields.Text("floating_network_id")
	if f.find(networks, external) == nil {
		return nil, notFound(networks, external)
	}
	if id := fields.Text("port_id"); id != "" {
		port := f.find(ports, id)
		if port == nil {
			return nil, notFound(ports, id)
		}
		// Only the seeded network has a router.
		if port["network_id"] != f.things[networks][0]["id"] {
			return nil, neutronError{http.StatusNotFound, "ExternalGatewayForFloatingIPNotFound", "External network " + external + " is not reachable from the port's subnet."}
		}
	}
	fields["floating_ip_address"] = f.allocate(external)
	return f.add(floatingIPs, fields), none
}
