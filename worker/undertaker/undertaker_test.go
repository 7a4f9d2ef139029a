package undertaker_test

import (
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker/undertaker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func deployed(t *testing.T) *statetest.Model {
	m := statetest.New(t)
	m.Deploy("db", 1, "provider server sql")
	m.Deploy("web", 1, "requirer db sql")
	m.Relate("web", "db")
	m.Provision()
	m.RunHooks()
	statetest.Own(t, undertaker.Start(m.Controller.Scope, m.Scope))
	return m
}

func TestAModelIsDeadOnceItsUnitsAndInstancesHaveGone(t *testing.T) {
	for name, finish := range map[string]func(m *statetest.Model, destroy func(state.Force)){
		"by their hooks":          func(m *statetest.Model, _ func(state.Force)) { m.RunHooks() },
		"by force, with no agent": func(_ *statetest.Model, destroy func(state.Force)) { destroy(state.Force{Forced: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			m := deployed(t)
			controller := m.Controller.Scope
			destroy := func(force state.Force) {
				statetest.Check(t, controller.Change(t.Context(), func(tx state.ControllerTx) error { return tx.DestroyModel(m.Entry.UUID, force) }))
			}
			dead := func(c state.Controller) bool {
				entry, _ := c.Model(m.Entry.UUID)
				return entry.Life == state.Dead
			}
			destroy(state.Force{})
			if dying := statetest.Await(t, m.Scope, "the model is dying", func(m state.Model) bool { return m.Info().Life == state.Dying }); len(dying.Units()) != 2 {
				t.Fatal("units went without their hooks")
			}
			finish(m, destroy)
			statetest.Await(t, m.Scope, "the applications have gone", func(m state.Model) bool { return len(m.Applications()) == 0 })
			if dead(controller.Snapshot()) {
				t.Fatal("the model is dead while it has instances")
			}
			m.Change(statetest.Reap)
			statetest.Await(t, controller, "the model is dead", dead)
		})
	}
}

func TestAForcedRemovalEndsAtItsDeadlineOrItsFirstFailedHook(t *testing.T) {
	m := deployed(t)
	soon := state.Force{Forced: true, Grace: 50 * time.Millisecond}
	m.Change(func(tx state.ModelTx) error {
		return tx.DestroyUnit("db/0", state.Force{Forced: true, Grace: time.Hour})
	})
	m.Change(func(tx state.ModelTx) error { return tx.DestroyRelation(0, soon) })
	statetest.Await(t, m.Scope, "the relation has gone", func(m state.Model) bool { return len(m.Relations()) == 0 })
	m.Change(func(tx state.ModelTx) error { return tx.DestroyUnit("web/0", soon) })
	statetest.Await(t, m.Scope, "web/0 has gone", func(m state.Model) bool { return len(m.UnitsOf("web")) == 0 })

	m.Change(func(tx state.ModelTx) error {
		run, _ := statetest.Owed(tx.Model, "db/0")
		return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Failed})
	})
	statetest.Await(t, m.Scope, "db/0 has gone", func(m state.Model) bool { return len(m.Units()) == 0 })
}
