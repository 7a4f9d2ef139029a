// Package manual is the cloud of hosts that exist already. Its one instance is
// the controller's installation on its host, and to destroy that is to uninstall
// it. Other hosts are enlisted by the operator, and are not the cloud's.
package manual

import (
	"context"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/provider"
)

// Inside returns the cloud as a controller sees it from its own host.
func Inside(controllerDir string) provider.Provider {
	return cloud{ownHost(filepath.Join(controllerDir, recordName))}
}

// Outside returns the cloud as a client sees it, over SSH.
func Outside(dialer remote.Dialer, target remote.Target) provider.Provider {
	return cloud{farHost{dialer, target}}
}

type cloud struct{ host host }

// host holds the record of the controller's instance.
type host interface {
	// read returns nothing if no controller is installed.
	read(ctx context.Context) (string, error)
	// add appends to the record in one write, unless that has gone.
	add(ctx context.Context, text string) error
	uninstall(ctx context.Context) error
}

func (cloud) Start(context.Context, provider.Spec) (provider.Instance, error) {
	return provider.Instance{}, fault.New(provider.ErrPermanent,
		"a manual cloud cannot start machines; add a host with `reeve add-machine ssh:USER@HOST`, and place units on it with --to")
}

func (c cloud) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	instance, err := c.installed(ctx)
	if err != nil || instance == nil || instance.Tags.Controller != controllerUUID {
		return nil, err
	}
	return []provider.Instance{*instance}, nil
}

func (c cloud) Instance(ctx context.Context, id string) (provider.Instance, error) {
	instance, err := c.installed(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	if instance == nil || instance.ID != id {
		return provider.Instance{}, errors.NotFoundf("instance %s", id)
	}
	return *instance, nil
}

func (c cloud) Destroy(ctx context.Context, id string) error {
	if _, err := c.Instance(ctx, id); errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return c.host.uninstall(ctx)
}

func (c cloud) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	instance, err := c.Instance(ctx, id)
	if err != nil || provider.Marked(instance.Tags, marks) == instance.Tags {
		return err
	}
	if err := c.host.add(ctx, line(marks)); err != nil {
		return errors.Annotatef(err, "cannot mark instance %s", id)
	}
	_, err = c.Instance(ctx, id) // It may have gone meanwhile.
	return err
}

func (c cloud) installed(ctx context.Context) (*provider.Instance, error) {
	text, err := c.host.read(ctx)
	if err != nil {
		return nil, err
	}
	return parseRecord(text)
}
