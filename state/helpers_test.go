package state_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

type tx = state.ModelTx

var (
	check  = statetest.Check
	forced = state.Force{Forced: true}
	// patiently is a forced removal whose deadline no test reaches.
	patiently = state.Force{Forced: true, Grace: time.Hour}
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func isKind(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want one of kind %q", err, kind)
	}
}

func errOf[T any](_ T, err error) error { return err }

func addMachine(tx tx) error { return errOf(tx.AddMachine(state.NewMachine{})) }

// related returns a settled model: web/0 and web/1 on machines 0 and 1, db/0
// and db/1 on 2 and 3. Relation 0 is db's peers, and 1 joins the two. Each
// unit 0 leads.
func related(t *testing.T, c *statetest.Controller, name string) *statetest.Model {
	t.Helper()
	m := c.AddModel(t, name)
	m.Deploy("web", 2, "requirer db sql")
	m.Deploy("db", 2, "provider server sql", "peer cluster gossip")
	m.Relate("web", "db")
	m.Provision()
	m.Elect("web/0")
	m.Elect("db/0")
	m.RunHooks()
	m.Change(updateRelations)
	return m
}

func updateRelations(tx tx) error {
	for _, r := range tx.Relations() {
		tx.UpdateRelationStatus(r.ID)
	}
	return nil
}

// updateStatus commits a hook that a unit may run at any time.
func updateStatus(tx tx, unit string, outcome hook.Outcome, writes ...hook.Write) error {
	run := hook.Run{Seq: tx.Progress(unit).Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
	return tx.CommitRun(unit, hook.Result{Run: run, Outcome: outcome, Effects: hook.Effects{Writes: writes}})
}

// leftovers lists the keys that should not outlive applications and machines.
func leftovers(m state.Model) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Dump())), func(key string) bool {
		return key == "model" || key == "survey" || strings.HasPrefix(key, "sequence/") || strings.HasPrefix(key, "charm/")
	})
}

// agents has every machine connected that is not away.
type agents struct {
	away string
	runs map[string]hook.Run
}

func (a agents) Connected(machine string) bool   { return machine != a.away }
func (a agents) LastRun(_, unit string) hook.Run { return a.runs[unit] }

// relay stands between a model and mongod, to hold up one commit.
type relay struct {
	armed atomic.Pointer[stall]
	// keeper renews the lease.
	keeper worker.Worker
}

type stall struct {
	// lands lets the commit through, and loses its reply.
	lands            bool
	reached, release chan struct{}
}

// detour is an address that is dialled in place of any other.
type detour string

func (d detour) DialContext(ctx context.Context, network, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, string(d))
}

// relayed moves m to a new lease on a connection through a relay.
func relayed(t *testing.T, m *statetest.Model) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r, cfg := &relay{}, m.Controller.Config
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { r.serve(t, client, m.Controller.Config.HostPort) })
		}
	})
	t.Cleanup(func() { listener.Close(); wg.Wait() })
	cfg.Dialer = detour(listener.Addr().String())
	db, err := state.Open(t.Context(), cfg)
	check(t, err)
	t.Cleanup(db.Close)
	keeper, lease, err := db.AcquireLease(t.Context(), cluster.NewView(statetest.Holder, nil), time.Minute)
	check(t, err)
	r.keeper = statetest.Own(t, keeper)
	m.Controller.Lease = lease
	m.Reload()
	return r
}

func (r *relay) serve(t *testing.T, client net.Conn, hostPort string) {
	defer client.Close()
	server, err := net.Dial("tcp", hostPort)
	if err != nil {
		return
	}
	defer server.Close()
	var deaf atomic.Pointer[stall]
	go func() {
		_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
			if s := deaf.Load(); s != nil {
				close(s.reached)
				return 0, io.EOF
			}
			return client.Write(reply)
		}), server)
	}()
	_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
		if !bytes.Contains(request, []byte("commitTransaction")) {
			return server.Write(request)
		}
		if s := r.armed.Swap(nil); s != nil && s.lands {
			deaf.Store(s)
		} else if s != nil {
			close(s.reached)
			select {
			case <-s.release:
			case <-t.Context().Done():
			}
		}
		return server.Write(request)
	}), client)
}

// during starts a change, and returns once its commit is held up. finish lets
// the commit go on, and returns the change's result.
func (r *relay) during(lands bool, change func() error) (finish func() error) {
	s := &stall{lands: lands, reached: make(chan struct{}), release: make(chan struct{})}
	r.armed.Store(s)
	result := make(chan error, 1)
	go func() { result <- change() }()
	<-s.reached
	return func() error {
		close(s.release)
		return <-result
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
