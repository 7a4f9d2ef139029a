// Package lxd is the cloud of one LXD or Incus server, and a client of its REST
// API. An instance's id is its name, which has part of its token's digest and so
// is never used twice.
package lxd

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

// Cloud is one server.
type Cloud struct {
	api *Client
	// Bridge returns the host's bridge for one of a spec's NICs. Only a cloud that
	// is given such specs needs it.
	Bridge func(network.NIC) (string, error)
	// ImageServer, if set, takes the place of the model's image-metadata-url.
	ImageServer string
}

var _ provider.Provider = (*Cloud)(nil)

// New makes no call.
func New(api *Client) *Cloud { return &Cloud{api: api} }

func pathOf(id string) string { return "/1.0/instances/" + url.PathEscape(id) }

// Instances implements [provider.Provider].
func (c *Cloud) Instances(ctx context.Context, controllerUUID string) (own []provider.Instance, err error) {
	var all []instance
	// LXD could filter them, but would then hide those that it cannot read.
	if err := retry(ctx, func() error { return c.api.get(ctx, "/1.0/instances?recursion=1", &all) }); err != nil {
		return nil, errors.Annotate(err, "cannot list instances")
	}
	for _, i := range all {
		if tags := i.tags(); tags.Controller == controllerUUID && controllerUUID != "" {
			own = append(own, provider.Instance{ID: i.Name, Tags: tags})
		} else if i.Status == broken && len(i.Config) == 0 && strings.HasPrefix(i.Name, namePrefix) {
			err = errors.Errorf("LXD cannot read instance %s; check that all the members of its cluster are up", i.Name)
		}
	}
	return own, err
}

// Instance implements [provider.Provider].
func (c *Cloud) Instance(ctx context.Context, id string) (provider.Instance, error) {
	i, err := c.inspect(ctx, id)
	return i.describe(), err
}

// read returns an instance without its state, and its ETag.
func (c *Cloud) read(ctx context.Context, id string) (i instance, etag string, err error) {
	if !isName(id) {
		return i, "", fault.New(errors.NotValid, "%.80q is not the name of an LXD instance", id)
	}
	if etag, err = c.api.doIf(ctx, "", http.MethodGet, pathOf(id), nil, &i); errors.Is(err, errors.NotFound) {
		err = fault.New(errors.NotFound, "LXD has no instance %s", id)
	}
	return i, etag, err
}

// inspect returns an instance with its state.
func (c *Cloud) inspect(ctx context.Context, id string) (i instance, err error) {
	err = retry(ctx, func() error {
		if i, _, err = c.read(ctx, id); err != nil || i.Status != running {
			return err
		}
		return c.api.get(ctx, pathOf(id)+"/state", &i.State)
	})
	return i, err
}

// Mark implements [provider.Provider].
func (c *Cloud) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	return c.change(ctx, id, func(i instance, etag string) (bool, error) {
		if tags := i.tags(); tags == provider.Marked(tags, marks) {
			return true, nil
		}
		// LXD blanks a description that is left out.
		patch := map[string]any{"config": configOfMarks(marks), "description": i.Description}
		_, err := c.api.doIf(ctx, etag, http.MethodPatch, pathOf(id), patch, nil)
		return true, err
	})
}

// Destroy implements [provider.Provider].
func (c *Cloud) Destroy(ctx context.Context, id string) error {
	err := c.change(ctx, id, func(i instance, _ string) (bool, error) {
		if i.Status != stopped {
			return false, c.setState(ctx, id, "stop")
		}
		return false, c.api.Do(ctx, http.MethodDelete, pathOf(id), nil, nil)
	})
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	return errors.Annotatef(err, "cannot destroy instance %s", id)
}

func (c *Cloud) setState(ctx context.Context, id, action string) error {
	return c.api.Do(ctx, http.MethodPut, pathOf(id)+"/state", map[string]any{"action": action, "force": action == "stop", "timeout": -1}, nil)
}

// change reads an instance and takes a step, until one is the last or the
// instance is gone. A step that meets a rival's can fail in any words, so only a
// failure that comes again and again is believed.
func (c *Cloud) change(ctx context.Context, id string, step func(i instance, etag string) (last bool, err error)) error {
	const maxSteps = 8
	for range maxSteps {
		var last bool
		var failed error
		err := retry(ctx, func() error {
			i, etag, err := c.read(ctx, id)
			if failed = nil; err != nil {
				return err
			}
			last, failed = step(i, etag)
			if f, ok := errors.AsType[*failure](failed); ok && !f.again && !errors.Is(f, provider.ErrCredential) {
				return &failure{text: f.text, cause: ctx.Err(), again: true}
			}
			return failed
		})
		if errors.Is(failed, provider.ErrPermanent) || errors.Is(failed, provider.ErrCapacity) {
			return failed
		} else if err != nil || last {
			return err
		}
	}
	return errors.Errorf("something keeps starting instance %s; try again", id)
}
