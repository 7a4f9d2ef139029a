package state_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// follower keeps a replica as an agent's connection does.
type follower struct {
	feed    *state.Feed
	watcher *state.Watcher
	replica replica.Replica
	before  replica.Replica
	// signalled stays set while the follower lags.
	signalled bool
}

func (f *follower) next(t *testing.T, m state.Model) replica.Update {
	t.Helper()
	update, topics, err := f.feed.Next(m)
	check(t, err)
	f.watcher.Follow(topics)
	f.watcher.Pending()
	f.signalled = false
	wire, err := json.Marshal(update)
	check(t, err)
	var received replica.Update
	check(t, json.Unmarshal(wire, &received))
	f.before, f.replica = f.replica, f.replica.With(received)
	return update
}

// withoutSeq drops the units of the last update that have only moved on, which wakes nobody.
func (f *follower) withoutSeq(update replica.Update) replica.Update {
	for name, unit := range f.replica.Units {
		if old, ok := f.before.Units[name]; ok {
			if old.Seq = unit.Seq; reflect.DeepEqual(old, unit) {
				delete(update.Units, name)
			}
		}
	}
	return update
}

func (f *follower) agrees(t *testing.T, m state.Model, machine string) {
	t.Helper()
	units := m.UnitsOn(machine)
	equal(t, "units in the replica", len(f.replica.Units), len(units))
	for _, unit := range units {
		view := m.View(unit)
		if got := f.replica.View(unit.Name); !reflect.DeepEqual(got, view) {
			t.Fatalf("the replica's view:\n%+v\nthe controller's:\n%+v", got, view)
		}
		equal(t, "the last run", f.replica.Units[unit.Name].Seq, m.Progress(unit.Name).Seq)
		for id, r := range view.Relations {
			readable := []string{unit.Name, r.RemoteApp}
			for member := range r.Members {
				readable = append(readable, member)
			}
			if view.Term != 0 {
				readable = append(readable, unit.Application())
			}
			for _, owner := range readable {
				if want, _ := m.Bag(id, owner); fmt.Sprint(f.replica.Bags[id][owner]) != fmt.Sprint(want) {
					t.Fatalf("%s reads %v in relation %d, want %v", unit.Name, f.replica.Bags[id][owner], id, want)
				}
			}
		}
	}
}

func pick[T any](r *rand.Rand, from []T) (one T) {
	if len(from) > 0 {
		one = from[r.IntN(len(from))]
	}
	return one
}

// operate does one random thing that an operator, a worker or an agent might.
func operate(r *rand.Rand, tx tx, charms []string) error {
	app, unit := pick(r, tx.Applications()), pick(r, tx.Units())
	machine, relation := pick(r, tx.Machines()), pick(r, tx.Relations())
	force := pick(r, []state.Force{{}, {}, forced, patiently})
	settings := hook.Settings{"motd": pick(r, []string{"", "a", "b"})}
	term := tx.Leadership(unit.Application()).TermOf(unit.Name)
	switch r.IntN(60) {
	case 0, 1, 2:
		return tx.Deploy(state.Deployment{CharmURL: pick(r, charms), NumUnits: r.IntN(3)})
	case 3, 4:
		return errOf(tx.AddUnits(app.Name, 1, []string{machine.ID}))
	case 5, 6, 7, 8:
		return errOf(tx.AddRelation(app.Name, pick(r, tx.Applications()).Name))
	case 9, 10, 11:
		return statetest.Provision(tx)
	case 12, 13:
		tx.Elect(unit.Name, tx.Leadership(unit.Application()).Term)
	case 14:
		return tx.ConfigureApplication(app.Name, settings)
	case 15:
		return firstError(tx.SetStatus(unit.Name, 0, "active", ""), tx.SetStatus(unit.Name, term, "active", ""))
	case 16:
		return tx.SetLeaderSettings(unit.Name, term, settings)
	case 17:
		return tx.Greet(machine.ID, "host", strconv.Itoa(r.IntN(2)))
	case 18, 19:
		return tx.Resolve(unit.Name, pick(r, []hook.Resolution{hook.Retry, hook.NoRetry}))
	case 20:
		return tx.DestroyUnit(unit.Name, force)
	case 21:
		return pick(r, []func() error{
			func() error { return tx.DestroyRelation(relation.ID, force) },
			func() error { return tx.DestroyApplication(app.Name, force) },
			func() error { return tx.DestroyMachine(machine.ID, force) },
		})()
	case 22:
		tx.ForceOverdue()
		return firstError(updateRelations(tx), statetest.Reap(tx))
	default:
		for range 3 {
			run, owed := statetest.Owed(tx.Model, unit.Name)
			if !owed {
				break
			}
			result := hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Writes: []hook.Write{{Relation: relation.ID, Term: term * r.Int64N(2), Changes: settings}}}}
			if !run.Skip && r.IntN(40) == 0 {
				result.Outcome = hook.Failed
			}
			if err := firstError(tx.MayRun(unit.Name, run), tx.CommitRun(unit.Name, result)); err != nil {
				return errors.WithType(err, errOwedRunRefused)
			}
		}
	}
	return nil
}

