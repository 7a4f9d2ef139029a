package models_test

import (
	"context"
	"sync"
	"testing"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/models"
	"github.com/reeve-project/reeve/worker/undertaker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestAnEmptiedModelIsStoppedThenPurgedAndHoldsUpNoOther(t *testing.T) {
	c := statetest.NewController(t)
	var running sync.Map
	started := make(chan string, 10)
	statetest.Own(t, models.Start(models.Config{
		Controller: c.Scope,
		Start: func(entry state.ModelEntry) (worker.Worker, error) {
			running.Store(entry.UUID, true)
			started <- entry.UUID
			return worker.Go(func(ctx context.Context, _ *worker.Group) error {
				<-ctx.Done()
				running.Delete(entry.UUID)
				return nil
			}), nil
		},
		Purge: func(ctx context.Context, uuid string) error {
			if _, ok := running.Load(uuid); ok {
				t.Errorf("%s was purged while its workers ran", uuid)
			}
			if uuid == "stuck" {
				<-ctx.Done()
			}
			return ctx.Err()
		},
	}))
	expect := func(uuid string) {
		t.Helper()
		if got := <-started; got != uuid {
			t.Fatalf("started %s, want %s", got, uuid)
		}
	}
	expect(c.Seed.ModelUUID)

	// The third has the name of the second.
	for _, model := range []struct{ uuid, name string }{{"stuck", "a"}, {"second", "b"}, {"third", "b"}} {
		statetest.Check(t, c.Scope.Change(t.Context(), func(tx state.ControllerTx) error {
			_, err := tx.AddModel(model.uuid, model.name, state.AdminUser, nil)
			return err
		}))
		expect(model.uuid)
		statetest.Check(t, c.Scope.Change(t.Context(), func(tx state.ControllerTx) error { return tx.DestroyModel(model.uuid, state.Force{}) }))
		entry, _ := c.Scope.Snapshot().Model(model.uuid)
		writer, scope, err := state.OpenModel(t.Context(), c.Lease, entry)
		statetest.Check(t, err)
		statetest.Own(t, writer)
		statetest.Check(t, scope.Change(t.Context(), func(tx state.ModelTx) error {
			tx.Destroy(entry)
			return statetest.Reap(tx)
		}))
		statetest.Own(t, undertaker.Start(c.Scope, scope))
		statetest.Await(t, c.Scope, "only the stuck model is left", func(c state.Controller) bool { return len(c.Models()) == 2 })
	}
	if _, ok := running.Load(c.Seed.ModelUUID); !ok {
		t.Error("the controller's own model was stopped")
	}
}
