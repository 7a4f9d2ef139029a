package state_test

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// upgrading is a settled model in which db/0, on machine 0, leads the units of db.
type upgrading struct {
	*statetest.Model
	t      *testing.T
	agents agents
}

// dbCharm has the resource "data", besides what statetest.Meta gives it.
func dbCharm(endpoints ...string) charm.Meta {
	meta := statetest.Meta("db", endpoints...)
	meta.Resources = map[string]charm.Resource{"data": {Type: "file"}}
	return meta
}

func newUpgrading(t *testing.T, units int, endpoints ...string) *upgrading {
	t.Parallel()
	m := &upgrading{Model: statetest.New(t), t: t}
	url := m.AddCharm(dbCharm(endpoints...))
	m.Change(func(tx tx) error { return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: units}) })
	m.Provision()
	m.Elect("db/0")
	m.RunHooks()
	return m
}

func (m *upgrading) tryRefresh(meta charm.Meta, r state.Refresh) (dropped []string, err error) {
	r.Application, r.CharmURL = "db", m.AddCharm(meta)
	err = m.Scope.Change(m.t.Context(), func(tx tx) (err error) { dropped, err = tx.Refresh(r); return err })
	return dropped, err
}

func (m *upgrading) refresh(meta charm.Meta, r state.Refresh) {
	m.t.Helper()
	check(m.t, errOf(m.tryRefresh(meta, r)))
}

// runs runs all that is owed, and checks that it was just these hooks.
func (m *upgrading) runs(hooks ...string) {
	m.t.Helper()
	equal(m.t, "hooks", m.RunHooks(), hooks)
}

// ends ends the hook that a unit owes, which must be the one named.
func (m *upgrading) ends(unit, name string, outcome hook.Outcome) {
	m.t.Helper()
	run, _ := statetest.Owed(m.Snapshot(), unit)
	equal(m.t, "the next hook of "+unit, run.Hook.Name(), name)
	m.Change(func(tx tx) error { return tx.CommitRun(unit, hook.Result{Run: run, Outcome: outcome}) })
}

func (m *upgrading) attach(content string) {
	m.t.Helper()
	m.Change(func(tx tx) error {
		return tx.AttachFile(state.File{Application: "db", Name: "data", ID: rand.Text(), SHA384: content, Blob: content})
	})
}

func (m *upgrading) appFor(name string) state.Application {
	unit, _ := m.Snapshot().Unit(name)
	return m.Snapshot().ApplicationFor(unit)
}

func upgradeOf(units ...string) (hooks []string) {
	for _, unit := range units {
		hooks = append(hooks, unit+" upgrade-charm", unit+" config-changed")
	}
	return hooks
}

func TestRefreshRefusesWhatCannotFollow(t *testing.T) {
	m := newUpgrading(t, 1, "provider server sql")
	for _, client := range []string{"a", "b"} {
		m.Deploy(client, 0, "requirer db sql")
		m.Relate(client, "db")
	}
	noble := charm.Base{Name: "ubuntu", Channel: "24.04"}
	for _, tc := range []struct {
		want string
		edit func(*charm.Meta)
		ask  state.Refresh
	}{
		{"run `reeve remove-relation a:db db:server", func(c *charm.Meta) { c.Endpoints = c.Endpoints[:1] }, state.Refresh{}},
		{"would break", func(c *charm.Meta) { c.Endpoints[1].Interface = "other" }, state.Refresh{}},
		{"would break", func(c *charm.Meta) { c.Endpoints[1].Role = charm.Requirer }, state.Refresh{}},
		{`would break relation "b:db`, func(c *charm.Meta) { c.Endpoints[1].Limit = 1 }, state.Refresh{}},
		{"is a subordinate", func(c *charm.Meta) { c.Subordinate = true }, state.Refresh{}},
		{"Kubernetes", func(c *charm.Meta) { c.Kubernetes = true }, state.Refresh{}},
		{"does not list base ubuntu@22.04", func(c *charm.Meta) { c.Bases = []charm.Base{noble} }, state.Refresh{Base: noble}},
		{`unknown option "x"`, func(*charm.Meta) {}, state.Refresh{Config: map[string]string{"x": "1"}}},
		{`no storage "x"`, func(*charm.Meta) {}, state.Refresh{Storage: map[string]state.StorageDirective{"x": {}}}},
		{"upload the file again", func(*charm.Meta) {}, state.Refresh{Resources: map[string]string{"data": "x"}}},
	} {
		meta := dbCharm("provider server sql")
		tc.edit(&meta)
		if _, err := m.tryRefresh(meta, tc.ask); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %s", err, tc.want)
		}
	}
	equal(t, "the charm", m.appFor("db/0").CharmURL, "local:db-0")

	meta := dbCharm("provider server sql")
	meta.Bases, meta.Endpoints[1].Limit = []charm.Base{noble}, 2
	m.refresh(meta, state.Refresh{ForceBase: true})
	check(t, errOf(m.Snapshot().FindRelation("a", "db")))
}

