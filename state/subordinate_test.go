package state_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func subordinate(name string) charm.Meta {
	meta := statetest.Meta(name, "requirer host juju-info", "provider metrics http")
	meta.Subordinate = true
	meta.Endpoints[slices.IndexFunc(meta.Endpoints, func(e charm.Endpoint) bool { return e.Name == "host" })].Scope = charm.ScopeContainer
	return meta
}

// watched returns a settled model in which agent is related to db, with two units,
// by relation 0, and to web, with one, by relation 1.
func watched(t *testing.T) *statetest.Model {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 2)
	m.Deploy("web", 1)
	url := m.AddCharm(subordinate("agent"))
	m.Change(func(tx tx) error { return tx.Deploy(state.Deployment{CharmURL: url}) })
	m.Provision()
	m.Relate("agent:host", "db")
	m.Relate("agent:host", "web")
	settle(m)
	return m
}

// settle also runs the hooks of the units that others' hooks bring about.
func settle(m *statetest.Model) string {
	return strings.Join(slices.Concat(m.RunHooks(), m.RunHooks(), m.RunHooks()), "\n")
}

func pairs(m *statetest.Model) (all []string) {
	for _, unit := range m.Snapshot().UnitsOf("agent") {
		all = append(all, unit.Name+" "+unit.Principal+" "+unit.Machine)
	}
	return all
}

func TestASubordinateSeesOnlyItsOwnPrincipal(t *testing.T) {
	m := watched(t)
	m.Reload()
	equal(t, "subordinates", pairs(m), []string{"agent/0 db/0 0", "agent/1 db/1 1", "agent/2 web/0 2"})
	for unit, want := range map[string][]string{"agent/1": {"db/1"}, "agent/2": {"web/0"}, "db/0": {"agent/0"}} {
		relations := m.Snapshot().Progress(unit).Relations
		var members []string
		for _, r := range relations {
			for member := range r.Members {
				members = append(members, member)
			}
		}
		equal(t, "the relations of "+unit, len(relations), 1)
		equal(t, "the units that "+unit+" sees", members, want)
	}
}

func TestAPrincipalGoesOnlyAfterItsSubordinates(t *testing.T) {
	m := watched(t)
	m.Change(func(tx tx) error { return tx.DestroyUnit("db/1", state.Force{}) })
	m.RunHooks("db/1")
	why, err := m.Snapshot().Why(everyone{}, "db/1")
	if err != nil || why.Reason != "waiting for its subordinates to go" || why.Causes[0].Entity != "unit agent/1" {
		t.Fatalf("it waits for %+v, %v", why, err)
	}
	if ran := settle(m); !strings.Contains(ran, "agent/1 host-relation-broken\nagent/1 stop\nagent/1 remove") {
		t.Errorf("these ran:\n%s", ran)
	}
	equal(t, "units on its machine", len(m.Snapshot().UnitsOn("1")), 0)

	m.Change(func(tx tx) error { return tx.DestroyUnit("db/0", forced) })
	equal(t, "subordinates", pairs(m), []string{"agent/2 web/0 2"})
}

// everyone is a model's agents, all connected and idle.
type everyone struct{}

func (everyone) Connected(string) bool           { return true }
func (everyone) LastRun(string, string) hook.Run { return hook.Run{} }

func TestASubordinateGoesWithItsRelationAndReturnsWithAnother(t *testing.T) {
	m := watched(t)
	m.Change(func(tx tx) error { return tx.DestroyRelation(1, forced) })
	equal(t, "subordinates", pairs(m), []string{"agent/0 db/0 0", "agent/1 db/1 1"})

	m.Change(func(tx tx) error { return tx.DestroyRelation(0, state.Force{}) })
	for range 2 {
		m.RunHooks("db/0", "db/1", "agent/0")
	}
	// agent/1 has left the relation, but is still going when the next one comes.
	for m.Snapshot().Progress("agent/1").Relations[0].Endpoint != "" {
		run, _ := statetest.Owed(m.Snapshot(), "agent/1")
		m.Change(func(tx tx) error { return tx.CommitRun("agent/1", hook.Result{Run: run, Outcome: hook.Done}) })
	}
	m.Relate("agent:host", "db")
	m.RunHooks("db/0", "db/1")
	equal(t, "subordinates", pairs(m), []string{"agent/1 db/1 1", "agent/3 db/0 0"})
	settle(m)
	equal(t, "subordinates", pairs(m), []string{"agent/3 db/0 0", "agent/4 db/1 1"})
}

func TestASubordinateTakesNothingOfItsOwn(t *testing.T) {
	m := watched(t)
	other := m.AddCharm(statetest.Meta("other"))
	for _, tc := range []struct {
		kind   error
		change func(tx) error
	}{
		{errors.NotValid, func(tx tx) error { return errOf(tx.AddUnits("agent", 1, nil)) }},
		{errors.NotValid, func(tx tx) error { return tx.SetConstraints("agent", constraintsOf(t, "mem=1G")) }},
		{errors.NotValid, func(tx tx) error { return tx.DestroyUnit("agent/0", forced) }},
		{fault.IncompatibleBase, func(tx tx) error {
			check(t, tx.Deploy(state.Deployment{CharmURL: other, Base: charm.Base{Name: "debian", Channel: "12"}}))
			return errOf(tx.AddRelation("agent:host", "other"))
		}},
	} {
		isKind(t, m.Scope.Change(t.Context(), tc.change), tc.kind)
	}
}

func TestNoSubordinateIsMadeOnAMachineThatIsBeingForcedOut(t *testing.T) {
	m := watched(t)
	m.Change(func(tx tx) error { return tx.DestroyMachine("0", forced) })
	m.Change(func(tx tx) error { return errOf(tx.AddUnits("db", 1, nil)) })
	m.Provision()
	settle(m)
	equal(t, "subordinates", pairs(m), []string{"agent/1 db/1 1", "agent/2 web/0 2", "agent/3 db/2 3"})
}

func TestForcingARelationBetweenSubordinatesForcesNoUnit(t *testing.T) {
	m := watched(t)
	url := m.AddCharm(subordinate("other"))
	m.Change(func(tx tx) error { return tx.Deploy(state.Deployment{CharmURL: url}) })
	between := m.Relate("other:host", "agent")
	m.Change(func(tx tx) error { return tx.DestroyRelation(1, state.Force{}) })
	m.Change(func(tx tx) error { return tx.DestroyRelation(between, forced) })
	if ran := settle(m); !strings.Contains(ran, "agent/2 stop\nagent/2 remove") {
		t.Errorf("these ran:\n%s", ran)
	}
}
