package apiserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// mirror is a client with no connection, which never waits.
type mirror struct {
	t        *testing.T
	watcher  *allWatcher
	entities map[string]string
}

func (f *fixture) mirror() mirror {
	m := mirror{f.t, newAllWatcher(&server{Config: f.config}, f.Entry.UUID), map[string]string{}}
	m.catchUp()
	return m
}

// catchUp returns the batches that it took.
func (m mirror) catchUp() (batches [][]params.Delta) {
	for {
		var b deltaBatch
		if statetest.Check(m.t, m.watcher.look(m.t.Context(), &b)); len(b.deltas) == 0 && !b.more {
			return batches
		}
		for _, d := range b.deltas {
			if name, removed := strings.CutPrefix(outline(d), "remove "); removed {
				delete(m.entities, name)
			} else if d.Kind != "action" {
				m.entities[name] = string(d.Entity)
			}
		}
		batches = append(batches, b.deltas)
	}
}

// A watcher looks only at what a change concerns. If that misses anything, a client
// waits for ever.
func TestAWatcherThatFollowsAgreesWithANewOne(t *testing.T) {
	f := newFixture(t)
	agents := f.config.Sources.Presence.Model(f.Entry.UUID)
	f.Deploy("ring", 2, "peer all ring")
	helper := statetest.Meta("helper", "requirer host juju-info")
	helper.Subordinate, helper.Endpoints[1].Scope = true, charm.ScopeContainer
	url := f.AddCharm(helper)
	secret := vault.NewID()
	content := func(n int) state.SecretUpdate {
		return state.SecretUpdate{Name: new("api"), Content: &vault.Sealed{Data: []byte{1}, Checksum: strconv.Itoa(n)}}
	}
	f.Change(func(tx state.ModelTx) error {
		return cmp.Or(tx.Deploy(state.Deployment{CharmURL: url}), tx.AddSecret(secret, content(-1)), tx.GrantSecret(secret, "ring"), tx.GrantSecret(secret, "web"))
	})
	follower, random := f.mirror(), rand.New(rand.NewPCG(1, 2))

	for step := range 200 {
		units := f.Snapshot().Units()
		unit := units[random.IntN(len(units))]
		app, other := unit.Application(), []string{"db", "web", "helper"}[random.IntN(3)]
		commit := func(tx state.ModelTx, effects hook.Effects) error {
			run := hook.Run{Seq: tx.Progress(unit.Name).Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
			return tx.CommitRun(unit.Name, hook.Result{Run: run, Outcome: hook.Done, Effects: effects})
		}
		changes := []func(state.ModelTx) error{
			func(tx state.ModelTx) error { _, err := tx.AddUnits(app, 1, nil); return err },
			func(tx state.ModelTx) error { _, err := tx.AddRelation(app, other); return err },
			func(tx state.ModelTx) error {
				r, err := tx.FindRelation(app, other)
				return cmp.Or(err, tx.DestroyRelation(r.ID, state.Force{}))
			},
			func(tx state.ModelTx) error {
				if len(tx.UnitsOf(app)) < 2 {
					return nil
				}
				return tx.DestroyUnit(unit.Name, state.Force{})
			},
			func(tx state.ModelTx) error {
				return tx.ConfigureApplication(app, map[string]string{"port": strconv.Itoa(step)})
			},
			func(tx state.ModelTx) error { tx.Elect(unit.Name, tx.Leadership(app).Term); return nil },
			func(tx state.ModelTx) error { return tx.SetStatus(unit.Name, 0, "active", strconv.Itoa(step)) },
			func(tx state.ModelTx) error {
				return tx.SetStatus(tx.Leadership(app).Holder, tx.Leadership(app).Term, "waiting", strconv.Itoa(step))
			},
			func(tx state.ModelTx) error { return tx.SetWorkloadVersion(unit.Name, strconv.Itoa(step)) },
			func(tx state.ModelTx) error {
				var effects hook.Effects
				for _, r := range tx.RelationsOf(app) {
					effects.Writes = append(effects.Writes, hook.Write{Relation: r.ID, Changes: hook.Settings{"n": strconv.Itoa(step)}})
				}
				return commit(tx, effects)
			},
			func(tx state.ModelTx) error { _, err := tx.TrackSecret(unit.Name, vault.Query{ID: secret}); return err },
			func(tx state.ModelTx) error { return tx.UpdateSecret(secret, content(step)) },
			func(tx state.ModelTx) error {
				_, added, err := tx.Enqueue([]state.NewTask{{Receiver: unit.Name, Name: task.Exec, Params: map[string]any{"command": "true", "timeout": 0}}})
				_, _, errStart := tx.StartTask(unit.Machine, added[0].Task.ID, "first")
				return cmp.Or(err, errStart)
			},
			statetest.Reap,
		}
		check := func(after string) {
			follower.catchUp()
			fresh := f.mirror()
			defer fresh.watcher.stop()
			for _, name := range slices.Concat(slices.Collect(maps.Keys(fresh.entities)), slices.Collect(maps.Keys(follower.entities))) {
				if got, want := follower.entities[name], fresh.entities[name]; got != want {
					t.Fatalf("step %d, after %s on %s:\n got %s\nwant %s", step, after, unit.Name, got, want)
				}
			}
		}
		n := random.IntN(len(changes))
		_ = f.Scope.Change(t.Context(), changes[n]) // Many make no sense, and are refused.
		check(fmt.Sprint("change ", n))

		switch agent := agents.Agent(unit.Machine); {
		case agent == nil:
			f.Provision()
			agents.Connect(unit.Machine, &presence.Agent{}, nil)
		case step%29 == 0:
			agent.Disconnect()
		case step%5 == 0:
			agent.Begin(unit.Name, hook.Run{Seq: f.Snapshot().Progress(unit.Name).Seq + 1, Hook: hook.Hook{Kind: hook.Start}})
			check("a hook began")
			agent.Withdraw(unit.Name)
		case step%5 == 1:
			f.RunHooks(unit.Name)
		default:
			f.Change(func(tx state.ModelTx) error { return finishTasks(tx, max(1, tx.NextTaskID()-8)) })
			f.RunHooks()
		}
		check("its agent's turn")
	}
}

// finishTasks ends those that are running, from an id on.
func finishTasks(tx state.ModelTx, from int) error {
	for id := from; id < tx.NextTaskID(); id++ {
		for _, machine := range tx.Machines() {
			_ = tx.FinishTask(machine.ID, id, task.End{Failure: "broke"}, hook.Effects{}) // Only its own machine may.
		}
	}
	return nil
}

func TestATaskThatCameAndWentBetweenTwoCallsIsSent(t *testing.T) {
	f := newFixture(t)
	slow := f.mirror()
	f.Change(func(tx state.ModelTx) error {
		_, added, err := tx.Enqueue([]state.NewTask{{Receiver: "0", Name: task.Exec, Params: map[string]any{"command": "false", "timeout": 0}}})
		_, _, errStart := tx.StartTask("0", added[0].Task.ID, "first")
		return cmp.Or(err, errStart, finishTasks(tx, 1))
	})
	_, err := f.Controller.DB.Archive(f.Entry.UUID).ShelveTasks(t.Context(), f.Scope)
	if statetest.Check(t, err); f.Snapshot().Has(state.SubjectOfTask(2)) {
		t.Fatal("the task is still in memory")
	}
	actions := func(m mirror) (seen []string) {
		for _, d := range slices.Concat(m.catchUp()...) {
			var a params.ActionDelta
			if d.Kind == "action" && json.Unmarshal(d.Entity, &a) == nil {
				seen = append(seen, a.ID+" "+a.Status+" "+a.Message)
			}
		}
		return seen
	}
	if got := actions(slow); !slices.Equal(got, []string{"2 pending ", "2 failed broke"}) {
		t.Errorf("a slow client got %q", got)
	}
	reconnected := mirror{t, newAllWatcher(&server{Config: f.config}, f.Entry.UUID), map[string]string{}}
	if got := actions(reconnected); !slices.Equal(got, []string{"2 failed broke"}) {
		t.Errorf("a client that reconnected got %q", got)
	}
}

func TestALargeModelComesInBatchesAndAChangeLooksAtLittle(t *testing.T) {
	f := newFixture(t)
	m := f.mirror()
	note := map[string]string{"note": strings.Repeat("<", 60<<10)} // Six bytes each, as JSON.
	f.Change(func(tx state.ModelTx) error {
		added, err := tx.AddUnits("db", 12, nil)
		for _, unit := range added {
			err = cmp.Or(err, tx.Annotate("unit-"+strings.ReplaceAll(unit, "/", "-"), note))
		}
		return err
	})
	batches := m.catchUp()
	for _, deltas := range batches {
		if size := len(asJSON(params.Deltas{Deltas: deltas})); size > maxBatchBytes {
			t.Errorf("a batch has %d bytes", size)
		}
	}
	if n := len(slices.Concat(batches...)); len(batches) < 2 || n != 36 {
		t.Errorf("got %d deltas in %d batches, want 12 each of machines, units and annotations in several", n, len(batches))
	}

	f.Change(func(tx state.ModelTx) error { return tx.SetStatus("db/3", 0, "active", "") })
	feed := m.watcher.feeds[f.Entry.UUID]
	if feed.refill(f.Entry); !slices.Equal(feed.queue, []state.Subject{{Kind: state.UnitSubject, Name: "db/3"}}) {
		t.Errorf("one unit's status led to a look at %v", feed.queue)
	}
}
