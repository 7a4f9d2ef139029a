package state_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

var oneByOne = state.Refresh{BatchSize: 1}

// advance does as the worker would, in a controller that has just been restarted.
func (m *upgrading) advance() {
	m.t.Helper()
	m.Reload()
	for due, _ := m.Snapshot().RolloutsDue(m.agents); len(due) > 0; due, _ = m.Snapshot().RolloutsDue(m.agents) {
		m.Change(func(tx tx) error { tx.AdvanceRollout("db", m.agents); return nil })
	}
}

// reaches checks that the next step upgrades just these units.
func (m *upgrading) reaches(units ...string) {
	m.t.Helper()
	m.advance()
	m.runs(upgradeOf(units...)...)
}

func (m *upgrading) says(note string) {
	m.t.Helper()
	app, _ := m.Snapshot().Application("db")
	equal(m.t, "the note", m.Snapshot().RolloutNote(app, m.agents), note)
}

func (m *upgrading) resume() {
	m.Change(func(tx tx) error { return errOf(tx.ResumeRollout("db", 0, m.agents)) })
}
func (m *upgrading) rollBack() error {
	return m.Scope.Change(m.t.Context(), func(tx tx) error { return errOf(tx.RollBack("db")) })
}

func TestRolloutGoesInBatchesWithTheLeaderLast(t *testing.T) {
	m := newUpgrading(t, 5)
	m.refresh(dbCharm(), state.Refresh{BatchSize: 2})
	m.runs()
	m.advance()
	m.says("rolling refresh at 2 of 5 units; db/1: about to run upgrade-charm hook")
	m.reaches("db/1", "db/2")
	m.Elect("db/3")
	m.RunHooks()
	m.reaches("db/0", "db/4")
	m.reaches("db/3")
	m.reaches()
	m.says("")
	if _, active := m.Snapshot().RolloutsDue(m.agents); active {
		t.Error("a finished rollout is still watched")
	}
}

func TestHeldUnitsKeepTheirCharmAndStillGetChanges(t *testing.T) {
	m := newUpgrading(t, 2, "peer old gossip")
	m.attach("one")
	m.RunHooks()
	m.refresh(dbCharm("peer new gossip"), state.Refresh{BatchSize: 1, Config: map[string]string{"port": "2"}})
	m.attach("two")
	m.runs()
	m.advance()
	m.runs(append(upgradeOf("db/1"), "db/1 new-relation-created")...)
	// Enough uploads to drop any charm that nothing uses.
	m.Change(func(tx tx) error {
		for range 101 {
			check(t, errOf(tx.AddCharm(state.Charm{Meta: statetest.Meta("other")}, "")))
		}
		return tx.ConfigureApplication("db", map[string]string{"motd": "hello"})
	})
	m.runs("db/0 config-changed", "db/1 config-changed")
	held := m.appFor("db/0")
	file, _ := m.Snapshot().FileOf(held, "data")
	equal(t, "held", []any{m.Snapshot().CharmOf(held).URL, held.Config, file.SHA384}, []any{"local:db-0", map[string]string{"motd": "hello"}, "one"})

	m.advance()
	equal(t, "the last unit's", m.RunHooks("db/0")[:3], append(upgradeOf("db/0"), "db/0 new-relation-created"))
	m.RunHooks()
	m.advance()
	if ran := m.RunHooks(); !slices.Contains(ran, "db/0 old-relation-departed db/1") {
		t.Errorf("at the end, got %v", ran)
	}
}

func TestRolloutPausesUntilItIsResumed(t *testing.T) {
	m := newUpgrading(t, 3)
	m.refresh(dbCharm(), oneByOne)
	m.reaches("db/1")
	m.Change(func(tx tx) error { return tx.SetStatus("db/1", 0, "blocked", "no licence") })
	m.reaches()
	m.says(`rolling refresh at 1 of 3 units is paused: db/1 was unknown, and is now blocked ("no licence")`)
	if busy := m.Snapshot().Unsettled(state.Goal{}, m.agents); !slices.ContainsFunc(busy, func(b state.Busy) bool { return b.Failed && strings.Contains(b.Remedy, "--resume") }) {
		t.Errorf("got %v", busy)
	}
	m.resume()
	m.advance()
	m.ends("db/2", "upgrade-charm", hook.Failed)
	m.advance()
	m.says(`rolling refresh at 2 of 3 units is paused: db/2: hook failed: "upgrade-charm"`)

	// A retry that is still to come is waited for, and judged.
	m.Change(func(tx tx) error { return tx.Resolve("db/2", hook.Retry) })
	m.resume()
	m.reaches("db/2")
	m.reaches("db/0")
}

