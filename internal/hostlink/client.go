package hostlink

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
)

const (
	// stopTimeout is how long a start that was cut short waits for the host to end it.
	stopTimeout = 5 * time.Second
	// These bound what a host can have the controller store.
	maxContainers, maxLinks, maxText, maxError = 1000, 64, 255, 1000
)

// Dial returns the containers of the machine whose agent answers calls.
func Dial(agent rpc.Caller) provider.Provider { return client{agent} }

type client struct{ agent rpc.Caller }

func (c client) call(ctx context.Context, name string, args request) ([]provider.Instance, error) {
	r, err := rpc.Call(ctx, c.agent, method(name), args)
	switch {
	case errors.Is(err, rpc.ErrClosed):
		return nil, errors.New("the connection to its host was lost")
	case err != nil:
		// It says nothing of the container, whatever its kind.
		return nil, errors.Errorf("its host's agent did not do it: %s", oneLine(err.Error()))
	case len(r.Containers) > maxContainers:
		return nil, errors.Errorf("its host has more than %d containers", maxContainers)
	}
	instances := make([]provider.Instance, len(r.Containers))
	for n, i := range r.Containers {
		if !i.wellFormed() {
			return nil, errors.Errorf("its host's description of container %.60q is malformed", i.ID)
		}
		instances[n] = provider.Instance{ID: i.ID, Tags: i.Tags, Address: i.Address, Links: i.Links, Hardware: i.Hardware}
	}
	return instances, r.err()
}

// wellFormed is needed because a host runs charms, and may say anything. What it says
// is stored and shown, and the address is given to the operator's ssh.
func (c container) wellFormed() bool {
	address, err := netip.ParseAddr(c.Address)
	if c.ID == "" || len(c.Links) > maxLinks || c.Address != "" && (err != nil || address.Zone() != "") {
		return false
	}
	texts := []string{c.ID, c.Tags.Token, string(c.Tags.Mode), c.Hardware}
	for _, link := range c.Links {
		texts = append(texts, link.Interface, link.MAC, link.Gateway, link.Space)
	}
	return !slices.ContainsFunc(texts, func(text string) bool { return len(text) > maxText || strings.ContainsFunc(text, unicode.IsControl) })
}

// oneLine makes a host's error fit for the controller's log.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(fmt.Sprintf("%.*s", maxError, text), unicode.IsControl), " ")
}

func one(instances []provider.Instance, err error) (provider.Instance, error) {
	if err != nil {
		return provider.Instance{}, err
	} else if len(instances) != 1 {
		return provider.Instance{}, errors.Errorf("its host described %d containers in place of one", len(instances))
	}
	return instances[0], nil
}

func (c client) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	instance, err := one(c.call(ctx, start, request{
		Tags: spec.Tags, UserData: spec.UserData, Seed: spec.Seed, Base: spec.Base, Constraints: spec.Constraints, Settings: spec.Settings, NICs: spec.NICs,
	}))
	if err != nil && ctx.Err() != nil {
		// The agent does not hear that its caller has stopped waiting.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		_, _ = c.call(ctx, stopStart, request{Tags: spec.Tags}) // What lands all the same is found by its token.
	}
	return instance, err
}

func (c client) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	return c.call(ctx, list, request{Tags: harvest.Tags{Controller: controllerUUID}})
}

func (c client) Instance(ctx context.Context, id string) (provider.Instance, error) {
	return one(c.call(ctx, lookUp, request{ID: id}))
}

func (c client) Destroy(ctx context.Context, id string) error {
	_, err := c.call(ctx, destroy, request{ID: id})
	return err
}

func (c client) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	_, err := c.call(ctx, mark, request{ID: id, Tags: harvest.Tags{Marks: marks}})
	return err
}
