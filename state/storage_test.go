package state_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

type directives = map[string]state.StorageDirective

func storedCharm(m *statetest.Model) string {
	meta := statetest.Meta("db")
	meta.Storage = map[string]charm.Store{
		"data":  {Kind: storage.Filesystem, Min: 1, Max: 1, Location: "/srv/data"},
		"logs":  {Kind: storage.Filesystem, Max: 2, Location: "/srv"},
		"disks": {Kind: storage.Block, MinSize: 2048},
		"pool":  {Kind: storage.Filesystem, Shared: true},
	}
	return m.AddCharm(meta)
}

func withStorage(t *testing.T, asked directives) *statetest.Model {
	m := statetest.New(t)
	url := storedCharm(m)
	m.Change(func(tx tx) error { return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 1, Storage: asked}) })
	m.Provision()
	return m
}

func listStorage(m *statetest.Model) (all []string) {
	for _, s := range m.Snapshot().AllStorage() {
		all = append(all, strings.TrimSpace(fmt.Sprintln(s.ID, s.Pool, s.Size, m.Snapshot().StorageStatus(s).Value, s.Path)))
	}
	return all
}

func TestStorageIsAttachedBeforeInstallAndGoesWithItsUnit(t *testing.T) {
	m := withStorage(t, directives{"disks": {}, "logs": {Pool: "tmpfs", Size: 64}})
	m.Reload()
	equal(t, "the storage", listStorage(m), []string{"data/0 rootfs 1024 pending /srv/data", "disks/1 loop 2048 pending", "logs/2 tmpfs 64 pending /srv/logs/2"})
	equal(t, "the first hooks", m.RunHooks()[:4], []string{"db/0 data-storage-attached", "db/0 disks-storage-attached", "db/0 logs-storage-attached", "db/0 install"})

	m.Change(func(tx tx) error { return tx.RemoveStorage("disks/1", true) })
	equal(t, "the storage", listStorage(m)[:2], []string{"data/0 rootfs 1024 attached /srv/data", "disks/1 loop 2048 detaching"})
	equal(t, "the hooks", m.RunHooks(), []string{"db/0 disks-storage-detaching"})

	m.Change(func(tx tx) error {
		run := hook.Run{Seq: tx.Progress("db/0").Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
		return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Storage: map[string]int{"logs": 1}}})
	})
	equal(t, "what storage-add added", listStorage(m)[2:], []string{"logs/3 tmpfs 64 pending /srv/logs/3"})

	m.Change(func(tx tx) error { return tx.DestroyApplication("db", state.Force{}) })
	equal(t, "the last hooks", m.RunHooks()[:3], []string{"db/0 data-storage-detaching", "db/0 logs-storage-detaching", "db/0 stop"})
	m.Change(statetest.Reap)
	equal(t, "the leftovers", leftovers(m.Snapshot()), nil)
}

func TestStorageRemovedDuringItsAttachedHookIsStillDetached(t *testing.T) {
	m := withStorage(t, nil)
	m.RunHooks()
	m.Change(func(tx tx) error { return errOf(tx.AddStorage("db/0", "logs", state.StorageDirective{})) })
	run, _ := statetest.Owed(m.Snapshot(), "db/0")
	m.Change(func(tx tx) error { return tx.RemoveStorage("logs/1", false) })
	m.Change(func(tx tx) error { return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done}) })
	equal(t, "the hooks", m.RunHooks(), []string{"db/0 logs-storage-detaching"})
	equal(t, "the storage", listStorage(m), []string{"data/0 rootfs 1024 attached /srv/data"})
}

func TestAnAgentSpeaksOnlyOfItsUnitsStorage(t *testing.T) {
	m := withStorage(t, nil)
	for _, row := range [][2]string{{"other/0", "pending"}, {"db/0", "error"}} {
		m.Change(func(tx tx) error { tx.ReportStorage(row[0], "data/0", storage.Report{Trouble: "full"}); return nil })
		equal(t, "after "+row[0], listStorage(m), []string{"data/0 rootfs 1024 " + row[1] + " /srv/data"})
	}
}

func TestStorageThatACharmCannotHaveIsRefused(t *testing.T) {
	m := withStorage(t, directives{"logs": {Count: 2}})
	m.RunHooks()
	url, before := storedCharm(m), listStorage(m)
	deploy := func(name string, d state.StorageDirective) func(tx) error {
		return func(tx tx) error {
			return tx.Deploy(state.Deployment{Name: "other", CharmURL: url, NumUnits: 1, Storage: directives{name: d}})
		}
	}
	add := func(name string, count uint64) func(tx) error {
		return func(tx tx) error { return errOf(tx.AddStorage("db/0", name, state.StorageDirective{Count: count})) }
	}
	for want, change := range map[string]func(tx) error{
		`pool "cinder" is not supported`:                   deploy("data", state.StorageDirective{Pool: "cinder"}),
		`no storage "dta"; it has data, disks, logs, pool`: deploy("dta", state.StorageDirective{}),
		"pool tmpfs cannot make":                           deploy("disks", state.StorageDirective{Pool: "tmpfs"}),
		"cannot have size 1G; ask for 2G to 1P":            deploy("disks", state.StorageDirective{Size: 1024}),
		`at most 1 of storage "data", but would have 2`:    deploy("data", state.StorageDirective{Count: 2}),
		"shared between units":                             deploy("pool", state.StorageDirective{}),
		"at most 64 pieces":                                deploy("disks", state.StorageDirective{Count: 1<<64 - 1}),
		`at most 2 of storage "logs", but would have 3`:    add("logs", 1),
		"can have at most 64":                              add("disks", 62),
		"needs at least 1":                                 func(tx tx) error { return tx.RemoveStorage("data/0", true) },
		"delete its data, use --force":                     func(tx tx) error { return tx.RemoveStorage("logs/1", false) },
		`storage "logs/9" not found`:                       func(tx tx) error { return tx.RemoveStorage("logs/9", true) },
	} {
		if err := m.Scope.Change(t.Context(), change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	equal(t, "the storage", listStorage(m), before)
}

func TestARefreshAddsStorageAndDeletesNone(t *testing.T) {
	m := withStorage(t, directives{"logs": {Pool: "tmpfs"}})
	m.RunHooks()
	refresh := func(stores map[string]charm.Store) error {
		meta := statetest.Meta("db")
		meta.Storage = stores
		url := m.AddCharm(meta)
		return m.Scope.Change(t.Context(), func(tx tx) error { return errOf(tx.Refresh(state.Refresh{Application: "db", CharmURL: url})) })
	}
	if err := refresh(map[string]charm.Store{"data": {Kind: storage.Block, Min: 1, Max: 1}}); err == nil || !strings.Contains(err.Error(), "changes the type or location") {
		t.Fatalf("got %v", err)
	}
	check(t, refresh(map[string]charm.Store{"logs": {Kind: storage.Filesystem, Min: 2, Location: "/srv", MinSize: 2048}}))
	equal(t, "the hooks", m.RunHooks(), []string{"db/0 upgrade-charm", "db/0 config-changed", "db/0 logs-storage-attached"})
	equal(t, "the storage", listStorage(m), []string{
		"data/0 rootfs 1024 attached /srv/data", "logs/1 tmpfs 1024 attached /srv/logs/1", "logs/2 tmpfs 2048 attached /srv/logs/2",
	})
}
