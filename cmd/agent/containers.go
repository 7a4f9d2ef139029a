package agent

import (
	"context"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/lxdhost"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/dependency"
)

const containersKey dependency.Key[dependency.None] = "containers"

// containersOf returns the cloud of containers on the agent's machine. Only the
// installed service may touch LXD: any other agent shares its host with the operator.
func containersOf(dir string, isService bool, controllers func() []string, logger loggo.Logger) provider.Provider {
	if isService {
		return lxdhost.New(lxdhost.Config{Dir: dir, Logger: logger, Controllers: controllers})
	}
	if nested, ok := local.AgentsContainers(dir); ok {
		return nested
	}
	return provider.Refusing{Err: fault.New(provider.ErrPermanent, "its host's agent was started by hand, and so starts no containers; use another machine")}
}

// addContainerBoot does for nested instances what LXD does by itself as its host boots.
func addContainerBoot(e *dependency.Engine, containers provider.Provider) error {
	nested, ok := containers.(*local.Cloud)
	if !ok {
		return nil
	}
	return dependency.Leaf(e, containersKey, nil, func(context.Context, dependency.Inputs) (worker.Worker, error) {
		return worker.Go(func(ctx context.Context, _ *worker.Group) error {
			if err := nested.BootAll(ctx); err != nil {
				return err
			}
			<-ctx.Done()
			return nil
		}), nil
	})
}
