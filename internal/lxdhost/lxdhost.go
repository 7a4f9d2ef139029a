// Package lxdhost is the cloud of the containers on the agent's own machine. It
// makes the host ready for them, and leaves the rest to provider/lxd. Only Start
// changes the host; docs/lxd-hosts.md says how.
package lxdhost

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/sync/semaphore"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd"
)

const (
	// proofTimeout allows for a bond or a switch port that has to come up again.
	proofTimeout = time.Minute
	// settleTimeout allows for a run of netplan, and its undoing.
	settleTimeout = 5 * time.Minute
)

// Config describes the agent.
type Config struct {
	// Dir is the agent's folder.
	Dir    string
	Logger loggo.Logger
	// Controllers gives addresses with ports. A new bridge is kept only if one of
	// them can be reached through it.
	Controllers func() []string
}

type host struct {
	Config
	// root is where the host's files are, and own the folder of this package's.
	root, own string
	guard     guard
	// preparing is held while the host is changed, but not while a container starts.
	preparing *semaphore.Weighted
	// clients has an *lxd.Client for each socket, so that connections are reused.
	clients sync.Map
}

// New returns the host's containers. It first finishes any change to the network
// that a crash cut short, which may be why the controller is out of reach.
func New(cfg Config) provider.Provider { return newHost(cfg, "/") }

func newHost(cfg Config, root string) *host {
	own := filepath.Join(cfg.Dir, "lxd-host")
	h := &host{Config: cfg, root: root, own: own, guard: guard{dir: own, patience: proofTimeout}, preparing: semaphore.NewWeighted(1)}
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	if err := h.guard.settle(ctx); err != nil {
		h.Logger.Errorf("%v", err)
	}
	return h
}

func permanent(format string, args ...any) error {
	return fault.New(provider.ErrPermanent, format, args...)
}

// Start implements [provider.Provider].
func (h *host) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	cloud, err := h.prepare(ctx, &spec)
	if err != nil {
		return provider.Instance{}, err
	}
	// These name the images of the host's cloud, not LXD's.
	spec.Settings = maps.Clone(spec.Settings)
	delete(spec.Settings, "base-images")
	delete(spec.Settings, "image-metadata-url")
	cloud.ImageServer = spec.Settings["container-image-metadata-url"]
	return cloud.Start(ctx, spec)
}

// prepare does whatever the host still lacks for a container, and completes its NICs.
func (h *host) prepare(ctx context.Context, spec *provider.Spec) (*lxd.Cloud, error) {
	if err := h.preparing.Acquire(ctx, 1); err != nil {
		return nil, errors.Annotate(err, "the host is still being set up for another container")
	}
	defer h.preparing.Release(1)
	if err := os.MkdirAll(h.own, 0o700); err != nil {
		return nil, err
	}
	api, err := h.install(ctx, spec.Settings)
	if err != nil {
		return nil, err
	}
	if err := h.setUp(ctx, api, *spec); err != nil {
		return nil, err
	}
	var nics []network.NIC
	bridges := map[string]string{}
	for _, nic := range spec.NICs {
		bridge, err := h.bridge(ctx, nic)
		if err != nil {
			return nil, err
		}
		nics, bridges[nic.Address.String()] = append(nics, h.completed(nic, bridge)), bridge.Name
	}
	spec.NICs = nics
	cloud := lxd.New(api)
	cloud.Bridge = func(nic network.NIC) (string, error) { return bridges[nic.Address.String()], nil }
	return cloud, h.note(usedFlag)
}

func (h *host) client() (*lxd.Client, error) {
	socket, err := lxd.FindSocket()
	if err != nil {
		return nil, err
	}
	client, _ := h.clients.LoadOrStore(socket, lxd.Unix(socket))
	return client.(*lxd.Client), nil
}

// cloud returns one with no containers until the first is about to be started. A
// call would wake an LXD that came with the host, or install one that did not.
func (h *host) cloud() provider.Provider {
	if _, err := os.Stat(filepath.Join(h.own, usedFlag)); errors.Is(err, os.ErrNotExist) {
		return unused{provider.Refusing{Err: fault.New(errors.NotFound, "the host has no containers")}}
	}
	api, err := h.client()
	if err != nil {
		// Not errors.NotFound: a socket that is missing is no sign that a container has gone.
		return provider.Refusing{Err: errors.New("the host's LXD is not running; start it, or remove its containers with --force")}
	}
	return lxd.New(api)
}

type unused struct{ provider.Refusing }

func (unused) Instances(context.Context, string) ([]provider.Instance, error) { return nil, nil }
func (unused) Destroy(context.Context, string) error                          { return nil }

// Instances implements [provider.Provider].
func (h *host) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	return h.cloud().Instances(ctx, controllerUUID)
}

// Instance implements [provider.Provider].
func (h *host) Instance(ctx context.Context, id string) (provider.Instance, error) {
	return h.cloud().Instance(ctx, id)
}

// Destroy implements [provider.Provider].
func (h *host) Destroy(ctx context.Context, id string) error { return h.cloud().Destroy(ctx, id) }

// Mark implements [provider.Provider].
func (h *host) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	return h.cloud().Mark(ctx, id, marks)
}
