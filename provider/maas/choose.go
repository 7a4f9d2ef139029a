package maas

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

func archOf(spec provider.Spec) string {
	return cmp.Or(spec.Constraints[constraints.Arch], constraints.ArchOf(runtime.GOARCH))
}

// image returns the distro_series for a spec, once it is known that MAAS has it.
func (c *Cloud) image(ctx context.Context, spec provider.Spec) (string, error) {
	resources, err := fetch[struct{ Name, Architecture string }](ctx, c.api, "boot-resources/")
	if err != nil {
		return "", errors.Annotate(err, "cannot list images")
	}
	arch := archOf(spec)
	var images []string
	for _, r := range resources {
		system, release, ok := strings.Cut(r.Name, "/")
		if !ok { // MAAS lists a custom image without its system, but wants that to deploy it.
			system, release = "custom", r.Name
		}
		bootLoader := strings.HasPrefix(system, "grub-") || system == "pxelinux"
		if strings.HasPrefix(r.Architecture+"/", arch+"/") && !bootLoader {
			images = append(images, system+"/"+release)
		}
	}

	what, remedy := "base "+spec.Base.String(), "choose another base"
	series, _ := spec.Base.Series()
	system := spec.Base.Name + "/"
	// The last is for centos/centos70.
	names := []string{system + series, system + spec.Base.Channel, system + series + "0"}
	if chosen := cmp.Or(spec.Constraints[constraints.ImageID], spec.Settings.Image(spec.Base)); chosen != "" {
		what, remedy = fmt.Sprintf("%.100q", chosen), "correct image-id or base-images"
		names = []string{chosen, "custom/" + chosen, system + chosen}
	}
	for _, name := range names {
		if slices.Contains(images, name) {
			return name, nil
		}
	}
	return "", permanent("MAAS has no %s image for %s (it has %s); import one in MAAS, or %s", arch, what, c.listOf(images), remedy)
}

func (c *Cloud) listOf(names []string) string {
	slices.Sort(names)
	return cmp.Or(c.api.clean(strings.Join(slices.Compact(names), ", ")), "none")
}

// choices returns the forms with which to ask for a node, best first.
func (c *Cloud) choices(ctx context.Context, spec provider.Spec) ([]url.Values, error) {
	form := hardwareForm(spec)
	if err := c.addSpaces(ctx, form, spec.Constraints); err != nil {
		return nil, err
	}
	if spec.NamesInstance() {
		id, err := c.placed(ctx, spec.Placement)
		return []url.Values{with(form, "system_id", id)}, err
	}
	byZone := []url.Values{form}
	if zones := zonesOf(spec); len(zones) > 0 {
		byZone = nil
		for _, zone := range zones {
			byZone = append(byZone, with(form, "zone", zone))
		}
	}
	if len(spec.Avoid) == 0 {
		return byZone, nil
	}

	// Allocate cannot exclude a node, so it is offered all the others.
	free, err := c.nodes(ctx, url.Values{"status": {"ready"}})
	if err != nil {
		return nil, err
	}
	var choices []url.Values
	for _, choice := range byZone {
		var others []string
		for _, n := range free {
			if !slices.Contains(spec.Avoid, n.ID) && (!choice.Has("zone") || choice.Get("zone") == n.Zone.Name) {
				others = append(others, n.ID)
			}
		}
		for ids := range slices.Chunk(others, maxIDs) {
			choices = append(choices, with(choice, "system_id", ids...))
		}
	}
	return append(choices, byZone...), nil
}

func with(form url.Values, key string, values ...string) url.Values {
	form = maps.Clone(form)
	form[key] = values
	return form
}

func (c *Cloud) nodes(ctx context.Context, filter url.Values) (nodes []node, err error) {
	err = retry(ctx, func() error { return c.api.get(ctx, "machines/", filter, &nodes) })
	return nodes, errors.Annotate(err, "cannot list nodes")
}

func zonesOf(spec provider.Spec) []string {
	if len(spec.Zones) > 0 {
		return spec.Zones
	}
	if zone, placed := spec.PlacedZone(); placed {
		return []string{zone}
	}
	zones, _ := spec.Constraints.List(constraints.Zones)
	return zones
}