func TestRollbackReturnsEveryUnit(t *testing.T) {
	m := newUpgrading(t, 6)
	isKind(t, m.rollBack(), errors.NotFound)
	m.refresh(dbCharm(), state.Refresh{BatchSize: 4, Config: map[string]string{"port": "2"}})
	m.advance()
	m.RunHooks("db/1")
	m.ends("db/2", "upgrade-charm", hook.Failed)
	m.ends("db/3", "upgrade-charm", hook.Done)
	m.ends("db/3", "config-changed", hook.Failed)
	// This one is still running at the rollback, and fails after it.
	late, _ := statetest.Owed(m.Snapshot(), "db/4")
	m.agents.runs = map[string]hook.Run{"db/4": late}

	check(t, m.rollBack())
	m.reaches("db/1", "db/2", "db/3")
	m.advance()
	m.says("rolling back to local:db-0; db/4: running upgrade-charm hook")
	m.Change(func(tx tx) error { return tx.CommitRun("db/4", hook.Result{Run: late, Outcome: hook.Failed}) })
	m.reaches("db/4")
	m.reaches()
	m.says("")
	equal(t, "options", m.appFor("db/1").Config, nil)
	isKind(t, m.rollBack(), errors.NotFound)
}

func TestAFinishedRefreshCanBeRolledBackAndTheOldCharmMayFail(t *testing.T) {
	m := newUpgrading(t, 1)
	m.refresh(dbCharm(), state.Refresh{})
	m.runs(upgradeOf("db/0")...)
	check(t, m.rollBack())
	m.ends("db/0", "upgrade-charm", hook.Failed)
	m.reaches()
	m.says("")
	equal(t, "the charm", m.appFor("db/0").CharmURL, "local:db-0")
}

func TestNewStorageFollowsTheCharm(t *testing.T) {
	m, meta := newUpgrading(t, 3), dbCharm()
	meta.Storage = map[string]charm.Store{"logs": {Kind: storage.Filesystem, Min: 1, Max: 1}}
	m.refresh(meta, oneByOne)
	m.advance()
	m.runs(append(upgradeOf("db/1"), "db/1 logs-storage-attached")...)
	m.advance()
	check(t, errOf(m.Snapshot().Storage("logs/1")))

	check(t, m.rollBack())
	m.runs(upgradeOf("db/1")...)
	check(t, errOf(m.Snapshot().Storage("logs/0")))
	isKind(t, errOf(m.Snapshot().Storage("logs/1")), errors.NotFound)
}

func TestAFurtherCharmJoinsARollout(t *testing.T) {
	m := newUpgrading(t, 3)
	m.refresh(dbCharm(), oneByOne)
	m.reaches("db/1")
	m.advance()
	m.ends("db/2", "upgrade-charm", hook.Done)
	m.ends("db/2", "config-changed", hook.Failed)
	m.advance()
	isKind(t, errOf(m.tryRefresh(dbCharm(), state.Refresh{})), errors.NotValid)

	m.refresh(dbCharm(), oneByOne)
	equal(t, "charms", []string{m.appFor("db/0").CharmURL, m.appFor("db/1").CharmURL, m.appFor("db/2").CharmURL}, []string{"local:db-0", "local:db-1", "local:db-3"})
	m.reaches("db/2")
	m.reaches("db/1")
	m.reaches("db/0")
	m.reaches()
	check(t, m.rollBack())
	equal(t, "rolled back", m.appFor("db/1").CharmURL, "local:db-0")
}

func TestUnitsComeAndGoDuringARollout(t *testing.T) {
	m := newUpgrading(t, 3)
	addUnit := func() { m.Change(func(tx tx) error { return errOf(tx.AddUnits("db", 1, []string{"0"})) }) }
	m.refresh(dbCharm(), oneByOne)
	m.advance()
	addUnit()
	equal(t, "an early newcomer's charm", m.appFor("db/3").CharmURL, "local:db-0")
	m.RunHooks("db/3")
	m.Change(func(tx tx) error { return tx.DestroyUnit("db/1", forced) })

	m.agents.away = "2"
	m.reaches()
	m.says("rolling refresh at 0 of 3 units; db/2: its agent is not connected")
	m.agents.away = ""
	m.reaches("db/2")
	m.reaches("db/3")
	m.reaches("db/0")
	addUnit()
	equal(t, "a late newcomer's charm", m.appFor("db/4").CharmURL, "local:db-1")
	m.advance()
	m.says("")
}
