package apiserver

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

func TestResentChangeIsMadeOnce(t *testing.T) {
	f := newFixture(t)
	send := func(key, want string) {
		req := methodKey{"Application", 20, "AddUnits"}.request(`{"application":"db","num-units":1}`)
		req.Key = key
		if got, err := f.dial(f.admin(f.Entry.UUID)).Call(t.Context(), req); string(got) != `{"units":["`+want+`"]}` {
			t.Errorf("key %q: got %s, %v; want %s", key, got, err, want)
		}
	}
	var both sync.WaitGroup
	both.Go(func() { send("a", "db/1") })
	send("a", "db/1")
	both.Wait()

	// The server holds this one until the writer is back.
	statetest.Check(t, worker.Stop(f.model))
	both.Go(func() { send("a", "db/1") })
	f.Reload()
	f.publishModel()
	both.Wait()

	send("b", "db/2")
	send("", "db/3")
	send("", "db/4")
}

func TestEngineReportWhileStateIsDown(t *testing.T) {
	f := newFixture(t)
	user := f.dial(f.admin(f.Entry.UUID))
	report := func(when string) {
		conn, err := api.Dial(t.Context(), f.admin(""), nil)
		if err != nil {
			t.Errorf("%s: %v", when, err)
			return
		}
		defer conn.Close()
		if got, err := rpc.Call(t.Context(), conn, params.ControllerReport, params.None{}); got.Details["is"] != "here" {
			t.Errorf("%s: got %v, %v", when, got, err)
		}
		if _, err := api.Dial(t.Context(), f.info("", "user-admin", "wrong"), nil); describe(err) != badLogin {
			t.Errorf("%s: a wrong password got %v", when, err)
		}
	}
	statetest.Check(t, worker.Stop(f.Controller.Writer))
	report("while a failed scope is still listed")
	statetest.Check(t, worker.Stop(f.controller))
	statetest.Check(t, worker.Stop(f.model))
	report("while none is")

	var calls sync.WaitGroup
	defer calls.Wait()
	calls.Go(func() {
		// Anything else would be a refusal, on the strength of no record.
		if _, err := api.Dial(t.Context(), f.machine("0"), nil); !errors.Is(err, fault.TryAgain) {
			t.Errorf("an agent's login got %v", err)
		}
	})
	if _, err := rpc.Call(t.Context(), user, params.GetStatus, params.StatusArgs{}); !strings.HasPrefix(describe(err), "try again: ") {
		t.Errorf("status got %v", err)
	}
}

func TestChangeInDoubtIsHeldUntilItIsKnown(t *testing.T) {
	for first, want := range map[error]error{fault.TryAgain: fault.TryAgain, errors.WithType(state.ErrInDoubt, fault.TryAgain): nil} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := persist(t.Context(), func() (int, error) {
				if elapsed := time.Since(began); elapsed == 0 {
					return 0, first
				} else if elapsed < time.Minute {
					return 0, fault.TryAgain
				}
				return 0, nil
			})
			if !errors.Is(err, want) {
				t.Errorf("after %v: got %v", first, err)
			}
		})
	}
}

func TestUplinkOutlivesItsConnection(t *testing.T) {
	f := newFixture(t)
	link, agents := uplink.New(), f.config.Sources.Presence.Model(f.Entry.UUID)
	connect := func() worker.Worker {
		w, err := link.Connect(t.Context(), uplink.Config{API: f.machine("0"), Boot: "boot-1", Report: f.config.Report})
		statetest.Check(t, err)
		return statetest.Own(t, w)
	}
	first := connect()
	run, _ := statetest.Owed(f.Snapshot(), "db/0")
	for _, r := range []hook.Run{{Seq: 9, Hook: run.Hook}, run} {
		if allowed, err := link.Begin(t.Context(), "db/0", r); allowed != (r == run) || err != nil {
			t.Fatalf("run %d: got %v, %v", r.Seq, allowed, err)
		}
	}
	if got, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.MachineReport, params.Entity{Tag: "machine-0"}); got.Details["is"] != "here" {
		t.Errorf("the agent's report: got %v, %v", got, err)
	}

	// A machine has one connection, so another ends the link's.
	f.agent("0")
	if err := first.Wait(); !errors.Is(err, rpc.ErrClosed) {
		t.Fatalf("the first connection ended with %v", err)
	}
	answered := make(chan error, 1)
	go func() {
		_, err := rpc.Call(t.Context(), link, params.GetProgress, params.UnitRef{Unit: "db/0"})
		answered <- err
	}()
	f.Change(func(tx state.ModelTx) error { return tx.ConfigureApplication("db", map[string]string{"port": "1"}) })
	connect()
	statetest.Check(t, <-answered)
	if got := agents.LastRun("0", "db/0"); got != run {
		t.Errorf("the new connection knows of run %+v", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, err := link.Await(ctx, func(r replica.Replica) bool { return r.Applications["db"].Config["port"] == "1" })
	if err != nil || len(r.Units) != 1 {
		t.Errorf("got units %v, %v", r.Units, err)
	}
}
