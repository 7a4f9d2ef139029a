package state_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func TestAControllerIsRemovedOnlyIfTheRestCanGoOn(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	entry, err := c.Scope.Snapshot().Model(c.Seed.ModelUUID)
	check(t, err)
	writer, model, err := state.OpenModel(t.Context(), c.Lease, entry)
	check(t, err)
	statetest.Own(t, writer)
	change := func(f func(tx) error) error { return model.Change(t.Context(), f) }
	remove := func(id string) error {
		return change(func(tx tx) error { return tx.DestroyMachine(id, state.Force{Forced: true}) })
	}
	refused := func(err error, text string) {
		t.Helper()
		if !errors.Is(err, errors.NotValid) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}

	refused(change(func(tx tx) error { return errOf(tx.AddControllers(4, nil, nil)) }), "choose 1, 3, 5 or 7")
	check(t, change(func(tx tx) error { return errOf(tx.AddControllers(5, nil, nil)) }))
	refused(change(func(tx tx) error { return errOf(tx.AddControllers(3, nil, nil)) }), "remove-machine")
	refused(remove("0"), "no other controller is ready")
	check(t, remove("3"))
	check(t, remove("4"))
	equal(t, "controllers, less two that had not started", len(model.Snapshot().Controllers()), 3)

	for _, id := range []string{"1", "2"} {
		check(t, change(func(tx tx) error {
			tags, err := tx.BeginStart(id, "token"+id, secret.Hash("nonce"))
			equal(t, "its instance is tagged as a controller's", tags.IsController, true)
			tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "i-" + id, Address: "127.0.0.2"})
			tx.Observe(state.Member{Machine: id, Up: id == "1", Votes: true, Copy: map[string]state.CopyState{"1": state.Secondary, "2": state.Unreachable}[id]})
			if err != nil {
				return err
			}
			return tx.Enrol(id, "nonce", secret.New())
		}))
	}
	refused(remove("1"), "lose its quorum")
	refused(change(func(tx tx) error { return tx.KeepInstance("2") }), "secrets")
	check(t, remove("2"))
	fate := func() harvest.State {
		r, _ := model.Ledger().Resource(state.Resource{Model: entry.UUID, Token: "token2"})
		return r.State
	}
	check(t, change(func(tx tx) error { tx.ForceOverdue(); return nil }))
	equal(t, "the instance of a member that still has a vote", fate(), harvest.InUse)
	check(t, change(func(tx tx) error { tx.ReleaseController("2"); return nil }))
	equal(t, "the instance of one that has left", fate(), harvest.Doomed)
	equal(t, "controllers", len(model.Snapshot().Controllers()), 2)
}

func TestAStandbyLearnsTheRosterAndTakesOverFromOneThatResigns(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	roster := cluster.Roster{{Machine: statetest.Holder}, {Machine: "1"}}
	check(t, c.Lease.Publish(t.Context(), roster))

	// The lease is longer than the test may take, so nobody can have waited it out.
	const length = 20 * time.Second
	standBy := func(machine string) (*cluster.View, <-chan error) {
		db, err := state.Open(t.Context(), c.Config)
		check(t, err)
		t.Cleanup(db.Close)
		view, ended := cluster.NewView(machine, nil), make(chan error, 1)
		statetest.Own(t, worker.Go(func(ctx context.Context, children *worker.Group) error {
			keeper, _, err := db.AcquireLease(ctx, view, length)
			if ended <- err; err == nil {
				children.Add(keeper)
			}
			<-ctx.Done()
			return nil
		}))
		p, err := view.Await(promptly(t), func(p cluster.Picture) bool { return p.Active == statetest.Holder })
		check(t, err)
		equal(t, "the roster", p.Roster, roster)
		return view, ended
	}
	removed, _ := standBy("9")
	_, won := standBy("1")

	c.Lease.Resign()
	check(t, <-won)
	_, err := removed.Await(promptly(t), func(p cluster.Picture) bool { return p.Active == "1" })
	check(t, err)
	isKind(t, c.Scope.Change(t.Context(), func(state.ControllerTx) error { return nil }), fault.TryAgain)
	isKind(t, errOf(c.DB.Blobs("m").Put(t.Context(), strings.NewReader("late"))), fault.TryAgain)
	isKind(t, errOf(c.Lease.ReplicaSet().Copies(t.Context())), fault.TryAgain)
}

func TestADatabaseThatOthersRunIsReachedByItsURI(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	uri := "mongodb://reeve:" + c.Config.Password + "@" + c.Config.HostPort + "/" + c.Config.Name
	db, err := state.Open(t.Context(), state.DBConfig{URI: uri + "?w=1&readPreference=secondary", Name: "unused"})
	check(t, err)
	defer db.Close()
	users, err := db.Readers(t.Context(), c.Seed.ModelUUID)
	check(t, err)
	equal(t, "users", len(users), 1)

	for bad, want := range map[string]string{
		"mongodb://" + c.Config.HostPort:                 "names no user",
		uri + "?directConnection=true":                   "directConnection",
		strings.Replace(uri, "@", "%zz@", 1):             "malformed",
		strings.Replace(uri, "reeve:", "reeve:wrong", 1): "Authentication",
	} {
		_, err := state.Open(t.Context(), state.DBConfig{URI: bad})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), c.Config.Password) {
			t.Errorf("got %v, want %q and no password", err, want)
		}
	}
}
