package agent

import (
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/lxdhost"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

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