func TestRefreshFitsTheApplicationToTheCharm(t *testing.T) {
	t.Parallel()
	m := &upgrading{Model: statetest.New(t), t: t}
	url := m.AddCharm(dbCharm("peer old gossip", "provider lost x", "provider kept y"))
	m.Change(func(tx tx) error {
		check(t, tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 1, Bindings: network.Bindings{"lost": "a", "kept": "b"}}))
		check(t, statetest.Provision(tx))
		check(t, tx.Expose("db", map[string]state.Exposure{"lost": {}, "kept": {}}))
		return tx.ConfigureApplication("db", map[string]string{"port": "1", "motd": "hello"})
	})
	m.RunHooks()
	meta := dbCharm("peer new gossip", "provider kept y")
	meta.Options = map[string]charm.Option{"port": {Type: "float"}, "motd": {Type: "int"}}
	dropped, err := m.tryRefresh(meta, state.Refresh{})
	check(t, err)
	equal(t, "dropped", dropped, []string{"motd"})
	equal(t, "options", slices.Collect(maps.Keys(m.appFor("db/0").Config)), []string{"port"})
	equal(t, "exposures", slices.Collect(maps.Keys(m.appFor("db/0").Exposed)), []string{"kept"})
	equal(t, "bindings", m.appFor("db/0").Bindings, network.Bindings{"kept": "b"})
	m.runs(append(upgradeOf("db/0"), "db/0 new-relation-created")...)
	equal(t, "relations", len(m.Snapshot().Relations()), 1)
}

func TestAFixedCharmRescuesAFailedInstallOrUpgrade(t *testing.T) {
	m := newUpgrading(t, 1)
	m.refresh(dbCharm(), state.Refresh{})
	m.ends("db/0", "upgrade-charm", hook.Failed)
	m.Change(func(tx tx) error { return errOf(tx.AddUnits("db", 1, []string{"0"})) })
	m.ends("db/1", "install", hook.Failed)
	m.runs()
	m.refresh(dbCharm(), state.Refresh{})
	m.runs(append(upgradeOf("db/0"), "db/1 install", "db/1 leader-settings-changed", "db/1 config-changed", "db/1 start")...)
}

func TestForceUnitsIsForOneRefresh(t *testing.T) {
	m := newUpgrading(t, 1)
	m.Change(func(tx tx) error { return updateStatus(tx, "db/0", hook.Failed) })
	unit, _ := m.Snapshot().Unit("db/0")
	m.refresh(dbCharm(), state.Refresh{})
	m.runs()
	equal(t, "unforced, its charm", m.Snapshot().UpgradingFrom(unit), "local:db-0")
	m.refresh(dbCharm(), state.Refresh{ForceUnits: true})
	m.runs()
	equal(t, "forced, its charm", m.Snapshot().UpgradingFrom(unit), "")

	m.attach("one")
	m.runs()
	m.Change(func(tx tx) error { return tx.Resolve("db/0", hook.NoRetry) })
	m.runs(upgradeOf("db/0")...)
}

func TestResourcesAreKeptOnlyWhileNeeded(t *testing.T) {
	m := newUpgrading(t, 1)
	m.attach("one")
	m.runs(upgradeOf("db/0")...)
	m.refresh(dbCharm(), state.Refresh{})
	m.runs(upgradeOf("db/0")...)
	m.attach("two")
	m.runs(upgradeOf("db/0")...)
	equal(t, "with a rollback possible, stale", m.Snapshot().StaleBlobs(), nil)
	m.attach("two")
	m.runs()

	m.Change(func(tx tx) error { return tx.DestroyApplication("db", forced) })
	equal(t, "stale", m.Snapshot().StaleBlobs(), []string{"one", "two"})
	m.Change(func(tx tx) error { tx.BlobDeleted("one"); tx.BlobDeleted("two"); return statetest.Reap(tx) })
	for _, key := range leftovers(m.Snapshot()) {
		if strings.HasPrefix(key, "file/") || strings.HasPrefix(key, "rollout/") || strings.HasPrefix(key, "stale-blob/") {
			t.Errorf("%s is left", key)
		}
	}
}

func TestPendingUploadsAreCapped(t *testing.T) {
	m := newUpgrading(t, 1)
	add := func(id string, size int64) error {
		return m.Scope.Change(t.Context(), func(tx tx) error {
			return tx.AddPendingFile(state.File{Application: "db", Name: "data", ID: id, SHA384: id, Blob: id, Size: size})
		})
	}
	check(t, add("used", 1))
	m.refresh(dbCharm(), state.Refresh{Resources: map[string]string{"data": "used"}})
	isKind(t, add("used", 1), errors.AlreadyExists)
	for i := range 5 {
		check(t, add("large"+strconv.Itoa(i), charm.MaxResourceSize))
	}
	equal(t, "past the cap on bytes, stale", m.Snapshot().StaleBlobs(), []string{"large0"})
	for i := range 97 {
		check(t, add(strconv.Itoa(i), 0))
	}
	equal(t, "past the cap on files, stale", m.Snapshot().StaleBlobs(), []string{"large0", "large1"})
}
