// Package cloudaccess opens the cloud with one credential. It bounces when either
// is updated, so that its dependents start afresh with the new one.
package cloudaccess

import (
	"context"
	"reflect"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

// Config is what the worker needs.
type Config struct {
	Controller *state.ControllerScope
	Credential state.CredentialID
	Box        secret.Box
	// Open makes no call to the cloud.
	Open func(cloud.Site, cloud.Credential) (provider.Provider, error)
}

// Start returns the worker and the cloud. Without a usable credential the cloud
// rejects every call, so that the cause shows in the model's status.
func Start(cfg Config) (worker.Worker, provider.Provider) {
	opened := cfg.read()
	reached, err := cfg.open(opened)
	if err != nil {
		reached = provider.Refusing{Err: errors.WithType(err, provider.ErrCredential)}
	}
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := cfg.Controller.Watch(state.TheController, cfg.Credential.Topic())
		defer changes.Close()
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-changes.Changes():
			}
			if !reflect.DeepEqual(cfg.read().stored, opened.stored) {
				return dependency.ErrBounce
			}
		}
	}), reached
}

type access struct {
	stored struct {
		site       cloud.Site
		credential state.Credential
	}
	missing error
}

func (cfg Config) read() (a access) {
	controller := cfg.Controller.Snapshot()
	a.stored.site = controller.Info().Cloud
	a.stored.credential, a.missing = controller.Credential(cfg.Credential)
	return a
}

func (cfg Config) open(a access) (provider.Provider, error) {
	if cfg.Credential == (state.CredentialID{}) {
		return cfg.Open(a.stored.site, cloud.Credential{})
	} else if a.missing != nil {
		return nil, a.missing
	}
	credential, err := a.stored.credential.Open(cfg.Box)
	if err != nil {
		return nil, err
	}
	return cfg.Open(a.stored.site, credential)
}
