package lxd

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/provider"
)

// source is the image of a new instance.
type source struct {
	Type        string `json:"type"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// These are for an image that LXD is to fetch, and then cache.
	Mode     string `json:"mode,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	Server   string `json:"server,omitempty"`
	Alias    string `json:"alias,omitempty"`
	// local is the alias that would have spared the fetch.
	local string
}

// image chooses the one that the operator named, or else one with Juju's alias
// for the base, or else one from an image server.
func (c *Cloud) image(ctx context.Context, server Server, spec provider.Spec, kind string) (source, error) {
	var archs []string
	for _, arch := range server.Environment.Architectures {
		archs = append(archs, constraints.ArchOf(arch))
	}
	arch := spec.Constraints[constraints.Arch]
	if arch == "" && len(archs) > 0 {
		arch = archs[0]
	}
	if !slices.Contains(archs, arch) {
		return source{}, permanent("LXD's host runs %s, not %s; use a host of that architecture", strings.Join(archs, " and "), arch)
	}
	alias := fmt.Sprintf("juju/%s/%s", spec.Base, arch)
	if kind == virtualMachine {
		alias += "/vm"
	}
	named := cmp.Or(spec.Constraints[constraints.ImageID], spec.Settings.Image(spec.Base))
	fingerprint, err := c.findImage(ctx, cmp.Or(named, alias))
	switch {
	case !errors.Is(err, errors.NotFound):
		return source{Type: "image", Fingerprint: fingerprint}, errors.Annotate(err, "cannot look for an image")
	case named != "":
		return source{}, permanent("LXD has no image with the alias or fingerprint %.80q; choose one from `lxc image list`", named)
	}
	from := published(spec.Base, arch, server.Environment.Server)
	from.Server, from.local = cmp.Or(c.ImageServer, spec.Settings.Get("image-metadata-url"), from.Server), alias
	if u, err := url.Parse(from.Server); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return source{}, permanent("LXD has no image with the alias %s, and takes images only from a plain https URL; correct the model's image server", alias)
	}
	return from, nil
}

// findImage returns the fingerprint of an image that LXD has.
func (c *Cloud) findImage(ctx context.Context, name string) (string, error) {
	var found struct{ Target, Fingerprint string }
	err := retry(ctx, func() error { return c.api.get(ctx, "/1.0/images/aliases/"+url.PathEscape(name), &found) })
	const shortFingerprint = 12
	if errors.Is(err, errors.NotFound) && len(name) >= shortFingerprint && strings.Trim(name, "0123456789abcdef") == "" {
		err = retry(ctx, func() error { return c.api.get(ctx, "/1.0/images/"+name, &found) })
	}
	return cmp.Or(found.Target, found.Fingerprint), err
}

// published returns where a base's image with cloud-init is to be had. product is lxd or incus.
func published(base charm.Base, arch, product string) source {
	from := source{Type: "image", Mode: "pull", Protocol: "simplestreams"}
	if base.Name == "ubuntu" {
		from.Server, from.Alias = "https://cloud-images.ubuntu.com/releases", base.Channel+"/"+arch
		return from
	}
	from.Server, from.Alias = "https://images.lxd.canonical.com", fmt.Sprintf("%s/%s/cloud/%s", base.Name, base.Channel, arch)
	if product == "incus" {
		from.Server = "https://images.linuxcontainers.org"
	}
	return from
}
