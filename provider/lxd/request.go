package lxd

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/provider"
)

const virtualMachine = "virtual-machine"

// request asks for an instance.
type request struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Type        string            `json:"type"`
	Source      source            `json:"source"`
	Config      map[string]string `json:"config"`
	Devices     map[string]device `json:"devices"`
}

// request only reads, so a spec that cannot be met leaves nothing behind.
func (c *Cloud) request(ctx context.Context, spec provider.Spec) (r request, err error) {
	if spec.Placement != "" {
		return r, permanent("cannot place a machine at %.60q: LXD has no zones or named hosts; leave out the placement", spec.Placement)
	}
	server, err := c.api.Server(ctx)
	if err != nil {
		return r, err
	}
	defaults, err := c.api.defaultProfile(ctx)
	if err != nil {
		return r, err
	}
	r = request{
		Name:        provider.Hostname(spec.Tags),
		Description: fmt.Sprintf("Machine %s of Reeve model %s", spec.Tags.Machine, cmp.Or(spec.Tags.ModelName, spec.Tags.Model)),
		Type:        cmp.Or(spec.Constraints[constraints.VirtType], "container"),
		Config:      map[string]string{},
		Devices:     map[string]device{},
	}
	if err := cmp.Or(r.label(spec), r.size(spec.Constraints, defaults), r.seed(server, "user-data", spec.UserData)); err != nil {
		return r, err
	}
	if err := c.connect(&r, server, defaults, spec.NICs); err != nil {
		return r, err
	}
	r.Source, err = c.image(ctx, server, spec, r.Type)
	return r, err
}

func (r *request) label(spec provider.Spec) error {
	for key, value := range spec.Settings.ResourceTags() {
		if slices.Contains([]string{"user-data", "meta-data", "vendor-data", "network-config"}, key) {
			return permanent("LXD would give the tag %s to cloud-init; choose another key in resource-tags", key)
		}
		r.Config["user."+key] = value
	}
	maps.Copy(r.Config, configOfTags(spec.Tags))
	return nil
}

// size applies the constraints. On LXD they are limits, not minimums.
func (r *request) size(asked constraints.Value, defaults profile) error {
	switch r.Type {
	case "container":
		// Snaps, and the systemd of recent releases, make namespaces of their own.
		r.Config["security.nesting"] = "true"
	case virtualMachine:
	default:
		return permanent("LXD has no virt-type %.40q; use container or %s", r.Type, virtualMachine)
	}
	if cores := asked.Number(constraints.Cores); cores > 0 {
		r.Config["limits.cpu"] = fmt.Sprint(cores)
	}
	if mem := asked.Number(constraints.Mem); mem > 0 {
		r.Config["limits.memory"] = fmt.Sprint(mem, "MiB")
	}
	// A device replaces the profile's of the same name, whole.
	name := rootOf(defaults.Devices)
	root := device{"type": "disk", "path": "/"}
	maps.Copy(root, defaults.Devices[name])
	if root["pool"] = cmp.Or(asked[constraints.RootDiskSource], root["pool"]); root["pool"] == "" {
		return permanent("LXD's default profile has no root disk; run `lxd init --auto` on its host")
	}
	if size := asked.Number(constraints.RootDisk); size > 0 {
		root["size"] = fmt.Sprint(size, "MiB")
	}
	if !maps.Equal(root, defaults.Devices[name]) {
		r.Devices[cmp.Or(name, "root")] = root
	}
	return nil
}

// seed gives cloud-init one of its files. LXD takes only text, but of any size.
func (r *request) seed(server Server, file string, data []byte) error {
	if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(unpacked); err != nil {
			return errors.Annotatef(err, "cannot unpack the %s", strings.ReplaceAll(file, "-", " "))
		}
	}
	prefix := "cloud-init."
	if !slices.Contains(server.Extensions, "cloud_init") {
		prefix = "user."
	}
	if len(data) > 0 {
		r.Config[prefix+file] = string(data)
	}
	return nil
}
