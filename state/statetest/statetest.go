// Package statetest gives each test its own state on a real mongod, and plays
// the parts of the cloud, the agents and the charms against it.
package statetest

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// AdminPassword is that of state.AdminUser.
	AdminPassword = "ADMINPASSWORDOFTHEFIXTURE2"
	// Holder is the name under which a fixture holds the controller lease.
	Holder = "controller-0"
	// patience is reached only by a test that is failing.
	patience = time.Minute
)

// shared is the test binary's mongod, started when a test first needs it.
var shared struct {
	once   sync.Once
	server mongodtest.Server
	err    error
}

// Main runs a package's tests and then stops their mongod. Call it from TestMain.
func Main(m *testing.M) {
	os.Setenv(charmhub.URLEnv, "http://127.0.0.1:1") // So that no model reaches the real store.
	m.Run()
	if shared.server.Process != nil {
		shared.server.Stop()
	}
}

// DBConfig names a database that nobody has used.
func DBConfig(t testing.TB) state.DBConfig {
	t.Helper()
	shared.once.Do(func() {
		if shared.server, shared.err = mongodtest.Start(); shared.err != nil {
			return
		}
		// Parallel tests must not race to initiate the replica set.
		var db *state.DB
		if db, shared.err = state.Open(context.Background(), newDBConfig()); shared.err == nil {
			db.Close()
		}
	})
	Check(t, shared.err)
	return newDBConfig()
}

func newDBConfig() state.DBConfig {
	return state.DBConfig{HostPort: shared.server.HostPort, Key: shared.server.Key, Name: "t" + rand.Text(), Password: secret.New()}
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Own stops w when the test ends.
func Own(t testing.TB, w worker.Worker) worker.Worker {
	t.Cleanup(func() { _ = worker.Stop(w) }) // Some tests make it fail.
	return w
}

// Controller is a database, its lease and the controller's scope.
type Controller struct {
	Config state.DBConfig
	DB     *state.DB
	Lease  *state.Lease
	Seed   state.Seed
	Scope  *state.ControllerScope
	Writer worker.Worker
}

// NewController returns a new controller, which lasts as long as the test.
func NewController(t testing.TB) *Controller {
	t.Helper()
	c := &Controller{Config: DBConfig(t), Seed: state.Seed{
		UUID: uuid.NewString(), ModelUUID: uuid.NewString(), AdminPasswordHash: secret.Hash(AdminPassword),
		Host: state.Host{Token: "host", Base: "ubuntu@22.04", Instance: state.Instance{InstanceID: "i-host", Address: "127.0.0.1"}},
	}}
	var err error
	c.DB, err = state.Open(t.Context(), c.Config)
	Check(t, err)
	t.Cleanup(c.DB.Close)
	keeper, lease, err := c.DB.AcquireLease(t.Context(), cluster.NewView(Holder, nil), patience)
	Check(t, err)
	Own(t, keeper)
	c.Lease = lease
	c.Reload(t)
	return c
}

// Reload replaces Scope and Writer with a new load, which fences the old.
func (c *Controller) Reload(t testing.TB) {
	t.Helper()
	writer, scope, err := state.OpenController(t.Context(), c.Lease, c.Seed)
	Check(t, err)
	c.Writer, c.Scope = Own(t, writer), scope
}

// AddModel lists a model and opens its scope. It costs far less than a
// controller, so the rows of a table can have one each.
func (c *Controller) AddModel(t testing.TB, name string) *Model {
	t.Helper()
	m := &Model{t: t, Controller: c}
	Check(t, c.Scope.Change(t.Context(), func(tx state.ControllerTx) (err error) {
		m.Entry, err = tx.AddModel(uuid.NewString(), name, state.AdminUser, nil)
		return err
	}))
	m.Reload()
	// Whatever a test has done, the doctor must find nothing.
	t.Cleanup(func() {
		for _, flaw := range append(m.Snapshot().Flaws(), c.Scope.Snapshot().Flaws()...) {
			t.Errorf("%s: %s", flaw.Subject, flaw.Cause)
		}
	})
	return m
}

// Await returns the first snapshot of a scope that is as described.
func Await[S, T any](t testing.TB, scope *state.Scope[S, T], what string, holds func(S) bool) S {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	changes := scope.Watch(state.Everything)
	defer changes.Close()
	for {
		if err := changes.Next(ctx); err != nil {
			t.Fatalf("waiting until %s: %v", what, err)
		}
		if snapshot := scope.Snapshot(); holds(snapshot) {
			return snapshot
		}
	}
}
