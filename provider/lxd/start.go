package lxd

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

const (
	// addressTimeout allows for a boot on a very busy host.
	addressTimeout = 5 * time.Minute
	// addressGrace is how long an instance that has one address is given to get the rest.
	addressGrace = 20 * time.Second
	// undoTimeout bounds the clean-up of a failed start.
	undoTimeout = 2 * time.Minute
)

// Start implements [provider.Provider]. Given the same token again, it finishes
// what the first call began.
func (c *Cloud) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	id := provider.Hostname(spec.Tags)
	i, err := c.inspect(ctx, id)
	if errors.Is(err, errors.NotFound) {
		err = c.create(ctx, spec)
	} else if err == nil && i.tags().Token != spec.Tags.Token {
		err = errors.Errorf("LXD has another instance named %s; try again", id)
	}
	if err != nil {
		return provider.Instance{}, err
	}
	if i, err = c.boot(ctx, id, spec.NICs); err != nil {
		return provider.Instance{}, c.undo(ctx, id, err)
	}
	return i.describe(), nil
}

// create leaves the instance stopped. LXD removes one that it fails to create.
func (c *Cloud) create(ctx context.Context, spec provider.Spec) error {
	request, err := c.request(ctx, spec)
	if err != nil {
		return err
	}
	err = c.api.Do(ctx, http.MethodPost, "/1.0/instances", request, nil)
	switch from := request.Source; {
	case err == nil:
		return nil
	case says(err, "already exists"): // An earlier call with this token is at work.
		return errors.Errorf("instance %s is being created already; try again", request.Name)
	case from.Server != "" && says(err, "image", "download", "stream"):
		return errors.Annotatef(remedied{err, "check that LXD's host can reach that server, or import an image with the alias " + from.local},
			"cannot get image %s from %s", from.Alias, from.Server)
	case errors.Is(err, errors.NotFound):
		err = permanent("%v", err)
	}
	return errors.Annotate(err, "cannot create an instance")
}

// remedied is an error of the same class, with advice.
type remedied struct {
	error
	remedy string
}

func (r remedied) Error() string { return r.error.Error() + "; " + r.remedy }
func (r remedied) Unwrap() error { return r.error }

// boot starts an instance if need be, and waits for its addresses.
func (c *Cloud) boot(ctx context.Context, id string, nics []network.NIC) (instance, error) {
	err := c.change(ctx, id, func(i instance, _ string) (bool, error) {
		if i.Status == running {
			return true, nil
		}
		return true, c.setState(ctx, id, "start")
	})
	if err != nil {
		return instance{}, errors.Annotate(err, "cannot start the instance")
	}
	began := time.Now()
	for bare := began; ; {
		i, err := c.inspect(ctx, id)
		links := i.links()
		if len(links) == 0 {
			bare = time.Now()
		}
		switch waited := time.Since(began); {
		case err != nil:
			return i, err
		case isConnected(links, nics) || len(links) > 0 && time.Since(bare) > addressGrace:
			return i, nil
		case i.Status == stopped && waited > addressGrace: // A reboot passes through that status.
			return i, permanent("the instance stopped as it booted; check that its image works with `lxc launch`")
		case waited > addressTimeout:
			return i, permanent("the instance got no address in %v; check that its image has cloud-init, and that no firewall on LXD's host drops DHCP on the bridge", addressTimeout)
		case !sleep(ctx, min(100*time.Millisecond+waited/10, time.Second)):
			return i, errors.Annotate(ctx.Err(), "the instance has no address yet")
		}
	}
}

// isConnected reports whether an instance has all the addresses that it was
// given, which come up one by one, or with none given an IPv4 address.
func isConnected(links []network.Link, nics []network.NIC) bool {
	for _, nic := range nics {
		if nic.Address.IsValid() && !slices.ContainsFunc(links, func(l network.Link) bool { return l.Address == nic.Address }) {
			return false
		}
	}
	return len(links) > 0 && (len(nics) > 0 || links[0].Address.Addr().Is4())
}

// undo removes the instance of a Start that has failed with cause. The error
// keeps its class only if nothing is left.
func (c *Cloud) undo(ctx context.Context, id string, cause error) error {
	if ctx.Err() != nil {
		return cause // Its token finds it.
	}
	if errors.Is(cause, errors.NotFound) {
		return errors.Errorf("instance %s was deleted while it was being started; try again", id)
	}
	ctx, cancel := context.WithTimeout(ctx, undoTimeout)
	defer cancel()
	i, _, err := c.read(ctx, id)
	if err == nil && i.tags().Kept {
		err = errors.New("it is marked as kept")
	} else if err == nil {
		err = c.Destroy(ctx, id)
	}
	if err != nil && !errors.Is(err, errors.NotFound) {
		return errors.Errorf("%v; instance %s is left: %v", cause, id, err)
	}
	return cause
}
