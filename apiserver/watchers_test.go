package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

// onWatcher makes calls on one watcher.
type onWatcher struct {
	rpc.Caller
	id string
}

func (w onWatcher) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	req.Object = w.id
	return w.Caller.Call(ctx, req)
}

func watch(t *testing.T, conn rpc.Caller, start params.Method[params.None, params.WatcherID]) onWatcher {
	t.Helper()
	started, err := rpc.Call(t.Context(), conn, start, params.None{})
	statetest.Check(t, err)
	return onWatcher{conn, started.ID}
}

// outline reads as "unit db/0", or "remove unit db/0".
func outline(d params.Delta) string {
	var fields map[string]any
	_ = json.Unmarshal(d.Entity, &fields)
	key := map[string]string{"charm": "charm-url", "annotation": "tag", "machine": "id", "relation": "id", "action": "id"}[d.Kind]
	text := fmt.Sprint(d.Kind, " ", fields[cmp.Or(key, "name")])
	if d.Removed {
		return "remove " + text
	}
	return text
}

func outlines(deltas []params.Delta) string {
	var all []string
	for _, d := range deltas {
		all = append(all, outline(d))
	}
	return strings.Join(all, ", ")
}

func wantNext(t *testing.T, w onWatcher, next params.Method[params.None, params.Deltas], want string) {
	t.Helper()
	batch, err := rpc.Call(t.Context(), w, next, params.None{})
	if got := outlines(batch.Deltas); err != nil || got != want {
		t.Fatalf("got  %s, %v\nwant %s", got, err, want)
	}
}

const fixtureDeltas = "model test, charm local:db-0, charm local:web-0, machine 0, machine 1, application db, application web, unit db/0, unit web/0"

func TestAWatcherSendsEverythingAndThenWhatChanges(t *testing.T) {
	f := newFixture(t)
	w := watch(t, f.dial(f.admin(f.Entry.UUID)), params.WatchModel)
	wantNext(t, w, params.NextDeltas, fixtureDeltas)

	f.Change(func(tx state.ModelTx) error {
		_, err := tx.AddRelation("db", "web")
		return cmp.Or(err, tx.Annotate("unit-db-0", map[string]string{"x": "1"}))
	})
	wantNext(t, w, params.NextDeltas, "relation 0, annotation unit-db-0")
	f.agent("1")
	wantNext(t, w, params.NextDeltas, "machine 1, unit web/0")

	// A new writer is no news.
	statetest.Check(t, worker.Stop(f.model))
	blocked := make(chan error)
	go func() {
		_, err := rpc.Call(t.Context(), w, params.NextDeltas, params.None{})
		blocked <- err
	}()
	f.Reload()
	f.publishModel()
	f.Change(func(tx state.ModelTx) error { return tx.SetStatus("web/0", 0, "active", "") })
	statetest.Check(t, <-blocked)

	f.Change(func(tx state.ModelTx) error {
		err := tx.DestroyApplication("db", state.Force{Forced: true})
		tx.ForceOverdue()
		return err
	})
	wantNext(t, w, params.NextDeltas, "remove annotation unit-db-0, remove relation 0, remove unit db/0, remove application db, remove machine 0")

	go func() {
		_, err := rpc.Call(t.Context(), w, params.NextDeltas, params.None{})
		blocked <- err
	}()
	_, err := rpc.Call(t.Context(), w, params.StopDeltas, params.None{})
	statetest.Check(t, err)
	if got := describe(<-blocked); got != "stopped: watcher was stopped" {
		t.Errorf("after Stop, Next got %q", got)
	}
}

func TestWatchersBelongToTheirConnectionAndAreCapped(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	var last onWatcher
	for range maxWatchers {
		last = watch(t, conn, params.WatchModel)
	}
	_, err := rpc.Call(t.Context(), conn, params.WatchModel, params.None{})
	wantError(t, err, "limit of 8 watchers")
	_, err = rpc.Call(t.Context(), onWatcher{f.dial(f.admin(f.Entry.UUID)), last.id}, params.NextDeltas, params.None{})
	wantError(t, err, `watcher "8" not found`)
	_, err = rpc.Call(t.Context(), last, params.StopDeltas, params.None{})
	statetest.Check(t, err)
	watch(t, conn, params.WatchModel)
}

// The controller's own model is down throughout.
func TestAModelThatGoesTakesItsEntitiesWithIt(t *testing.T) {
	f := newFixture(t)
	all, one := watch(t, f.dial(f.admin("")), params.WatchAllModels), watch(t, f.dial(f.admin(f.Entry.UUID)), params.WatchModel)
	wantNext(t, all, params.NextAllDeltas, fixtureDeltas)
	wantNext(t, one, params.NextDeltas, fixtureDeltas)

	statetest.Check(t, f.Controller.Scope.Change(t.Context(), func(tx state.ControllerTx) error { return tx.DestroyModel(f.Entry.UUID, state.Force{Forced: true}) }))
	wantNext(t, all, params.NextAllDeltas, "model test")
	entry, err := f.Controller.Scope.Snapshot().Model(f.Entry.UUID)
	statetest.Check(t, err)
	for range 2 {
		f.Change(func(tx state.ModelTx) error {
			tx.Destroy(entry)
			tx.ForceOverdue()
			defer tx.Close()
			return statetest.Reap(tx)
		})
	}
	statetest.Check(t, f.Controller.Scope.Change(t.Context(), func(tx state.ControllerTx) error {
		tx.ModelClosed(f.Snapshot())
		return nil
	}))
	removed := strings.Split(fixtureDeltas, ", ")
	slices.Reverse(removed)
	wantNext(t, all, params.NextAllDeltas, "remove "+strings.Join(removed, ", remove "))
	wantNext(t, one, params.NextDeltas, "remove "+strings.Join(removed, ", remove "))
	_, err = rpc.Call(t.Context(), one, params.NextDeltas, params.None{})
	wantError(t, err, "watcher was stopped")
}
