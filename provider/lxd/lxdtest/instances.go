package lxdtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	running = "Running"
	stopped = "Stopped"
)

// on gives a handler the instance in its path.
func (f *Fake) on(handle func(*http.Request, *Instance) any) handler {
	return func(r *http.Request) any {
		if i := f.instances[r.PathValue("name")]; i != nil {
			return handle(r, i)
		}
		return refusal{http.StatusNotFound, "Instance not found"}
	}
}

func (f *Fake) devicesOf(i *Instance) devices {
	all := devices{}
	maps.Copy(all, f.profile)
	maps.Copy(all, i.Devices)
	return all
}

func (f *Fake) render(i *Instance) object {
	return object{
		"name": i.Name, "type": i.Type, "status": i.Status, "description": i.Description, "architecture": architecture(),
		"config": i.Config, "expanded_config": i.Config, "devices": i.Devices, "expanded_devices": f.devicesOf(i),
	}
}

func (f *Fake) listInstances(*http.Request) any {
	list := []object{}
	for _, i := range f.instances {
		list = append(list, f.render(i))
	}
	return list
}

func (f *Fake) describe(_ *http.Request, i *Instance) any {
	return versioned{f.render(i), fmt.Sprint(i.revision)}
}

// create never dials an image server. Only those at example.com have images.
func (f *Fake) create(_ *http.Request, i *Instance) any {
	const maxName = 63
	switch server := i.Source["server"]; {
	case i.Name == "" || len(i.Name) > maxName || strings.Trim(i.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return refusal{http.StatusBadRequest, "Invalid instance name"}
	case f.instances[i.Name] != nil:
		return operation{err: `Failed creating instance record: Add instance info to the database: This "instances" entry already exists`}
	case server != "" && !strings.Contains(server, "example.com"):
		return operation{err: fmt.Sprintf(`Failed getting remote image info: Failed getting image: Get "%s/streams/v1/index.json": connect: connection refused`, server)}
	}
	f.serial++
	i.Status, i.serial = stopped, f.serial
	if i.Config == nil {
		i.Config = config{}
	}
	maps.DeleteFunc(i.Config, func(_, value string) bool { return value == "" })
	hasRoot := false
	for name, device := range f.devicesOf(i) {
		hasRoot = hasRoot || device["path"] == "/"
		if pool := device["pool"]; pool != "" && !slices.Contains(f.pools, pool) {
			return operation{err: "Failed creating instance record: Failed loading storage pool: Storage pool not found"}
		}
		if device["type"] == "nic" {
			i.Config["volatile."+name+".hwaddr"] = fmt.Sprintf("00:16:3e:%02x:%02x:%02x", byte(f.serial>>8), byte(f.serial), name[len(name)-1])
		}
	}
	if !hasRoot {
		return operation{err: "Failed creating instance record: Failed getting root disk: No root device could be found"}
	}
	f.instances[i.Name] = i
	return operation{}
}

func (f *Fake) patch(r *http.Request, i *Instance) any {
	return taking(func(r *http.Request, body Instance) any {
		if etag := r.Header.Get("If-Match"); etag != "" && etag != fmt.Sprint(i.revision) {
			return refusal{http.StatusPreconditionFailed, "ETag doesn't match"}
		}
		maps.Copy(i.Config, body.Config)
		maps.DeleteFunc(i.Config, func(_, value string) bool { return value == "" })
		i.Description = body.Description
		i.revision++
		return nil
	})(r)
}

func (f *Fake) remove(_ *http.Request, i *Instance) any {
	if i.Status == running {
		return refusal{http.StatusBadRequest, "Instance is running"}
	}
	delete(f.instances, i.Name)
	return operation{}
}

func (f *Fake) setState(r *http.Request, i *Instance) any {
	return taking(func(_ *http.Request, body struct{ Action string }) any {
		status := stopped
		if body.Action == "start" {
			status = running
		}
		if i.Status == status {
			return operation{err: "The instance is already " + strings.ToLower(status)}
		}
		for name, device := range f.devicesOf(i) {
			if _, ok := f.bridges[device["parent"]]; !ok && device["parent"] != "" && status == running {
				return operation{err: fmt.Sprintf("Failed to start device %q: Parent device %q doesn't exist", name, device["parent"])}
			}
		}
		i.Status = status
		i.revision++
		return operation{}
	})(r)
}

// state gives each interface the addresses in the network config, or else one as by DHCP.
func (f *Fake) state(_ *http.Request, i *Instance) any {
	if i.Status != running {
		return object{"status": i.Status, "network": nil}
	}
	var static struct {
		Config []struct {
			Name    string
			Subnets []struct{ Address string }
		}
	}
	_ = json.Unmarshal([]byte(i.Config["cloud-init.network-config"]), &static) // There may be none.
	network := object{
		"lo":      object{"addresses": []config{{"address": "127.0.0.1", "netmask": "8", "scope": "local"}}},
		"docker0": object{"hwaddr": "02:42:00:00:00:01", "addresses": []config{{"address": "198.51.100.1", "netmask": "24", "scope": "global"}}},
	}
	for name, device := range f.devicesOf(i) {
		if device["type"] != "nic" {
			continue
		}
		addresses := []config{{"address": "fe80::1", "netmask": "64", "scope": "link"}}
		add := func(cidr string) {
			address, netmask, _ := strings.Cut(cmp.Or(cidr, fmt.Sprintf("192.0.2.%d/24", 2+i.serial%250)), "/")
			addresses = append(addresses, config{"address": address, "netmask": netmask, "scope": "global"})
		}
		for _, physical := range static.Config {
			for _, subnet := range physical.Subnets {
				if physical.Name == device["name"] {
					add(subnet.Address)
				}
			}
		}
		if len(static.Config) == 0 {
			add("")
		}
		network[device["name"]] = object{"hwaddr": cmp.Or(device["hwaddr"], i.Config["volatile."+name+".hwaddr"]), "addresses": addresses}
	}
	return object{"status": i.Status, "network": network}
}
