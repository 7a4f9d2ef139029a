package state_test

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

// promptly ends well before MongoDB gives up on an open transaction by itself.
func promptly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func addMachineOnce(ctx context.Context, scope *state.ModelScope, key string) (string, error) {
	return state.Once(ctx, scope, key, func(tx tx) (string, error) { return tx.AddMachine(state.NewMachine{}) })
}

func TestAllThatWasAcknowledgedSurvivesAReload(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	m := related(t, c, "test")
	odd := hook.Settings{"$set": "a.b", "a.b": "\x00 <é😀>"}
	term := m.Snapshot().Leadership("db").Term
	m.Change(func(tx tx) error {
		return firstError(
			tx.Configure(odd), tx.ConfigureApplication("db", map[string]string{"port": "81"}),
			tx.SetLeaderSettings("db/0", term, odd), tx.SetStatus("db/0", term, "active", "ready"),
			updateStatus(tx, "db/0", hook.Done, hook.Write{Relation: 1, Term: term, Changes: odd}),
			updateStatus(tx, "db/1", hook.Failed), tx.Resolve("db/1", hook.NoRetry),
			tx.DestroyUnit("web/1", forced), tx.DestroyApplication("web", patiently))
	})
	check(t, errOf(addMachineOnce(t.Context(), m.Scope, "key")))

	model, controller := m.Snapshot().Dump(), c.Scope.Snapshot().Dump()
	m.Reload()
	c.Reload(t)
	equal(t, "the model", m.Snapshot().Dump(), model)
	equal(t, "the controller", c.Scope.Snapshot().Dump(), controller)

	kinds := map[string]bool{}
	for _, text := range slices.AppendSeq(slices.Collect(maps.Values(model)), maps.Values(controller)) {
		kinds[strings.TrimPrefix(strings.Fields(text)[1], "state.")] = true
	}
	equal(t, "kinds of record", slices.Sorted(maps.Keys(kinds)), strings.Fields(`Application Charm ControllerInfo Grant Leadership
		Machine ModelEntry ModelInfo Relation Resource Survey Unit User bag progress receipt sequence statusRecord`))
}

