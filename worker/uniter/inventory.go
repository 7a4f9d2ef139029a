package uniter

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

// A controller that was restored from a backup knows less than its agents do. These
// notes, in a unit's folder, mark what it has never heard of, and so cannot have removed.
const (
	unitSetAside    = "set-aside"
	storageSetAside = "storage-set-aside"
	// spareSuffix, after the agent's folder, names the one in which they outlast it.
	spareSuffix = ".set-aside"
)

// progressNote alternates between two files, so that one is whole with no sync, which
// would cost more than the commit that it follows.
func progressNote(unitDir string, seq int64) string {
	return filepath.Join(unitDir, "progress."+strconv.FormatInt(seq%2, 10))
}

// noteProgress keeps a copy of what the controller has stored, for its successor.
func (u *uniter) noteProgress() {
	path := progressNote(u.dir, u.cycle.Progress().Seq)
	data, err := json.Marshal(u.cycle.Progress())
	if err == nil {
		_ = os.Remove(path) // As in journal.clear.
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		u.logger.Warningf("cannot note the unit's progress: %v", err)
	}
}

func notedProgress(unitDir string) (latest hook.Progress) {
	for seq := range int64(2) {
		var p hook.Progress
		if data, err := os.ReadFile(progressNote(unitDir, seq)); err == nil && json.Unmarshal(data, &p) == nil && p.Seq > latest.Seq {
			latest = p
		}
	}
	return latest
}

// ServeInventory tells a restored controller what is in the agent's folder, and passes
// its other calls on.
func ServeInventory(agentDir string, containers provider.Provider, others rpc.Handler) rpc.Handler {
	return func(ctx context.Context, req rpc.Request) (any, error) {
		if req.Facade != params.TakeInventory.Facade || req.Method != params.TakeInventory.Name {
			return others(ctx, req)
		}
		var args params.InventoryArgs
		if err := rpc.Decode(req.Params, &args); err != nil {
			return nil, err
		}
		found, err := (&machine{Config: Config{Dir: agentDir}}).inventory(args)
		// A broken LXD must not keep the units from rejoining.
		if _, hasNone := containers.(provider.Refusing); !hasNone {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			defer cancel()
			listing, unlisted := provider.List(ctx, containers, args.Controller)
			found.Containers, found.Unlisted = listing, unlisted != nil
		}
		return found, err
	}
}

func (m *machine) inventory(args params.InventoryArgs) (params.Inventory, error) {
	found := params.Inventory{Units: map[string]hook.Progress{}}
	entries, err := os.ReadDir(m.unitsDir())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return found, err
	}
	for _, entry := range entries {
		unit, err := names.Unit.Parse(entry.Name())
		if err != nil {
			continue
		}
		if found.Units[unit] = notedProgress(m.unitDir(unit)); args.SetAside {
			if err := m.setAside(unit, args.Known); err != nil {
				return found, errors.Annotatef(err, "cannot set aside what is unknown of unit %s", unit)
			}
		}
	}
	return found, nil
}

func (m *machine) setAside(unit string, known map[string][]string) error {
	dir := m.unitDir(unit)
	stores, ok := known[unit]
	if !ok {
		return writeNote(filepath.Join(dir, unitSetAside), "This unit is newer than the backup that its controller was restored from.\n")
	}
	ids, err := disks.Of(dir).List()
	if ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(stores, id) }); err != nil || len(ids) == 0 {
		return err
	}
	return writeNote(filepath.Join(dir, storageSetAside), strings.Join(ids, "\n"))
}

// isSetAside errs on the side of keeping, as does storageIsSetAside.
func isSetAside(unitDir string) bool {
	note, err := readNote(filepath.Join(unitDir, unitSetAside))
	return note != "" || err != nil
}

func storageIsSetAside(unitDir, id string) bool {
	note, err := readNote(filepath.Join(unitDir, storageSetAside))
	return slices.Contains(strings.Fields(note), id) || err != nil
}
