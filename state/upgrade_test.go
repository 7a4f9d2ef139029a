package state_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestEachFormatHasItsMigration(t *testing.T) {
	if got := version.OldestFormat + state.Migrations(); got != version.Format {
		t.Errorf("the migrations lead to format %d, not %d", got, version.Format)
	}
}

func TestMigrationsWaitToBeAllowedThenResumeAndRunOnceInOrder(t *testing.T) {
	t.Parallel()
	m, ctx := statetest.New(t), t.Context()
	c := m.Controller
	m.Change(func(tx state.ModelTx) (err error) {
		for i := 0; i < 250 && err == nil; i++ {
			id, _ := tx.AddMachine(state.NewMachine{})
			err = tx.Greet(id, "host", "boot")
		}
		return err
	})
	calls := 0
	prefix := func(word string) func(string, []byte) ([]byte, error) {
		return func(key string, data []byte) ([]byte, error) {
			if calls++; calls == 150 {
				return nil, errors.New("the power failed")
			} else if key == "machine/7" {
				return nil, nil
			}
			return bytes.Replace(data, []byte(`"hostname":"`), []byte(`"hostname":"`+word), 1), nil
		}
	}
	c.DB.SetMigrations(prefix("2-"), prefix("3-"))
	if c.Reload(t); calls > 0 {
		t.Fatal("it migrated while other controllers might run the old release")
	}

	statetest.Check(t, c.Lease.AllowMigration(ctx))
	keeper, lease, err := c.DB.AcquireLease(ctx, cluster.NewView(statetest.Holder, nil), time.Minute)
	statetest.Check(t, err)
	statetest.Own(t, keeper)
	c.Lease = lease
	if _, _, err := state.OpenController(ctx, lease, c.Seed); !strings.Contains(fmt.Sprint(err), "the power failed") {
		t.Fatalf("got %v", err)
	}
	if _, err := state.Open(ctx, c.Config); !strings.Contains(fmt.Sprint(err), "the database has format 2") {
		t.Errorf("the old release, on a database that is half migrated: got %v", err)
	}
	c.Reload(t)
	m.Reload()
	machines := m.Scope.Snapshot().Machines()
	for _, machine := range machines {
		if machine.Hostname != "3-2-host" {
			t.Fatalf("machine %s is called %q", machine.ID, machine.Hostname)
		}
	}
	if format, err := lease.Format(ctx); format != 3 || len(machines) != 249 {
		t.Errorf("format %d (%v), with %d machines", format, err, len(machines))
	}
}

func TestABuildIsKeptForAsLongAsAnythingUsesIt(t *testing.T) {
	t.Parallel()
	m, ctx := statetest.New(t), t.Context()
	m.Deploy("db", 1)
	m.Provision()
	scope, path := m.Controller.Scope, filepath.Join(t.TempDir(), "reeve")
	library := state.LibraryOf(scope)
	statetest.Check(t, os.WriteFile(path, []byte("x"), 0o600))
	older, newer, unused := builds.Build{SHA256: "a"}, builds.Build{SHA256: "b"}, builds.Build{SHA256: "c"}
	for _, b := range []builds.Build{older, newer, unused} {
		statetest.Check(t, library.Add(ctx, b, path))
	}
	entry, _ := scope.Snapshot().Model(m.Controller.Seed.ModelUUID)
	writer, home, err := state.OpenModel(ctx, m.Controller.Lease, entry)
	statetest.Check(t, err)
	statetest.Own(t, writer)
	open := map[string]*state.ModelScope{entry.UUID: home}
	keeps := func(when string, grace time.Duration, want string) {
		t.Helper()
		statetest.Check(t, library.Prune(ctx, grace, func(uuid string) (state.Model, bool) {
			if open[uuid] == nil {
				return state.Model{}, false
			}
			return open[uuid].Snapshot(), true
		}))
		got := ""
		for _, sum := range []string{"a", "b", "c"} {
			if _, err := m.Controller.DB.Blobs("builds").Chunk(ctx, sum, 0); err == nil {
				got += sum
			}
		}
		if got != want {
			t.Errorf("%s: kept %q, want %q", when, got, want)
		}
	}
	order := builds.Order{ID: "1", Build: newer}
	statetest.Check(t, scope.Change(ctx, func(tx state.ControllerTx) error {
		defer tx.FinishUpgrade(order.ID, "")
		return tx.BeginUpgrade(older, order)
	}))
	keeps("while a model is not open", 0, "abc")
	open[m.Entry.UUID] = m.Scope
	keeps("just after an upload", time.Hour, "abc")
	keeps("with a model left behind", 0, "ab")
	m.Change(func(tx state.ModelTx) error { return tx.OrderAgents(older, order) })
	keeps("with a machine left behind", 0, "ab")
	go state.NextOrder(ctx, m.Scope, "0", builds.Outcome{Order: order.ID, Running: newer}) //nolint:errcheck // It waits until the test ends.
	statetest.Await(t, m.Scope, "it has answered", func(model state.Model) bool { return model.AgentsNotOn(newer, newer) == nil })
	keeps("once all have moved", 0, "b")
}
