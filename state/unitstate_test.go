package state_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestAUnitsStateIsStoredWithItsHookAndGoesWithIt(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "m")
	commit := func(outcome hook.Outcome, changes hook.StateChanges) error {
		return m.Scope.Change(t.Context(), func(tx tx) error {
			run := hook.Run{Seq: tx.Progress("db/1").Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
			return tx.CommitRun("db/1", hook.Result{Run: run, Outcome: outcome, Effects: hook.Effects{State: changes}})
		})
	}
	const odd = "$a.b/\x00é"
	check(t, commit(hook.Done, hook.StateChanges{odd: new("1"), "empty": new(""), "brief": new("2")}))
	check(t, commit(hook.Done, hook.StateChanges{"brief": nil, "absent": nil}))
	isKind(t, commit(hook.Done, hook.StateChanges{"empty": nil, "large": new(strings.Repeat("x", 64<<10+1))}), state.ErrRefused)
	check(t, commit(hook.Failed, hook.StateChanges{"lost": new("3")}))
	m.Reload()
	equal(t, "state", m.Snapshot().UnitState("db/1"), hook.State{odd: "1", "empty": ""})
	equal(t, "another unit's", m.Snapshot().UnitState("db/0"), nil)

	m.Change(func(tx tx) error { return tx.DestroyUnit("db/1", forced) })
	equal(t, "state once the unit has gone", m.Snapshot().UnitState("db/1"), nil)
}

func TestConfigChangedRefreshesTheAddressesThatTheCharmHasLeftAlone(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "m")
	m.Change(func(tx tx) error {
		return updateStatus(tx, "web/1", hook.Done, hook.Write{Relation: 1, Changes: hook.Settings{"egress-subnets": "192.0.2.1/32"}})
	})
	m.RunHooks()
	egress := func(unit string) string {
		bag, _ := m.Snapshot().Bag(1, unit)
		return bag.Settings["egress-subnets"]
	}
	own := egress("web/0")

	m.Change(func(tx tx) error {
		return tx.Configure(map[string]string{"egress-subnets": "10.0.0.0/8, 2001:db8::/32"})
	})
	equal(t, "before the hook", egress("web/0"), own)
	equal(t, "hooks", m.RunHooks("web/0", "web/1", "db/0")[:4],
		[]string{"web/0 config-changed", "web/1 config-changed", "db/0 config-changed", "db/0 server-relation-changed web/0"})
	m.Reload()
	equal(t, "after it", []string{egress("web/0"), egress("web/1")}, []string{"10.0.0.0/8,2001:db8::/32", "192.0.2.1/32"})

	m.Change(func(tx tx) error { return tx.Configure(nil, "egress-subnets") })
	m.RunHooks()
	equal(t, "once the setting is reset", egress("web/0"), own)
	m.Change(func(tx tx) error { return tx.SetTrust("web", true) })
	equal(t, "hooks when no address has changed", m.RunHooks(), []string{"web/0 config-changed", "web/1 config-changed"})
}

// goalOf gives a unit's goal state as lines of "endpoint name status".
func goalOf(t *testing.T, m *statetest.Model, name string) (lines []string) {
	unit, err := m.Snapshot().Unit(name)
	check(t, err)
	goal := m.Snapshot().GoalState(unit, agents{})
	groups := maps.Clone(goal.Relations)
	groups["-"] = goal.Units
	for endpoint, members := range groups {
		for member, s := range members {
			if lines = append(lines, endpoint+" "+member+" "+s.Value); s.Since.IsZero() {
				t.Errorf("%s has no time", member)
			}
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func TestGoalStateHasUnitsThatAreYetToRunAndLeavesOutPeers(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "m")
	m.Change(func(tx tx) error { return errOf(tx.AddUnits("web", 1, nil)) })
	m.Change(func(tx tx) error { return tx.SetStatus("db/0", 0, "active", "") })
	m.Change(func(tx tx) error { return tx.DestroyUnit("db/1", state.Force{}) })
	equal(t, "goal state", goalOf(t, m, "db/0"), []string{
		"- db/0 active", "- db/1 dying", "server web joined", "server web/0 unknown", "server web/1 unknown", "server web/2 waiting",
	})
}

func TestGoalStateShowsOnlyTheUnitsOwnContainer(t *testing.T) {
	m := watched(t)
	equal(t, "pairs", pairs(m)[1], "agent/1 db/1 1")
	equal(t, "a principal's", goalOf(t, m, "db/1"), []string{"- db/0 unknown", "- db/1 unknown", "juju-info agent joining", "juju-info agent/1 unknown"})
	equal(t, "a subordinate's", goalOf(t, m, "agent/1"), []string{
		"- agent/0 unknown", "- agent/1 unknown", "- agent/2 unknown", "host db joining", "host db/1 unknown",
	})
}

func TestTheStatusesOfAUnitsLastHooks(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1)
	m.Provision()
	m.RunHooks()
	setStatus := func(message string) {
		m.Change(func(tx tx) error { return tx.SetStatus("db/0", 0, "blocked", message) })
	}
	setStatus("before")
	m.Change(func(tx tx) error { return updateStatus(tx, "db/0", hook.Done) })
	m.Change(func(tx tx) error { return tx.DestroyUnit("db/0", state.Force{}) })
	var got []string
	for range 2 {
		run, _ := statetest.Owed(m.Snapshot(), "db/0")
		look := func() {
			unit, _ := m.Snapshot().Unit("db/0")
			s := m.Snapshot().WorkloadStatus(unit, agents{runs: map[string]hook.Run{"db/0": run}})
			got = append(got, s.Value+": "+s.Message)
		}
		look()
		setStatus("in " + run.Hook.Name())
		look()
		m.Change(func(tx tx) error { return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done}) })
		look()
	}
	equal(t, "statuses", got, []string{
		"maintenance: stopping charm software", "blocked: in stop", "maintenance: cleaning up before removal",
		"maintenance: cleaning up before removal", "blocked: in remove", "terminated: ",
	})
}
