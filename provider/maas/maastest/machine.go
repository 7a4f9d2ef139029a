package maastest

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) find(id string) *node {
	if i := slices.IndexFunc(s.nodes, func(n *node) bool { return n.ID == id }); i >= 0 {
		return s.nodes[i]
	}
	return nil
}

func (s *Server) routeNode(r *request) reply {
	n := s.find(r.id)
	switch {
	case n == nil:
		return refuse(http.StatusNotFound, "No such machine.")
	case !r.sees(n), r.method == http.MethodPut && !r.user.Admin, n.Locked && r.method != http.MethodGet && r.op != "unlock":
		return refuse(http.StatusForbidden, "")
	}
	switch strings.TrimSpace(r.method + " " + r.op) {
	case "GET", "PUT": // Not even an administrator can change the agent name.
		return ok(s.render(n))
	case "POST set_workload_annotations", "POST set_owner_data":
		return s.annotate(n, r)
	case "POST deploy":
		return s.deploy(n, r)
	case "POST release":
		return s.releaseOne(n, r)
	case "POST lock", "POST unlock":
		if n.Status != Deployed && n.Status != Deploying {
			return wrongState(n)
		}
		n.Locked = r.op == "lock"
		return ok(s.render(n))
	}
	return r.unknown()
}

func wrongState(n *node) reply {
	return refuse(http.StatusConflict, "That cannot be done to a machine that is %s.", n.Status)
}

func isKey(key string) bool {
	return key != "" && len(key) <= 255 && strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

func (s *Server) annotate(n *node, r *request) reply {
	if n.Owner != r.user.Name {
		return wrongState(n)
	}
	for key := range r.form {
		if !isKey(key) {
			return refuse(http.StatusInternalServerError, "A key is not valid.")
		}
	}
	if n.Annotations == nil {
		n.Annotations = map[string]string{}
	}
	for key := range r.form {
		if n.Annotations[key] = r.form.Get(key); n.Annotations[key] == "" {
			delete(n.Annotations, key)
		}
	}
	return ok(s.render(n))
}

func (s *Server) deploy(n *node, r *request) reply {
	if n.Status != Ready && n.Status != Allocated {
		return wrongState(n)
	}
	series, image := cmp.Or(r.form.Get("distro_series"), "focal"), ""
	for _, known := range s.cfg.Images {
		name := known.Name
		if !strings.Contains(name, "/") {
			name = "custom/" + name
		}
		if strings.HasSuffix("/"+name, "/"+series) && strings.HasPrefix(known.Architecture, n.Arch+"/") {
			image = name
		}
	}
	if image == "" {
		return complaints{"distro_series": {"There is no image for '" + series + "'."}}.reply()
	}
	userData, err := base64.StdEncoding.DecodeString(r.form.Get("user_data"))
	if err != nil {
		return refuse(http.StatusInternalServerError, "The user data is not base64.")
	}
	if n.Status == Ready {
		s.acquire(n, r)
	}
	n.Image, n.UserData = image, userData
	s.recordRequest(n, r, "User starting deployment")
	if r.noPower != nil {
		return *r.noPower
	}
	n.become(Deploying)
	s.record(n, "INFO", "", stages[0], "")
	n.stage = 1
	return ok(s.render(n))
}

func (s *Server) releaseOne(n *node, r *request) reply {
	switch {
	case n.Status == Ready || n.Status == Releasing:
	case !n.Status.releasable():
		return wrongState(n)
	case !s.release(n, r):
		return *r.noPower
	}
	return ok(s.render(n))
}

// release reports false if it could not work the power.
func (s *Server) release(n *node, r *request) bool {
	s.recordRequest(n, r, "User releasing node")
	if n.EraseTime > 0 || r.form.Get("erase") == "true" {
		n.become(DiskErasing)
		n.PowerOn = true
		return true
	}
	was, since := n.Status, n.since
	s.powerOff(n)
	switch {
	case !n.PowerOn && !n.busy:
		s.finishRelease(n)
	case r.noPower != nil:
		n.Status, n.since = was, since
		return false
	}
	return true
}

// releaseMany refuses all or none, but a power failure leaves it half done.
func (s *Server) releaseMany(r *request) reply {
	var nodes []*node
	for _, id := range r.form["machines"] {
		nodes = append(nodes, s.find(id))
	}
	switch {
	case slices.Contains(nodes, nil):
		return refuse(http.StatusBadRequest, "Some machine is unknown.")
	case slices.ContainsFunc(nodes, func(n *node) bool { return n.Locked || !r.sees(n) }):
		return refuse(http.StatusForbidden, "Some machine is not yours to release.")
	case slices.ContainsFunc(nodes, func(n *node) bool { return n.Status != Ready && !n.Status.releasable() }):
		return refuse(http.StatusConflict, "Some machine is in the wrong state.")
	}
	released, powered := []string{}, true
	for _, n := range nodes {
		if n.Status != Ready {
			powered = s.release(n, r) && powered
			released = append(released, n.ID)
		}
	}
	if !powered {
		return *r.noPower
	}
	return ok(released)
}