func hardwareForm(spec provider.Spec) url.Values {
	form := url.Values{"arch": {archOf(spec)}}
	for key, parameter := range map[string]string{constraints.Cores: "cpu_count", constraints.Mem: "mem"} {
		if n := spec.Constraints.Number(key); n > 0 {
			form.Set(parameter, strconv.FormatUint(n, 10))
		}
	}
	if mib := spec.Constraints.Number(constraints.RootDisk); mib > 0 {
		// MAAS counts in powers of ten. Rounding up would rule out a disk of the very size.
		form.Set("storage", "root:"+strconv.FormatFloat(float64(mib)*(1<<20)/1e9, 'f', -1, 64))
	}
	form["tags"], form["not_tags"] = spec.Constraints.List(constraints.Tags)
	return form
}

// addSpaces asks for one interface in each wanted space, and none in those that
// are excluded. It gives their ids, since MAAS reads a name such as "10" as an id.
func (c *Cloud) addSpaces(ctx context.Context, form url.Values, v constraints.Value) error {
	wanted, excluded := v.List(constraints.Spaces)
	names := slices.DeleteFunc(slices.Concat(wanted, excluded), func(name string) bool { return name == network.DefaultSpace })
	if len(names) == 0 {
		return nil
	}
	type space struct {
		ID      int
		Name    string
		Subnets []struct{}
	}
	spaces, err := fetch[space](ctx, c.api, "spaces/")
	if err != nil {
		return errors.Annotate(err, "cannot list spaces")
	}
	byName := map[string]space{}
	for _, s := range spaces {
		byName[spaceName(s.Name)] = s
	}
	slices.Sort(names)
	var interfaces []string
	for _, name := range slices.Compact(names) {
		s, known := byName[name]
		if !known {
			return permanent("MAAS has no space %.100q (it has %s); correct the constraint or binding, or create the space in MAAS", name, c.listOf(slices.Collect(maps.Keys(byName))))
		}
		if slices.Contains(wanted, name) {
			interfaces = append(interfaces, fmt.Sprintf("space%d:space=%d", s.ID, s.ID))
		}
		// MAAS refuses to exclude a space that has no subnets.
		if slices.Contains(excluded, name) && len(s.Subnets) > 0 {
			form.Add("not_subnets", fmt.Sprintf("space:%d", s.ID))
		}
	}
	if len(interfaces) > 0 {
		form.Set("interfaces", strings.Join(interfaces, ";"))
	}
	return nil
}

// placed returns the id of the node that a placement names. Asked for a host
// name that is not free, a MAAS with VM hosts would make a VM instead.
func (c *Cloud) placed(ctx context.Context, placement string) (string, error) {
	id, byID := strings.CutPrefix(placement, "system-id=")
	host, _, _ := strings.Cut(placement, ".")
	filter := url.Values{"hostname": {host, strings.ToLower(host)}}
	if byID {
		filter = url.Values{"id": {id}}
	}
	if id == "" || host == "" || strings.Contains(id, "=") {
		return "", permanent("placement %.100q means nothing on MAAS; use a host name, system-id=ID or zone=NAME", placement)
	}
	nodes, err := c.nodes(ctx, filter)
	if err != nil {
		return "", err
	}
	for _, n := range nodes {
		if !byID && !strings.EqualFold(n.Hostname, placement) && !strings.EqualFold(n.FQDN, placement) {
			continue
		}
		if n.Status != ready {
			return "", fault.New(provider.ErrCapacity, "%s is %s, not Ready; wait for it or release it in MAAS, or choose another", n, n.StatusName)
		}
		return n.ID, nil
	}
	return "", fault.New(provider.ErrCapacity, "MAAS has no node %.100q, or another user has it; check the name in MAAS, or choose another node", id)
}

func noMatch(spec provider.Spec) error {
	wanted := constraints.Value{constraints.Arch: archOf(spec)}
	for _, key := range []string{constraints.Cores, constraints.Mem, constraints.RootDisk, constraints.Spaces, constraints.Tags} {
		if spec.Constraints[key] != "" {
			wanted[key] = spec.Constraints[key]
		}
	}
	if spec.NamesInstance() {
		return fault.New(provider.ErrCapacity, "node %.100q does not match %s, or has just been taken; relax the constraints, or choose another node", strings.TrimPrefix(spec.Placement, "system-id="), wanted)
	}
	where := ""
	if zones := zonesOf(spec); len(zones) > 0 {
		where = " in zone " + strings.Join(zones, " or ")
	}
	return fault.New(provider.ErrCapacity, "no Ready node%s matches %s; free or add one in MAAS, or relax the constraints", where, wanted)
}
