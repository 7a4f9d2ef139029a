package openstacktest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"
)

const flavors = "compute/flavors"

var zones = []string{"az1", "az2"}

// AddFlavor adds one with memory in MiB and disk in GiB.
func (f *Fake) AddFlavor(name string, cores, mem, disk int) {
	defer f.locked()()
	f.add(flavors, Object{"name": name, "vcpus": cores, "ram": mem, "disk": disk})
}

// novaError wraps a message in the key that goes with its status.
func novaError(status int, format string, args ...any) (int, Object) {
	key := map[int]string{400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest"}[status]
	return status, Object{key: Object{"code": status, "message": fmt.Sprintf(format, args...)}}
}

func (f *Fake) routeNova(route func(string, handler)) {
	const root = " /compute/v2.1/"
	route("GET"+root+"flavors/detail", func(r request) (int, Object) { return f.linkedPage(r, f.things[flavors]) })
	route("GET"+root+"os-availability-zone", func(request) (int, Object) {
		var info []Object
		for _, zone := range zones {
			info = append(info, Object{"zoneName": zone, "zoneState": Object{"available": true}})
		}
		return http.StatusOK, Object{"availabilityZoneInfo": info}
	})
	route("POST"+root+"servers", f.createServer)
	route("GET"+root+"servers", f.listServers)
	route("GET"+root+"servers/detail", f.listServers)

	one := func(method, path string, h func(request, *Server) (int, Object)) {
		route(method+root+"servers/{id}"+path, func(r request) (int, Object) {
			if i := slices.IndexFunc(f.servers, func(s *Server) bool { return s.ID == r.PathValue("id") }); i >= 0 {
				return h(r, f.servers[i])
			}
			return novaError(http.StatusNotFound, "Instance %s could not be found.", r.PathValue("id"))
		})
	}
	one("GET", "", func(_ request, s *Server) (int, Object) { return http.StatusOK, Object{"server": f.serverObject(s)} })
	one("DELETE", "", func(_ request, s *Server) (int, Object) {
		if s.locked {
			return novaError(http.StatusConflict, "Instance %s is locked", s.ID)
		}
		s.deleting = true
		return http.StatusNoContent, nil
	})
	one("POST", "/metadata", setMetadata)
	one("PUT", "/metadata", setMetadata)
	one("PUT", "/tags/{tag}", addTag)
	one("POST", "/action", act)
}

// hasTags reports whether a request is for a microversion that has them.
func hasTags(r request) bool { return r.Header.Get("OpenStack-API-Version") != "" }

func (f *Fake) listServers(r request) (int, Object) {
	listed := f.serverObjects()
	if tag := r.URL.Query().Get("tags"); tag != "" && hasTags(r) {
		listed = slices.DeleteFunc(listed, func(s Object) bool { return !slices.Contains(s.Texts("tags"), tag) })
	}
	return f.linkedPage(r, listed)
}

func setMetadata(r request, s *Server) (int, Object) {
	if s.locked {
		return novaError(http.StatusConflict, "Instance %s is locked", s.ID)
	} else if s.Status != "ACTIVE" || s.deleting {
		return novaError(http.StatusConflict, "Cannot 'update metadata' instance %s while it is in this state", s.ID)
	}
	if r.Method == http.MethodPut {
		clear(s.Metadata)
	}
	maps.Copy(s.Metadata, convert[map[string]string](r.body["metadata"]))
	return http.StatusOK, Object{"metadata": s.Metadata}
}

func addTag(r request, s *Server) (int, Object) {
	if s.Status == "BUILD" {
		return novaError(http.StatusConflict, "Cannot 'update tag' instance %s while it is in vm_state building", s.ID)
	} else if slices.Contains(s.tags, r.PathValue("tag")) {
		return http.StatusNoContent, nil
	}
	s.tags = append(s.tags, r.PathValue("tag"))
	return http.StatusCreated, nil
}

func act(r request, s *Server) (int, Object) {
	for action := range r.body {
		switch action {
		case "os-getConsoleOutput":
			return http.StatusOK, Object{"output": "-----END SSH HOST KEY KEYS-----\n"}
		case "lock", "unlock":
			s.locked = action == "lock"
			return http.StatusAccepted, nil
		}
	}
	return novaError(http.StatusBadRequest, "There is no such action")
}

func (f *Fake) createServer(r request) (int, Object) {
	body := r.body.Object("server")
	s := &Server{
		ID: uuid.NewString(), Name: body.Text("name"), Status: "BUILD", Zone: body.Text("availability_zone"),
		Metadata: map[string]string{}, Request: body,
		tags: body.Texts("tags"), flavor: f.find(flavors, body.Text("flavorRef")), image: f.find(images, body.Text("imageRef")),
	}
	maps.Copy(s.Metadata, convert[map[string]string](body["metadata"]))
	var err error
	if s.UserData, err = base64.StdEncoding.DecodeString(body.Text("user_data")); err != nil || len(body.Text("user_data")) > 65535 {
		return novaError(http.StatusBadRequest, "Invalid input for field/attribute user_data. Value: %s. It is not valid", body["user_data"])
	}
	known := []string{"name", "imageRef", "flavorRef", "availability_zone", "metadata", "user_data", "networks", "security_groups", "block_device_mapping_v2"}
	for key := range body {
		if !slices.Contains(known, key) && (key != "tags" || !hasTags(r)) {
			return novaError(http.StatusBadRequest, "Invalid input for field/attribute server. Value: %v. Additional properties are not allowed ('%s' was unexpected)", body, key)
		}
	}
	for _, volume := range body.Objects("block_device_mapping_v2") {
		s.image = f.find(images, volume.Text("uuid"))
	}
	switch {
	case s.flavor == nil || s.image == nil:
		return novaError(http.StatusBadRequest, "The flavor or the image could not be found.")
	case s.Zone != "" && !slices.Contains(zones, s.Zone):
		return novaError(http.StatusBadRequest, "The requested availability zone is not available")
	case len(body.Objects("networks")) == 0:
		return novaError(http.StatusBadRequest, "Invalid input for field/attribute server. Value: %v. 'networks' is a required property", body)
	}
	for _, group := range body.Objects("security_groups") {
		found := append(f.where(groups, "id", group.Text("name")), f.where(groups, "name", group.Text("name"))...)
		if len(found) == 0 {
			return novaError(http.StatusBadRequest, "Unable to find security_group with name or id '%s'", group["name"])
		} else if len(found) > 1 {
			return novaError(http.StatusConflict, "Multiple security_group matches found for name '%s', use an ID to be more specific.", group["name"])
		}
		s.groups = append(s.groups, found[0].Text("id"))
	}
	cores := 0
	for _, other := range f.servers {
		cores += other.flavor.Number("vcpus")
	}
	const exceeded = "Quota exceeded for %s: Requested %d, but already used %d of %d %[1]s"
	if limit := f.quotas["instances"]; len(f.servers) >= limit {
		return novaError(http.StatusForbidden, exceeded, "instances", 1, len(f.servers), limit)
	} else if limit = f.quotas["cores"]; cores+s.flavor.Number("vcpus") > limit {
		return novaError(http.StatusForbidden, exceeded, "cores", s.flavor.Number("vcpus"), cores, limit)
	}
	s.Zone = cmp.Or(s.Zone, zones[0])
	f.servers = append(f.servers, s)
	return http.StatusAccepted, Object{"server": Object{"id": s.ID}}
}
