package lxd

import (
	"context"
	"net/http"
	"slices"

	"github.com/juju/errors"
)

// Server is what an LXD says of itself.
type Server struct {
	Extensions  []string `json:"api_extensions"`
	Auth        string
	Config      map[string]any
	Environment struct {
		// Server is lxd or incus.
		Server        string
		Version       string `json:"server_version"`
		Architectures []string
		Certificate   string
	}
}

// Server fails with provider.ErrCredential unless the client is trusted.
func (c *Client) Server(ctx context.Context) (s Server, err error) {
	if err = retry(ctx, func() error { return c.get(ctx, "/1.0", &s) }); err == nil && s.Auth != "trusted" {
		err = c.refused(http.StatusForbidden, "not trusted")
	}
	return s, err
}

const defaultProfilePath = "/1.0/profiles/default"

type profile struct {
	Description string            `json:"description"`
	Config      map[string]string `json:"config"`
	Devices     map[string]device `json:"devices"`
}

func (c *Client) defaultProfile(ctx context.Context) (p profile, err error) {
	err = retry(ctx, func() error { return c.get(ctx, defaultProfilePath, &p) })
	return p, errors.Annotate(err, "cannot read LXD's default profile")
}

// EnsureRootDisk gives the default profile a root disk if it has none, as
// `lxd init --auto` would. It returns the pool that it chose or made, if it did.
func (c *Client) EnsureRootDisk(ctx context.Context) (pool string, err error) {
	err = c.ensureDevice(ctx, "root", func(p profile) (device, error) {
		if rootOf(p.Devices) != "" {
			return nil, nil
		}
		var pools []struct{ Name string }
		err := c.get(ctx, "/1.0/storage-pools?recursion=1", &pools)
		if pool = "default"; err == nil && len(pools) == 0 {
			err = c.Do(ctx, http.MethodPost, "/1.0/storage-pools", map[string]string{"name": pool, "driver": "dir"}, nil)
		} else if err == nil && !slices.Contains(pools, struct{ Name string }{pool}) {
			pool = pools[0].Name
		}
		return device{"type": "disk", "path": "/", "pool": pool}, err
	})
	return pool, errors.Annotate(err, "cannot give LXD a storage pool")
}

// EnsureNetwork gives the default profile a network if it has none: lxdbr0, with
// NAT and a free IPv4 subnet. It returns that name if it did.
func (c *Client) EnsureNetwork(ctx context.Context) (bridge string, err error) {
	err = c.ensureDevice(ctx, "eth0", func(p profile) (device, error) {
		if len(devicesOf(p.Devices, "nic")) > 0 {
			return nil, nil
		}
		bridge = "lxdbr0"
		var known struct{ Managed bool }
		err := c.get(ctx, "/1.0/networks/"+bridge, &known)
		if errors.Is(err, errors.NotFound) {
			config := map[string]string{"ipv4.address": "auto", "ipv4.nat": "true", "ipv6.address": "none"}
			err = c.Do(ctx, http.MethodPost, "/1.0/networks", map[string]any{"name": bridge, "type": "bridge", "config": config}, nil)
		} else if !known.Managed {
			return device{"type": "nic", "name": "eth0", "nictype": "bridged", "parent": bridge}, err
		}
		return device{"type": "nic", "name": "eth0", "network": bridge}, err
	})
	return bridge, errors.Annotate(err, "cannot give LXD a network")
}

// ensureDevice adds to the default profile what missing returns, if anything.
func (c *Client) ensureDevice(ctx context.Context, name string, missing func(profile) (device, error)) error {
	return retry(ctx, func() error {
		var p profile
		etag, err := c.doIf(ctx, "", http.MethodGet, defaultProfilePath, nil, &p)
		if err != nil {
			return err
		}
		d, err := missing(p)
		if err != nil || d == nil {
			return err
		}
		if p.Devices[name] != nil {
			return permanent("the default profile has another device named %s; rename it", name)
		}
		if p.Devices == nil {
			p.Devices = map[string]device{}
		}
		p.Devices[name] = d
		_, err = c.doIf(ctx, etag, http.MethodPut, defaultProfilePath, p, nil)
		return err
	})
}
