// Package providertest is for tests of clouds and of their callers: a cloud in
// memory, a wrapper that injects faults, and the suite that every cloud must pass.
package providertest

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// Fake is a cloud in memory, whose instances run nothing. It has no goroutine or
// clock, lists instances oldest first, and never uses an id twice.
type Fake struct {
	mu        sync.Mutex
	instances []provider.Instance
	seeds     map[string][]byte // of every instance there has been
	onDestroy func(provider.Instance)
}

var _ provider.Provider = (*Fake)(nil)

// NewFake returns an empty cloud.
func NewFake() *Fake { return &Fake{seeds: map[string][]byte{}} }

// Start implements provider.Provider.
func (f *Fake) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if err := ctx.Err(); err != nil {
		return provider.Instance{}, err
	}
	return f.add(spec), nil
}

// Instances implements provider.Provider.
func (f *Fake) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(f.All(), func(inst provider.Instance) bool { return inst.Tags.Controller != controllerUUID }), nil
}

// Instance implements provider.Provider.
func (f *Fake) Instance(ctx context.Context, id string) (provider.Instance, error) {
	if err := ctx.Err(); err != nil {
		return provider.Instance{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i, err := f.find(id)
	if err != nil {
		return provider.Instance{}, err
	}
	return f.instances[i], nil
}

// Destroy implements provider.Provider.
func (f *Fake) Destroy(ctx context.Context, id string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if inst, notify := f.remove(id); notify != nil {
		notify(inst)
	}
	return nil
}

// Mark implements provider.Provider.
func (f *Fake) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i, err := f.find(id)
	if err == nil {
		f.instances[i].Tags = provider.Marked(f.instances[i].Tags, marks)
	}
	return err
}

// Plant makes an instance behind Reeve's back.
func (f *Fake) Plant(tags provider.Tags) provider.Instance { return f.add(provider.Spec{Tags: tags}) }

// Vanish removes an instance behind Reeve's back. OnDestroy does not hear of it.
func (f *Fake) Vanish(id string) { f.remove(id) }

// All returns every instance, whoever's it is.
func (f *Fake) All() []provider.Instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.instances)
}

// Seed returns what an instance was started with, even once it has gone.
func (f *Fake) Seed(id string) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seeds[id])
}

// OnDestroy has Destroy call notify, once, with each instance that it has just
// removed, and that instance's last tags. notify may use the cloud, and may be
// called concurrently.
func (f *Fake) OnDestroy(notify func(provider.Instance)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onDestroy = notify
}

func (f *Fake) add(spec provider.Spec) provider.Instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := len(f.seeds) + 1
	inst := provider.Instance{
		ID:       fmt.Sprintf("fake-%d", n),
		Tags:     spec.Tags,
		Address:  netip.AddrFrom4([4]byte{127, byte(1 + n>>16), byte(n >> 8), byte(n)}).String(),
		Hardware: "arch=amd64 cores=1 mem=1024M",
	}
	f.instances = append(f.instances, inst)
	f.seeds[inst.ID] = slices.Clone(spec.Seed)
	return inst
}

// remove returns the instance and whom to tell of it, if there are both.
func (f *Fake) remove(id string) (inst provider.Instance, notify func(provider.Instance)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, err := f.find(id)
	if err != nil {
		return provider.Instance{}, nil
	}
	inst = f.instances[i]
	f.instances = slices.Delete(f.instances, i, i+1)
	return inst, f.onDestroy
}

func (f *Fake) find(id string) (int, error) {
	i := slices.IndexFunc(f.instances, func(inst provider.Instance) bool { return inst.ID == id })
	if i < 0 {
		return 0, errors.NotFoundf("instance %s", id)
	}
	return i, nil
}
