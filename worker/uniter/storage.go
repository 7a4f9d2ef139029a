package uniter

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

// prepareStorage makes sure, before each run, that all the storage which the charm
// has been or is about to be told of is there.
func (u *uniter) prepareStorage(ctx context.Context, r replica.Replica, run hook.Run) error {
	if run.Skip {
		return nil // Or `resolved --no-retry` could never get past storage that cannot be made.
	}
	ids := u.cycle.Progress().Storage
	if run.Hook.Kind == hook.StorageAttached {
		u.releaseStorage(ctx) // Another may still hold its location.
		ids = append(slices.Clip(ids), run.Hook.Storage)
	}
	for _, id := range ids {
		store, wanted := storeIn(r.Units[u.unit], id)
		if !wanted && u.neverMade(id) {
			continue
		}
		if err := u.ensureStorage(ctx, store); err != nil {
			return err
		}
	}
	return nil
}

// storeIn reports whether the unit is to keep a piece. One that the model has
// already forgotten has only its id.
func storeIn(unit replica.Unit, id string) (store replica.Store, wanted bool) {
	for _, store := range unit.Storage {
		if store.ID == id {
			return store, !store.Dying && !unit.Dying
		}
	}
	return replica.Store{Spec: storage.Spec{ID: id}}, false
}

// neverMade holds for storage that is removed before it could be made. Its hooks
// are passed over.
func (u *uniter) neverMade(id string) bool {
	if id == "" {
		return false
	}
	_, err := disks.Of(u.dir).Find(id)
	return errors.Is(err, errors.NotFound)
}

func (u *uniter) ensureStorage(ctx context.Context, store replica.Store) error {
	var host *disks.Host
	if u.Installed {
		// Beside the agent's folder, which a workload's user cannot enter.
		host = &disks.Host{Mounts: filepath.Join(filepath.Dir(u.Dir), "storage"), Devices: "/dev/reeve"}
	}
	location, err := disks.Of(u.dir).Ensure(ctx, store.Spec, host)
	report := storage.Report{Location: location}
	if err != nil {
		report = storage.Report{Location: store.Location, Trouble: err.Error()}
	}
	if report != store.Report {
		// Only status is the worse for a failure, and the next run tries again.
		_, _ = rpc.Call(ctx, u.Link, params.ReportStorage, params.ReportStorageArgs{UnitRef: u.ref(), ID: store.ID, Report: report})
	}
	return errors.Annotatef(err, "cannot attach storage %s", store.ID)
}

// releaseStorage frees, after each commit, what the unit no longer has or wants.
// What is still in use is tried again after the next, and goes with the unit at last.
func (u *uniter) releaseStorage(ctx context.Context) {
	set := disks.Of(u.dir)
	ids, err := set.List()
	for _, id := range ids {
		r, _ := u.Link.Replica()
		if _, wanted := storeIn(r.Units[u.unit], id); !wanted && id != u.cycle.Progress().Failed.Storage && !slices.Contains(u.cycle.Progress().Storage, id) && !storageIsSetAside(u.dir, id) {
			err = cmp.Or(err, set.Free(ctx, id, false))
		}
	}
	if err != nil {
		u.logger.Warningf("%v", err)
	}
}

// removeStorage frees all that of a unit which has gone. After an error its folder stays.
// A folder with anything in it that a restore set aside is moved to safety instead.
func (m *machine) removeStorage(ctx context.Context, unitDir string) error {
	set, whole := disks.Of(unitDir), isSetAside(unitDir)
	spared := whole
	ids, err := set.List()
	for _, id := range ids {
		if whole || storageIsSetAside(unitDir, id) {
			spared = true
		} else {
			err = cmp.Or(err, set.Free(ctx, id, true))
		}
	}
	if err != nil || !spared {
		return err
	}
	safe := filepath.Clean(m.Dir) + spareSuffix
	return cmp.Or(os.MkdirAll(safe, 0o700), os.Rename(unitDir, filepath.Join(safe, filepath.Base(unitDir)+time.Now().UTC().Format(".20060102-150405"))))
}

// FreeStorage frees that of every unit in the folder of an agent that has stopped
// for good. It is dismissed without hearing that its last units have gone.
func FreeStorage(ctx context.Context, agentDir string) error {
	m := &machine{Config: Config{Dir: agentDir}}
	entries, err := os.ReadDir(m.unitsDir())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = cmp.Or(err, m.removeStorage(ctx, filepath.Join(m.unitsDir(), entry.Name())))
	}
	return err
}

func (u *uniter) storageEnvironment(h hook.Hook) []string {
	if h.Storage == "" {
		return nil
	}
	disk, _ := disks.Of(u.dir).Find(h.Storage) // prepareStorage has just read it.
	return []string{"JUJU_STORAGE_ID=" + h.Storage, "JUJU_STORAGE_LOCATION=" + disk.Location, "JUJU_STORAGE_KIND=" + string(disk.Kind)}
}
