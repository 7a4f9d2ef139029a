package openstacktest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Server is one of a Fake's.
type Server struct {
	ID, Name, Zone string
	// Status is BUILD, ACTIVE or ERROR.
	Status string
	// Address is the first of its fixed ones.
	Address  string
	Metadata map[string]string
	UserData []byte
	// Request is what it was created with.
	Request Object

	tags, groups     []string
	flavor, image    Object
	fault            string
	deleting, locked bool
}

// Servers returns copies of them, oldest first.
func (f *Fake) Servers() []Server {
	defer f.locked()()
	f.settle()
	var all []Server
	for _, s := range f.servers {
		copied := *s
		copied.Metadata = maps.Clone(s.Metadata)
		all = append(all, copied)
	}
	return all
}

// SetZoneFull makes builds in a zone fail with "No valid host", or work again.
func (f *Fake) SetZoneFull(zone string, full bool) {
	defer f.locked()()
	f.fullZones[zone] = full
}

// SetFrozen keeps new servers in BUILD, or lets them go on. They can be deleted.
func (f *Fake) SetFrozen(frozen bool) {
	defer f.locked()()
	f.frozen = frozen
}

// unfinished returns the next step of each build and deletion that is under way.
func (f *Fake) unfinished() (steps []func()) {
	for _, s := range f.servers {
		switch {
		case s.Status == "DELETED":
			steps = append(steps, func() { f.servers = slices.DeleteFunc(f.servers, func(other *Server) bool { return other == s }) })
		case s.deleting:
			steps = append(steps, func() { f.destroy(s) })
		case s.Status == "BUILD" && !f.frozen:
			steps = append(steps, func() { f.build(s) })
		}
	}
	return steps
}

func (f *Fake) finish(steps []func()) {
	for _, step := range steps {
		step()
	}
}

// settle takes all steps that are left.
func (f *Fake) settle() {
	for steps := f.unfinished(); len(steps) > 0; steps = f.unfinished() {
		f.finish(steps)
	}
}

func (f *Fake) destroy(s *Server) {
	for _, port := range f.where(ports, "device_id", s.ID) {
		f.delete(ports, port)
	}
	s.Status, s.deleting = "DELETED", false
}

func (f *Fake) build(s *Server) {
	if s.fault = f.obstacle(s); s.fault != "" {
		s.Status = "ERROR"
		return
	}
	s.Status = "ACTIVE"
	for _, wanted := range s.Request.Objects("networks") {
		network, attached := f.find(networks, wanted.Text("uuid")), s.groups
		if network["port_security_enabled"] == true && len(attached) == 0 {
			attached = []string{f.where(groups, "name", "default")[0].Text("id")}
		}
		ip, n := f.allocate(network.Text("id")), f.next()
		s.Address = cmp.Or(s.Address, ip)
		f.add(ports, Object{
			"device_id": s.ID, "network_id": network["id"], "fixed_ips": []Object{{"ip_address": ip}},
			"mac_address":     fmt.Sprintf("fa:16:3e:00:%02x:%02x", byte(n>>8), byte(n)),
			"security_groups": append([]string{}, attached...), "port_security_enabled": network["port_security_enabled"],
		})
	}
}

// obstacle returns the fault that ends a server's build, if there is one.
func (f *Fake) obstacle(s *Server) string {
	const hidden = "Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures."
	if f.fullZones[s.Zone] {
		return "No valid host was found. "
	}
	if cmp.Or(s.Metadata["lab_boot"], s.image.Text("lab_boot")) == "fail" {
		return "Build of instance " + s.ID + " aborted: lab_boot is fail"
	}
	for _, wanted := range s.Request.Objects("networks") {
		network := f.find(networks, wanted.Text("uuid"))
		if network["project_id"] != f.project || network["port_security_enabled"] == false && len(s.groups) > 0 {
			return hidden
		}
	}
	if slices.ContainsFunc(s.groups, func(id string) bool { return f.find(groups, id) == nil }) {
		return hidden
	}
	return ""
}

// serverObjects lists them newest first.
func (f *Fake) serverObjects() []Object {
	var all []Object
	for _, s := range slices.Backward(f.servers) {
		all = append(all, f.serverObject(s))
	}
	return all
}

func (f *Fake) serverObject(s *Server) Object {
	addresses := map[string][]Object{}
	for _, port := range f.where(ports, "device_id", s.ID) {
		name := f.find(networks, port.Text("network_id")).Text("name")
		add := func(kind string, ip any) {
			addresses[name] = append(addresses[name], Object{"addr": ip, "OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]})
		}
		add("fixed", port.Objects("fixed_ips")[0]["ip_address"])
		for _, ip := range f.where(floatingIPs, "port_id", port.Text("id")) {
			add("floating", ip["floating_ip_address"])
		}
	}
	o := Object{
		"id": s.ID, "name": s.Name, "status": s.Status, "metadata": s.Metadata, "tags": append([]string{}, s.tags...),
		"addresses": addresses, "OS-EXT-AZ:availability_zone": s.Zone, "OS-EXT-STS:task_state": nil, "image": "",
		"flavor": Object{"original_name": s.flavor["name"], "vcpus": s.flavor["vcpus"], "ram": s.flavor["ram"], "disk": s.flavor["disk"]},
	}
	if s.Request.Text("imageRef") != "" {
		o["image"] = Object{"id": s.image["id"]}
	}
	if s.deleting {
		o["OS-EXT-STS:task_state"] = "deleting"
	}
	if s.fault != "" {
		o["fault"] = Object{"code": 500, "message": s.fault}
	}
	return o
}
