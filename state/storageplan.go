package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/storage"
)

// defaultStorageSize is in MiB.
const defaultStorageSize = 1024

// StorageDirective says what a store is made of. Size is in MiB. In a request,
// a zero asks for the default.
type StorageDirective struct {
	Pool  string `json:"pool,omitempty"`
	Count uint64 `json:"count"`
	Size  uint64 `json:"size,omitempty"`
	// Store is what the charm declares. A request leaves it out.
	Store charm.Store `json:"store"`
}

// planStorage returns an application's directives for a charm, from those that it
// has, if it is being refreshed, and those that are asked for.
func planStorage(meta charm.Meta, had, asked map[string]StorageDirective) (map[string]StorageDirective, error) {
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if err := checkDeclared(meta, name); err != nil {
			return nil, err
		}
	}
	if len(meta.Storage) == 0 {
		return nil, nil
	}
	plan, total := map[string]StorageDirective{}, uint64(0)
	for _, name := range slices.Sorted(maps.Keys(meta.Storage)) {
		store, old := meta.Storage[name], had[name]
		if old.Count > 0 && (old.Store.Kind != store.Kind || old.Store.Location != store.Location) {
			return nil, fault.New(errors.NotValid, "the new charm changes the type or location of storage %q, which the units have; deploy it as a new application", name)
		}
		request, named := asked[name]
		d := request.over(old, store)
		if d.Count == 0 {
			if d.Count = max(old.Count, uint64(store.Min)); named {
				d.Count = max(d.Count, 1)
			}
			if store.Max > 0 {
				d.Count = min(d.Count, uint64(store.Max))
			}
		}
		if err := d.check(name); err != nil {
			return nil, err
		}
		if total += d.Count; d.Count > storage.MaxPerUnit || total > storage.MaxPerUnit {
			return nil, errTooMuchStorage()
		}
		plan[name] = d
	}
	return plan, nil
}

// over fills in a request's pool and size from an earlier directive, or else the defaults.
func (d StorageDirective) over(old StorageDirective, store charm.Store) StorageDirective {
	pool := storage.RootFS
	if old.Store.Kind == store.Kind {
		pool = old.Pool
	} else if store.Kind == storage.Block {
		pool = storage.Loop
	}
	d.Store, d.Pool = store, cmp.Or(d.Pool, pool)
	d.Size = cmp.Or(d.Size, max(old.Size, store.MinSize), defaultStorageSize)
	return d
}

// check takes Count for all that a unit would have of the store.
func (d StorageDirective) check(name string) error {
	switch store := d.Store; {
	case !slices.Contains(storage.Pools(), d.Pool):
		return fault.New(errors.NotSupported, "storage pool %.64q is not supported: Reeve makes no cloud volumes; use one of %s", d.Pool, strings.Join(storage.Pools(), ", "))
	case store.Shared && d.Count > 0:
		return fault.New(errors.NotSupported, "storage %q is shared between units, which is not supported; use a charm that gives each unit its own", name)
	case store.Kind == storage.Block && d.Pool != storage.Loop:
		return fault.New(errors.NotValid, "storage %q is a block device, which pool %s cannot make; use loop", name, d.Pool)
	case d.Count < uint64(store.Min):
		return fault.New(errors.NotValid, "a unit needs at least %d of storage %q, but would have %d; ask for more", store.Min, name, d.Count)
	case store.Max > 0 && d.Count > uint64(store.Max):
		return fault.New(errors.NotValid, "a unit takes at most %d of storage %q, but would have %d; ask for fewer", store.Max, name, d.Count)
	case d.Size < store.MinSize || d.Size > storage.MaxSize:
		return fault.New(errors.NotValid, "storage %q cannot have size %s; ask for %s to %s",
			name, storage.FormatSize(d.Size), storage.FormatSize(max(store.MinSize, 1)), storage.FormatSize(storage.MaxSize))
	}
	return nil
}

func checkDeclared(meta charm.Meta, name string) error {
	if _, ok := meta.Storage[name]; ok {
		return nil
	}
	has := cmp.Or(strings.Join(slices.Sorted(maps.Keys(meta.Storage)), ", "), "none")
	return fault.New(errors.NotFound, "charm %q has no storage %.64q; it has %.200s", meta.Name, name, has)
}

func errTooMuchStorage() error {
	return fault.New(errors.QuotaLimitExceeded, "a unit can have at most %d pieces of storage; ask for fewer", storage.MaxPerUnit)
}
