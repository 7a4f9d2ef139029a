// Package uniter runs the hooks of a machine's units, with one worker for each.
package uniter

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uniter/cycle"
	"github.com/reeve-project/reeve/worker/uniter/disks"
	"github.com/reeve-project/reeve/worker/uplink"
)

// Config is what a machine's uniters need.
type Config struct {
	Link *uplink.Link
	Log  *logqueue.Queue
	// Dir is the agent's folder.
	Dir string
	// Binary is the program that serves as every hook tool.
	Binary string

	ModelUUID string
	Machine   string
	// Env is added to each hook's environment.
	Env []string
	// Installed is set if the agent is its machine's systemd service. Otherwise
	// the host is the operator's own, to be neither rebooted nor mounted on.
	Installed bool
	// Reboot asks for the machine's. It is nil if the agent may not.
	Reboot func(context.Context) error
}

// machine is what the uniters share.
type machine struct {
	Config
	runner *worker.Runner
	// hookLock lets one hook run at a time. Charms rely on that for apt.
	hookLock chan struct{}
	// unpacked is closed, and replaced, whenever a unit may have got its charm's
	// files. The replica does not show that.
	unpacked atomic.Pointer[chan struct{}]
}

func (m *machine) toolsDir() string { return filepath.Join(m.Dir, "tools") }
func (m *machine) unitsDir() string { return filepath.Join(m.Dir, "units") }

// Start returns the worker that keeps a uniter running for each unit in the
// replica, and clears away those that have left it.
func Start(cfg Config) worker.Worker {
	m := &machine{Config: cfg, hookLock: make(chan struct{}, 1)}
	m.unpacked.Store(new(make(chan struct{})))
	m.runner = worker.NewRunner(worker.RunnerConfig{Logger: cfg.Log.Logger("reeve.uniter")})
	return worker.WithReport(worker.Go(m.run), m.runner.Report)
}

func (m *machine) run(ctx context.Context, children *worker.Group) error {
	children.Add(m.runner)
	known, err := m.prepare(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot prepare the agent's folder")
	}
	// Until the controller has spoken, an empty replica does not mean "no units".
	if _, err := m.Link.Await(ctx, func(r replica.Replica) bool { return r.Machine.Address != "" }); err != nil {
		return err
	}
	if err := m.resumeReboot(ctx); err != nil {
		return err
	}
	children.Add(m.startTasks())
	for {
		r, changed := m.Link.News()
		m.Log.Configure(r.Machine.ModelConfig.Get("logging-config"))
		for unit := range known {
			if _, ok := r.Units[unit]; !ok {
				if err := m.remove(ctx, unit); err != nil {
					return err
				}
				delete(known, unit)
			}
		}
		for unit := range r.Units {
			known[unit] = true
			m.runner.Start(unit, func(context.Context) (worker.Worker, error) { return worker.Go(m.newUniter(unit).cycle.Run), nil })
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

func (m *machine) newUniter(unit string) *uniter {
	u := &uniter{machine: m, unit: unit, dir: m.unitDir(unit)}
	u.cycle = cycle.Unit{Name: unit, Host: u, Link: m.Link, Log: m.Log, HookLock: m.hookLock}
	u.logger = u.cycle.Logger()
	return u
}

func (m *machine) unitDir(unit string) string {
	return filepath.Join(m.unitsDir(), names.Unit.Tag(unit))
}

// prepare links the hook tools, ends any hook that the last agent left running,
// brings back storage, and returns the units that have a folder.
func (m *machine) prepare(ctx context.Context) (map[string]bool, error) {
	for _, dir := range []string{m.toolsDir(), m.unitsDir()} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
	}
	for _, name := range hooktool.Names() {
		if err := os.Symlink(m.Binary, filepath.Join(m.toolsDir(), name)); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	entries, err := os.ReadDir(m.unitsDir())
	units := map[string]bool{}
	for _, entry := range entries {
		if unit, err := names.Unit.Parse(entry.Name()); err == nil {
			units[unit] = true
			// An unreadable journal is its own uniter's to report.
			if last, _ := journalIn(m.unitDir(unit)).last(); last.Context != "" {
				killStrays(last.Context)
			}
			// Not left to its next hook: a task or a subordinate's hook may come first,
			// and the controller may be down.
			if err := disks.Of(m.unitDir(unit)).Restore(ctx); err != nil {
				m.Log.UnitLogger(unit).Child("uniter").Warningf("%v", err)
			}
		}
	}
	return units, err
}

func (m *machine) remove(ctx context.Context, unit string) error {
	if err := m.runner.Stop(ctx, unit); err != nil {
		return err
	}
	if isSetAside(m.unitDir(unit)) {
		m.Log.Logger("reeve.uniter").Warningf("unit %s is newer than the backup that the controller was restored from, and is left as it is", unit)
		return nil
	}
	err := m.removeStorage(ctx, m.unitDir(unit))
	if err == nil {
		err = os.RemoveAll(m.unitDir(unit))
	}
	if err != nil {
		// Not worth stopping the other units for.
		m.Log.Logger("reeve.uniter").Warningf("cannot remove the folder of unit %s: %v", unit, err)
	}
	return nil
}
