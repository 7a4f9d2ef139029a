package maastest

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// allows reports whether a filter, whose repeats are alternatives, lets a value by.
func allows(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

func (r *request) sees(n *node) bool { return r.user.Admin || n.Owner == "" || n.Owner == r.user.Name }

func unknownKeys(given url.Values, known string) complaints {
	bad := complaints{}
	for key := range given {
		if !slices.Contains(strings.Fields(known), key) {
			bad.add(key, "No such constraint.")
		}
	}
	return bad
}

func (s *Server) list(r *request) reply {
	q := r.query
	if bad := unknownKeys(q, "id hostname agent_name not_agent_name owner status zone"); len(bad) > 0 {
		return bad.reply()
	}
	nodes := []any{}
	for _, n := range s.nodes {
		if r.sees(n) && allows(q["id"], n.ID) && allows(q["hostname"], n.Hostname) && allows(q["owner"], n.Owner) && allows(q["zone"], n.Zone) &&
			allows(q["agent_name"], n.AgentName) && !slices.Contains(q["not_agent_name"], n.AgentName) &&
			allows(q["status"], strings.ReplaceAll(strings.ToLower(n.Status.String()), " ", "_")) {
			nodes = append(nodes, s.render(n))
		}
	}
	return ok(nodes)
}

func (s *Server) allocate(r *request) reply {
	f := r.form
	bad := unknownKeys(f, "arch cpu_count mem storage tags not_tags zone not_in_zone name system_id interfaces not_subnets agent_name comment dry_run")
	number := func(key, text string) float64 {
		n, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
		if err != nil {
			bad.add(key, "A number is needed.")
		}
		return n
	}
	cores, memory := number("cpu_count", f.Get("cpu_count")), number("mem", f.Get("mem"))
	disk := int64(number("storage", strings.TrimPrefix(f.Get("storage"), "root:")) * 1e9)
	s.checkNames(f, bad)
	wanted, excluded, known := s.spacesAsked(f, bad)
	if !known {
		return refuse(http.StatusNotFound, "No such space.")
	}
	if len(bad) > 0 {
		return bad.reply()
	}

	var matches []*node
	for _, n := range s.nodes {
		var spaces []string
		for _, face := range n.Interfaces {
			if i := s.subnetOf(face); i >= 0 {
				spaces = append(spaces, s.subnets[i].space)
			}
		}
		if n.Status == Ready && float64(n.Cores) >= cores && float64(n.Memory) >= memory && n.Disk >= disk &&
			allows(f["arch"], n.Arch) && allows(f["system_id"], n.ID) && (allows(f["name"], n.Hostname) || allows(f["name"], n.Hostname+".maas")) &&
			allows(f["zone"], n.Zone) && !slices.Contains(f["not_in_zone"], n.Zone) &&
			fits(n.Tags, f["tags"], f["not_tags"]) && fits(spaces, wanted, excluded) {
			matches = append(matches, n)
		}
	}
	if len(matches) == 0 {
		return refuse(http.StatusConflict, "No available machine matches.")
	}
	n := slices.MinFunc(matches, func(a, b *node) int { return cmp.Compare(a.Cores*1024+a.Memory, b.Cores*1024+b.Memory) })
	if !f.Has("dry_run") {
		s.acquire(n, r)
	}
	return ok(s.render(n))
}

func fits(has, wanted, excluded []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(has, name) }) &&
		!slices.ContainsFunc(excluded, func(name string) bool { return slices.Contains(has, name) })
}

func (s *Server) checkNames(f url.Values, bad complaints) {
	for _, arch := range f["arch"] {
		if !slices.ContainsFunc(s.cfg.Images, func(i Image) bool { return strings.HasPrefix(i.Architecture, arch+"/") }) {
			bad.add("arch", "No such architecture.")
		}
	}
	for _, tag := range f["tags"] {
		if !slices.ContainsFunc(s.nodes, func(n *node) bool { return slices.Contains(n.Tags, tag) }) {
			bad.add("tags", "No such tag(s): '%s'.", tag)
		}
	}
	for _, key := range []string{"zone", "not_in_zone"} {
		for _, zone := range f[key] {
			if !slices.Contains(s.cfg.Zones, zone) {
				bad.add(key, "No such zone(s): %s.", zone)
			}
		}
	}
	if len(f.Get("agent_name")) > 255 {
		bad.add("agent_name", "This is too long.")
	}
}

// spacesAsked reads interfaces=LABEL:space=SPACE;… and not_subnets=space:SPACE.
func (s *Server) spacesAsked(f url.Values, bad complaints) (wanted, excluded []string, known bool) {
	known = true
	resolve := func(specifier string) string {
		// A number is always an id, even if some space has it for a name.
		if id, err := strconv.Atoi(specifier); err == nil && id > 0 && id <= len(s.cfg.Spaces) {
			return s.cfg.Spaces[id-1]
		} else if err == nil || !slices.Contains(s.cfg.Spaces, specifier) {
			known = false
		}
		return specifier
	}
	var labels []string
	for _, item := range strings.FieldsFunc(f.Get("interfaces"), func(r rune) bool { return r == ';' }) {
		label, space, wellFormed := strings.Cut(item, ":space=")
		if !wellFormed || !isKey(label) || slices.Contains(labels, label) {
			bad.add("interfaces", "This is malformed: %s.", item)
			continue
		}
		labels, wanted = append(labels, label), append(wanted, resolve(space))
	}
	for _, item := range f["not_subnets"] {
		excluded = append(excluded, resolve(strings.TrimPrefix(item, "space:")))
	}
	if len(excluded) > 0 && !slices.ContainsFunc(s.subnets, func(sub subnet) bool { return slices.Contains(excluded, sub.space) }) {
		bad.add("not_subnets", "No subnet matches.")
	}
	return wanted, excluded, known
}

func (s *Server) acquire(n *node, r *request) {
	n.become(Allocated)
	n.Owner, n.AgentName = r.user.Name, r.form.Get("agent_name")
	s.recordRequest(n, r, "User acquiring node")
}