const errOwedRunRefused = errors.ConstError("an owed run was refused")

func TestReplicasFollowAModelThroughItsWholeLife(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, m := rand.New(rand.NewPCG(seed, 0)), c.AddModel(t, fmt.Sprint("m", seed))
			charms := []string{
				m.AddCharm(statetest.Meta("db", "provider server sql", "peer cluster gossip")),
				m.AddCharm(statetest.Meta("web", "requirer db sql")),
				m.AddCharm(subordinate("agent")),
				m.AddCharm(statetest.Meta("monitor", "requirer host juju-info", "peer ring gossip")),
			}
			followers := map[string]*follower{}
			for step := range 150 {
				var refused error
				m.Change(func(outer tx) error {
					for range 1 + r.IntN(6) {
						if err := outer.Try(func(tx tx) error { return operate(r, tx, charms) }); errors.Is(err, errOwedRunRefused) {
							refused = err
						}
					}
					return nil
				})
				check(t, refused)
				if step%50 == 49 {
					m.Reload()
					for _, f := range followers {
						f.watcher = m.Scope.Watch()
					}
				}
				follow(t, r, m, followers)
			}
			emptyModel(t, m, pick(r, []state.Force{{}, forced}))
		})
	}
}

func follow(t *testing.T, r *rand.Rand, m *statetest.Model, followers map[string]*follower) {
	t.Helper()
	model := m.Snapshot()
	for _, machine := range model.Machines() {
		if !model.NeedsAgent(machine) {
			continue
		}
		f := followers[machine.ID]
		if f == nil {
			f = &follower{feed: state.NewFeed(machine.ID), watcher: m.Scope.Watch()}
			followers[machine.ID] = f
		}
		if f.signalled = f.watcher.Pending() || f.signalled; r.IntN(3) == 0 {
			continue
		}
		if signalled := f.signalled; !f.withoutSeq(f.next(t, model)).Empty() && !signalled {
			t.Fatalf("machine %s had an update, but no signal", machine.ID)
		}
		f.agrees(t, model, machine.ID)
	}
}

// emptyModel destroys a model, and checks that nothing is left.
func emptyModel(t *testing.T, m *statetest.Model, force state.Force) {
	t.Helper()
	c := m.Controller.Scope
	check(t, c.Change(t.Context(), func(tx state.ControllerTx) error { return tx.DestroyModel(m.Entry.UUID, force) }))
	entry, err := c.Snapshot().Model(m.Entry.UUID)
	check(t, err)
	m.Change(func(tx tx) error {
		tx.Destroy(entry)
		for _, unit := range tx.Units() {
			_ = tx.Resolve(unit.Name, hook.Retry) // Most are not in error.
		}
		return nil
	})
	if !force.Forced {
		m.RunHooks()
	}
	m.Change(statetest.Reap)
	m.Reload()
	equal(t, "records left over", leftovers(m.Snapshot()), nil)
	emptied, _ := m.Snapshot().Emptied(time.Now())
	equal(t, "emptied", emptied, true)
}

func TestABagTravelsAloneAndOnlyToItsReaders(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	followers := make([]*follower, 4)
	for i := range followers {
		followers[i] = &follower{feed: state.NewFeed(strconv.Itoa(i)), watcher: m.Scope.Watch()}
		followers[i].next(t, m.Snapshot())
	}
	for _, tc := range []struct {
		name  string
		write hook.Write
		want  []string
	}{
		{"a unit's", hook.Write{Relation: 1}, []string{"0 db/0", "1 db/0", "2 db/0"}},
		{"an application's", hook.Write{Relation: 1, Term: m.Snapshot().Leadership("db").Term}, []string{"0 db", "1 db", "2 db"}},
		{"a peer's", hook.Write{Relation: 0}, []string{"2 db/0", "3 db/0"}},
		{"a write that changes nothing", hook.Write{Relation: 0}, nil},
	} {
		tc.write.Changes = hook.Settings{"key": "value"}
		m.Change(func(tx tx) error { return updateStatus(tx, "db/0", hook.Done, tc.write) })
		var got []string
		for machine, f := range followers {
			woken, update := f.watcher.Pending(), f.withoutSeq(f.next(t, m.Snapshot()))
			equal(t, tc.name+": woken for an update", woken, !update.Empty())
			equal(t, tc.name+": other records", len(update.Relations)+len(update.Applications)+len(update.Leaders), 0)
			for _, bag := range update.Bags[tc.write.Relation] {
				got = append(got, fmt.Sprint(machine, " ", bag.Owner))
			}
		}
		equal(t, tc.name, got, tc.want)
	}
}
