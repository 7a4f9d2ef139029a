package leadership

import (
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

// site is a model whose units db/0 to db/2 are on machines 0 to 2.
type site struct {
	*statetest.Model
	agents *presence.Model
}

func newSite(t *testing.T, c *statetest.Controller, registry *presence.Registry, name string, connected ...string) site {
	m := c.AddModel(t, name)
	m.Deploy("db", 3)
	m.Provision()
	s := site{m, registry.Model(m.Entry.UUID)}
	for _, machine := range connected {
		s.connect(machine)
	}
	return s
}

func (s site) connect(machine string) {
	a := &presence.Agent{}
	a.Drop = a.Disconnect
	s.agents.Connect(machine, a, nil)
}

func (s site) start(t *testing.T, promise time.Duration) (worker.Worker, *Manager) {
	w, m := Start(Config{Model: s.Scope, Agents: s.agents, PromiseLength: promise, Tick: 20 * time.Millisecond})
	return statetest.Own(t, w), m
}

func (s site) awaitLeader(t *testing.T, unit string) {
	t.Helper()
	statetest.Await(t, s.Scope, unit+" leads", func(m state.Model) bool { return m.Leadership("db").Holder == unit })
}

func (s site) remove(unit string, forced bool) {
	s.Change(func(tx state.ModelTx) error { return tx.DestroyUnit(unit, state.Force{Forced: forced}) })
}

func ask(t *testing.T, m *Manager, unit string) params.Promise {
	t.Helper()
	promise, err := m.Promise(t.Context(), unit)
	statetest.Check(t, err)
	return promise
}

func TestALeaderIsReplacedOnlyWhenThatIsSafe(t *testing.T) {
	c := statetest.NewController(t)
	const s = time.Second
	// Times count from when the leader, db/0, was last heard. The grace is 10 s.
	for i, tc := range []struct {
		name                    string
		now, promised, deafTill time.Duration
		connected               []string
		removed, dying          string
		want                    string
	}{
		{name: "not within the grace", now: 9 * s},
		{name: "after the grace", now: 11 * s, want: "db/1"},
		{name: "not before its promise ends", now: 34 * s, promised: 35 * s},
		{name: "once its promise ends", now: 35 * s, promised: 35 * s, want: "db/1"},
		{name: "not for the controller's deafness", now: 69 * s, deafTill: 60 * s},
		{name: "after a grace that follows the deafness", now: 70 * s, deafTill: 60 * s, want: "db/1"},
		{name: "not when forced out, before its promise ends", now: 4 * s, promised: 5 * s, removed: "db/0"},
		{name: "when forced out, with no grace", now: 5 * s, promised: 5 * s, removed: "db/0", want: "db/1"},
		{name: "not while it runs its last hooks", now: s, dying: "db/0"},
		{name: "not by a dying unit", now: 11 * s, dying: "db/1", want: "db/2"},
		{name: "not by a unit whose agent is away", now: 11 * s, connected: []string{"2"}, want: "db/2"},
		{name: "not if nobody else is there", now: 11 * s, connected: []string{}},
	} {
		if tc.connected == nil {
			tc.connected = []string{"1", "2"}
		}
		site := newSite(t, c, &presence.Registry{}, string(rune('a'+i)), tc.connected...)
		term := site.Elect("db/0")
		if tc.removed+tc.dying != "" {
			site.remove(tc.removed+tc.dying, tc.removed != "")
		}
		site.connect("0")
		heard := site.agents.Agent("0").LastHeard()
		m := &Manager{
			Config:  Config{Model: site.Scope, Agents: site.agents},
			tenures: map[string]*tenure{"db": {term: term, promisedUntil: heard.Add(tc.promised)}},
		}
		var want []election
		if tc.want != "" {
			want = []election{{tc.want, term}}
		}
		if got := m.review(heard.Add(tc.now), heard.Add(tc.deafTill)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", tc.name, got, want)
		}
	}
}

func TestEachModelElectsItsOwnLeaderAmongConnectedUnits(t *testing.T) {
	c, registry := statetest.NewController(t), &presence.Registry{}
	one, two := newSite(t, c, registry, "one", "1", "2"), newSite(t, c, registry, "two")
	_, first := one.start(t, time.Hour)
	_, second := two.start(t, time.Hour)
	one.awaitLeader(t, "db/1")
	two.connect("2")
	two.awaitLeader(t, "db/2")

	before := one.Snapshot()
	if got, want := ask(t, first, "db/1"), (params.Promise{Term: before.Leadership("db").Term, Lasts: time.Hour}); got != want {
		t.Errorf("the leader got %v, want %v", got, want)
	}
	if ask(t, first, "db/2").Term != 0 || ask(t, second, "db/1").Term != 0 {
		t.Error("another model's leader got a promise")
	}
	if one.Snapshot() != before {
		t.Error("a promise cost a write")
	}
}

func TestALeadersLastHookEndsItsPromise(t *testing.T) {
	s := newSite(t, statetest.NewController(t), &presence.Registry{}, "test")
	_, m := s.start(t, time.Hour)
	if ask(t, m, "db/0").Term == 0 {
		t.Fatal("the first unit to ask was told no")
	}
	s.connect("1")
	s.remove("db/0", false)
	if ask(t, m, "db/0").Term == 0 {
		t.Error("a dying leader was deposed before its last hook")
	}
	s.RunHooks("db/0")
	s.awaitLeader(t, "db/1")
}

func TestAFreshManagerAssumesThatAPromiseWasJustGiven(t *testing.T) {
	s := newSite(t, statetest.NewController(t), &presence.Registry{}, "test", "1")
	s.Elect("db/0")
	s.remove("db/0", true)
	const promise = 300 * time.Millisecond
	began := time.Now()
	s.start(t, promise)
	s.awaitLeader(t, "db/1")
	if waited := time.Since(began); waited < promise {
		t.Errorf("the leader was replaced after %v", waited)
	}
}

func TestALeaderThatWasForcedOutGetsNoNewPromise(t *testing.T) {
	s := newSite(t, statetest.NewController(t), &presence.Registry{}, "test")
	s.Elect("db/0")
	_, m := s.start(t, time.Hour)
	s.remove("db/0", true)
	if got := ask(t, m, "db/0"); got.Term != 0 {
		t.Errorf("got %v, which could put off its successor for ever", got)
	}
}

func TestAManagerWhoseStateHasStoppedPromisesNothing(t *testing.T) {
	s := newSite(t, statetest.NewController(t), &presence.Registry{}, "test")
	s.Elect("db/0")
	w, m := s.start(t, time.Hour)
	statetest.Check(t, worker.Stop(s.Writer))
	if got, err := m.Promise(t.Context(), "db/0"); !errors.Is(err, fault.TryAgain) {
		t.Fatalf("got %v, %v", got, err)
	}
	if w.Wait() == nil {
		t.Error("the manager ended without asking for a restart")
	}
}