func firstError(all ...error) error {
	for _, err := range all {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestASecondLoadFencesTheFirstWriter(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	old, writer, watcher := m.Scope, m.Writer, m.Scope.Watch()
	watcher.Pending()
	m.Reload()

	isKind(t, old.Change(t.Context(), addMachine), state.ErrInDoubt)
	if writer.Wait() == nil {
		t.Error("the fenced writer ended without an error")
	}
	isKind(t, old.Change(t.Context(), addMachine), fault.TryAgain)
	isKind(t, old.Check(), fault.TryAgain)
	isKind(t, watcher.Next(t.Context()), fault.TryAgain)
	equal(t, "machines that the old readers see", len(old.Snapshot().Machines()), 0)
	m.Reload()
	equal(t, "machines stored", len(m.Snapshot().Machines()), 0)
}

func TestALoadEndsTheLastWritersOpenTransaction(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	finish := relayed(t, m).during(false, func() error { return m.Scope.Change(t.Context(), addMachine) })

	writer, scope, err := state.OpenModel(promptly(t), m.Controller.Lease, m.Entry)
	check(t, err)
	statetest.Own(t, writer)
	isKind(t, finish(), state.ErrInDoubt)
	check(t, scope.Change(promptly(t), addMachine))
	m.Reload()
	equal(t, "machines", len(m.Snapshot().Machines()), 1)
}

// Otherwise a mongod that dies in a commit is restarted only after opTimeout.
func TestACommitThatHangsEndsWithTheLease(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	r, result := relayed(t, m), make(chan error, 1)
	r.during(false, func() error {
		result <- m.Scope.Change(t.Context(), addMachine)
		return nil
	})
	check(t, worker.Stop(r.keeper))
	select {
	case err := <-result:
		isKind(t, err, state.ErrInDoubt)
	case <-promptly(t).Done():
		t.Fatal("the change is still waiting")
	}
}

func TestADeposedControllerCannotHarmItsSuccessor(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	deposed := m.Controller.Lease // It has not noticed yet.
	finish := relayed(t, m).during(false, func() error { return m.Scope.Change(t.Context(), addMachine) })

	if writer, _, err := state.OpenModel(promptly(t), deposed, m.Entry); err == nil {
		statetest.Own(t, writer)
		t.Error("the deposed controller loaded the model")
	}
	check(t, finish())
	m.Change(addMachine)
}

func TestALeaseThatHasEndedStoresNothing(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	keeper, lease, err := m.Controller.DB.AcquireLease(t.Context(), cluster.NewView(statetest.Holder, nil), time.Minute)
	check(t, err)
	m.Controller.Lease = lease
	m.Reload()
	check(t, worker.Stop(keeper))

	isKind(t, m.Scope.Check(), fault.TryAgain)
	isKind(t, m.Scope.Change(t.Context(), addMachine), fault.TryAgain)
	_, _, err = state.OpenModel(t.Context(), lease, m.Entry)
	isKind(t, err, fault.TryAgain)

	keeper, m.Controller.Lease, err = m.Controller.DB.AcquireLease(t.Context(), cluster.NewView(statetest.Holder, nil), time.Minute)
	check(t, err)
	statetest.Own(t, keeper)
	m.Reload()
	equal(t, "machines", len(m.Snapshot().Machines()), 0)
}

func TestOnlyARivalWaitsTheLeaseOut(t *testing.T) {
	t.Parallel()
	db := statetest.NewController(t).DB
	keeper, _, err := db.AcquireLease(promptly(t), cluster.NewView(statetest.Holder, nil), time.Hour)
	check(t, err)
	check(t, worker.Stop(keeper))

	const length = time.Second
	first, lease, err := db.AcquireLease(promptly(t), cluster.NewView(statetest.Holder, nil), length)
	check(t, err)
	statetest.Own(t, first)
	// Only a stall can let the rival in here, and then the lease must be over.
	ctx, cancel := context.WithTimeout(t.Context(), length*3/2)
	defer cancel()
	if rival, _, err := db.AcquireLease(ctx, cluster.NewView("rival", nil), length); err == nil {
		check(t, worker.Stop(rival))
		isKind(t, lease.Check(), fault.TryAgain)
	}

	_ = worker.Stop(first)
	began := time.Now()
	rival, won, err := db.AcquireLease(promptly(t), cluster.NewView("another rival", nil), length)
	check(t, err)
	statetest.Own(t, rival)
	if waited := time.Since(began); waited < length {
		t.Errorf("the rival waited only %v", waited)
	}

	successor, _, err := db.AcquireLease(promptly(t), cluster.NewView("another rival", nil), time.Hour)
	check(t, err)
	statetest.Own(t, successor)
	if rival.Wait() == nil {
		t.Error("the keeper of a lost lease ended without an error")
	}
	isKind(t, won.Check(), fault.TryAgain)
}

func TestARefusedChangeHarmsNoOtherInItsBatch(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	huge := state.Charm{Meta: statetest.Meta("huge"), SHA256: strings.Repeat("x", 8<<20)}
	results := state.Together(m.Scope,
		addMachine,
		func(tx tx) error { return firstError(addMachine(tx), errors.Forbidden) },
		func(tx tx) error { panic(addMachine(tx) == nil) },
		func(tx tx) error { return firstError(addMachine(tx), errOf(tx.AddCharm(huge, ""))) },
		func(outer tx) error {
			_ = outer.Try(func(tx tx) error { return firstError(addMachine(tx), errors.Forbidden) })
			return outer.Try(addMachine)
		})
	equal(t, "answers", len(results), 5)
	check(t, firstError(results[0], results[4]))
	isKind(t, results[1], errors.Forbidden)
	equal(t, "the panic is an error", results[2] != nil, true)
	isKind(t, results[3], errors.QuotaLimitExceeded)

	m.Reload()
	equal(t, "records", leftovers(m.Snapshot()), []string{"machine/0", "machine/1", "unstarted/         0", "unstarted/         1"})
}

func TestAnAbandonedChangeIsDropped(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		isKind(t, m.Scope.Change(ctx, addMachine), context.Canceled)
	}
	equal(t, "machines", len(m.Snapshot().Machines()), 0)
}

func TestOnceAppliesAChangeOnce(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	relay := relayed(t, m)
	again := func(key, want string, machines int) {
		t.Helper()
		m.Reload()
		id, err := addMachineOnce(t.Context(), m.Scope, key)
		check(t, err)
		equal(t, "the answer to "+key, id, want)
		equal(t, "machines after "+key, len(m.Snapshot().Machines()), machines)
	}
	again("first", "0", 1)
	again("first", "0", 1)

	for i, lands := range []bool{true, false} {
		key := "in doubt " + strconv.Itoa(i)
		finish := relay.during(lands, func() error { return errOf(addMachineOnce(t.Context(), m.Scope, key)) })
		_ = worker.Stop(m.Writer)
		m.Reload()
		isKind(t, finish(), state.ErrInDoubt)
		equal(t, "machines that landed", len(m.Snapshot().Machines()), 2)
		again(key, strconv.Itoa(i+1), i+2)
	}
}

func TestConcurrentCallersOfOnceGetOneAnswer(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	var wg sync.WaitGroup
	answers := make([]string, 40)
	for i := range answers {
		wg.Go(func() { answers[i], _ = addMachineOnce(t.Context(), m.Scope, strconv.Itoa(i%20)) })
	}
	wg.Wait()
	equal(t, "answers", answers[20:], answers[:20])
	equal(t, "machines", len(m.Snapshot().Machines()), 20)
}

func TestWatchersWakeOnlyForTheirTopics(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	watchers := map[state.Topic]*state.Watcher{}
	for _, topic := range []state.Topic{state.Everything, state.TheModel, state.Machines, state.MachineTopic("1"), state.Units, state.Memberships} {
		watchers[topic] = m.Scope.Watch(topic)
		equal(t, "the first signal", watchers[topic].Pending(), true)
	}
	for _, tc := range []struct {
		name   string
		change func(tx) error
		woken  []state.Topic
	}{
		{"one machine", func(tx tx) error { return tx.Greet("1", "host", "boot-2") }, []state.Topic{"", "machine/", "machine/1"}},
		{"the same again", func(tx tx) error { return tx.Greet("1", "host", "boot-2") }, nil},
		{"machines 4 to 10", func(tx tx) error { return errOf(tx.AddUnits("web", 7, nil)) }, []state.Topic{"", "machine/", "unit/"}},
		{"a hook", func(tx tx) error { return updateStatus(tx, "db/0", hook.Done) }, []state.Topic{""}},
		{"a setting", func(tx tx) error { return tx.Configure(map[string]string{"a": "b"}) }, []state.Topic{"", "model"}},
		{"a refusal", func(tx tx) error { return firstError(addMachine(tx), errors.Forbidden) }, nil},
		{"after closing", func(tx tx) error { watchers[""].Close(); return addMachine(tx) }, []state.Topic{"machine/"}},
	} {
		_ = m.Scope.Change(t.Context(), tc.change)
		woken := slices.DeleteFunc(slices.Sorted(maps.Keys(watchers)), func(topic state.Topic) bool { return !watchers[topic].Pending() })
		equal(t, tc.name, woken, tc.woken)
	}
}

func TestTheDatabaseIsRefusedToStrangers(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)

	client, err := mongo.Connect(options.Client().SetHosts([]string{c.Config.HostPort}).SetDirect(true))
	check(t, err)
	defer func() { check(t, client.Disconnect(t.Context())) }()
	err = client.Database(c.Config.Name).Collection("records").FindOne(t.Context(), bson.M{}).Err()
	if failure, _ := errors.AsType[mongo.CommandError](err); failure.Name != "Unauthorized" {
		t.Errorf("reading without authentication: got %v", err)
	}

	seed := c.Seed
	seed.UUID = "another"
	if _, _, err := state.OpenController(t.Context(), c.Lease, seed); err == nil || !strings.Contains(err.Error(), c.Seed.UUID) {
		t.Errorf("opening as another controller: got %v", err)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	check(t, errOf(c.DB.SwapFormat(t.Context(), 99)))
	if _, err := state.Open(t.Context(), c.Config); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Fatalf("got %v", err)
	}
	version, err := c.DB.SwapFormat(t.Context(), 99)
	check(t, err)
	equal(t, "the stored format", version, 99)
}
