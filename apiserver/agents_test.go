package apiserver

import (
	"context"
	"flag"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/reeve-project/reeve/cmd/agent"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

var (
	agents     = flag.Int("agents", 30, "how many agents the controller restarts under")
	refusedFor = flag.Duration("refused-for", 300*time.Millisecond, "how long an agent's logins are refused")
)

// awaitAgents returns once so many of the model's machines are connected.
func (f *fixture) awaitAgents(n int, meanwhile func()) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 3*time.Minute)
	defer cancel()
	present := f.config.Sources.Presence.Model(f.Entry.UUID)
	for {
		changed, connected := present.Changed(), 0
		meanwhile()
		for _, machine := range f.Snapshot().Machines() {
			if present.Connected(machine.ID) {
				connected++
			}
		}
		if connected == n {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			f.t.Fatalf("%d agents are connected, want %d", connected, n)
		}
	}
}

// The agents are the real one's connection, with its delays, and no uniters.
func TestTheControllerRestartsUnderManyAgents(t *testing.T) {
	f := newFixture(t)
	for left := *agents - 2; left > 0; left -= 100 {
		f.Deploy("app"+strconv.Itoa(left), min(left, 100))
		f.Provision()
	}
	// A second server, which unlike the fixture's can be stopped.
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	statetest.Check(t, err)
	f.address, f.config.Controller.APIPort = probe.Addr().String(), probe.Addr().(*net.TCPAddr).Port
	f.config.Cluster = cluster.NewView("0", cluster.Roster{f.config.Controller.Member()})
	probe.Close()
	start := func() worker.Worker {
		server, err := Start(f.config)
		statetest.Check(t, err)
		return statetest.Own(t, server)
	}
	server := start()

	ctx, cancel := context.WithCancel(t.Context())
	var all sync.WaitGroup
	defer all.Wait()
	defer cancel()
	links := map[string]*uplink.Link{}
	for _, machine := range f.Snapshot().Machines() {
		link, config := uplink.New(), uplink.Config{API: f.machine(machine.ID), Boot: "boot-1"}
		links[machine.ID] = link
		all.Go(func() {
			backoff := worker.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second}
			for n := 1; worker.Sleep(ctx, backoff.Delay(n)) == nil; n++ {
				if w, err := link.Connect(ctx, config); err == nil {
					_, n = worker.Run(ctx, w), 0 // It ends with the server.
				}
			}
		})
	}
	f.awaitAgents(*agents, func() {})

	statetest.Check(t, worker.Stop(server))
	statetest.Check(t, worker.Stop(f.model))
	f.awaitAgents(0, func() {})
	f.Reload()
	f.publishModel()
	f.Change(func(tx state.ModelTx) error {
		return tx.Deploy(state.Deployment{Name: "late", CharmURL: "local:db-0", NumUnits: 1, Placements: []string{"0"}})
	})
	began, answers, slowest := time.Now(), 0, time.Duration(0)
	start()
	// Each is a new login, with no second try.
	f.awaitAgents(*agents, func() {
		asked := time.Now()
		conn, err := api.Dial(ctx, f.admin(f.Entry.UUID), nil)
		statetest.Check(t, err)
		defer conn.Close()
		status, err := rpc.Call(ctx, conn, params.GetStatus, params.StatusArgs{})
		if err != nil || len(status.Machines) != *agents {
			t.Fatalf("status has %d machines: %v", len(status.Machines), err)
		}
		answers, slowest = answers+1, max(slowest, time.Since(asked))
	})
	t.Logf("%d agents returned in %v; status answered %d times, at worst in %v", *agents, time.Since(began), answers, slowest)
	_, err = links["0"].Await(ctx, func(r replica.Replica) bool { return len(r.Units) == 2 })
	statetest.Check(t, err)
}

// firstLine is closed when something is written to it.
type firstLine struct {
	once    sync.Once
	written chan struct{}
}

func (l *firstLine) Write(p []byte) (int, error) {
	l.once.Do(func() { close(l.written) })
	return len(p), nil
}

func TestAnAgentWhoseLoginsAreRefusedReturnsUnaided(t *testing.T) {
	f := newFixture(t)
	f.Change(func(tx state.ModelTx) error {
		_, err := tx.AddMachine(state.NewMachine{})
		return err
	})
	// The controller does not know this nonce yet.
	const machine, nonce = "2", "NONCEOFTHELATEMACHINE"
	dir := t.TempDir()
	seed, err := daemonconf.Agent{Addresses: []string{f.address}, CACert: f.config.Controller.CA.Cert, ModelUUID: f.Entry.UUID, Machine: machine, Nonce: nonce}.Marshal()
	statetest.Check(t, err)
	statetest.Check(t, os.WriteFile(filepath.Join(dir, "agent.json"), seed, 0o600))
	log := &firstLine{written: make(chan struct{})}
	statetest.Own(t, worker.Go(func(ctx context.Context, _ *worker.Group) error { return agent.Run(ctx, dir, log) }))
	<-log.written
	<-time.After(*refusedFor) // Its length is the scenario's, and a real connection has only the real clock.
	if _, err := api.Dial(t.Context(), f.info(f.Entry.UUID, "machine-"+machine, nonce), nil); describe(err) != badLogin {
		t.Fatalf("a login is not refused: %v", err)
	}
	f.Change(func(tx state.ModelTx) error {
		tags, err := tx.BeginStart(machine, "token", secret.Hash(nonce))
		tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "i-late", Address: "127.1.0.9"})
		return err
	})
	f.awaitAgents(1, func() {})
}
