package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestBadRequestsAreRefusedInOneLineAndChangeNothing(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	deposed := m.Snapshot().Leadership("db").Term
	term := m.Elect("db/1")
	focal := charm.Base{Name: "ubuntu", Channel: "20.04"}
	big := strings.Repeat("x", 1<<20+1)

	deploy := func(d state.Deployment, edit func(*charm.Meta)) func(tx) error {
		return func(tx tx) error {
			meta := statetest.Meta("new", "requirer a sql", "requirer b sql")
			edit(&meta)
			upload, err := tx.AddCharm(state.Charm{Meta: meta}, "")
			d.CharmURL = upload.URL
			return firstError(err, tx.Deploy(d))
		}
	}
	asIs := func(*charm.Meta) {}
	plain := deploy(state.Deployment{}, asIs)
	relate := func(a, b string) func(tx) error { return func(tx tx) error { return errOf(tx.AddRelation(a, b)) } }
	then := func(first, second func(tx) error) func(tx) error {
		return func(tx tx) error {
			if err := first(tx); err != nil {
				return errors.New("cannot set up: " + err.Error())
			}
			return second(tx)
		}
	}
	configure := func(key, value string) func(tx) error {
		return func(tx tx) error { return tx.ConfigureApplication("db", map[string]string{key: value}) }
	}
	removeDB := func(tx tx) error { return tx.DestroyApplication("db", state.Force{}) }
	own := hook.Write{Relation: 1, Changes: hook.Settings{"key": "value"}}

	for _, tc := range []struct {
		says   string
		kind   error
		change func(tx) error
	}{
		{"upload it first", errors.NotFound, func(tx tx) error { return tx.Deploy(state.Deployment{CharmURL: "local:x-0"}) }},
		{"already exists", errors.AlreadyExists, deploy(state.Deployment{Name: "db"}, asIs)},
		{"is being removed", errors.NotValid, then(removeDB, deploy(state.Deployment{Name: "db"}, asIs))},
		{"not a valid application name", errors.NotValid, deploy(state.Deployment{Name: "a-1"}, asIs)},
		{"Kubernetes", errors.NotSupported, deploy(state.Deployment{}, func(m *charm.Meta) { m.Kubernetes = true })},
		{"does not list base", fault.IncompatibleBase, deploy(state.Deployment{Base: focal}, func(m *charm.Meta) { m.Bases = []charm.Base{{Name: "centos", Channel: "7"}} })},
		{"machine 0 runs", fault.IncompatibleBase, deploy(state.Deployment{Base: focal, NumUnits: 1, Placements: []string{"0"}}, asIs)},
		{`machine "9" not found`, errors.NotFound, deploy(state.Deployment{NumUnits: 2, Placements: []string{"0", "9"}}, asIs)},
		{"cannot add -1 units", errors.NotValid, deploy(state.Deployment{NumUnits: -1}, asIs)},
		{"2 machines were named", errors.NotValid, deploy(state.Deployment{NumUnits: 1, Placements: []string{"0", "1"}}, asIs)},
		{"is being removed", errors.NotValid, then(removeDB, func(tx tx) error { return errOf(tx.AddUnits("db", 1, nil)) })},

		{"unknown option", errors.NotValid, configure("nope", "1")},
		{"expects an int", errors.NotValid, configure("port", "many\nlines")},
		{"past the limit", errors.QuotaLimitExceeded, configure("motd", big)},

		{"already exists", errors.AlreadyExists, relate("db:server", "web")},
		{"to itself", errors.NotValid, relate("db", "db")},
		{"has no endpoint", errors.NotFound, relate("web:nope", "db")},
		{"neither requires", errors.NotValid, then(plain, relate("new", "web"))},
		{"ambiguous", errors.NotValid, then(plain, relate("new", "db"))},
		{"is being removed", errors.NotValid, then(then(plain, removeDB), relate("new:a", "db"))},
		{"container scope", errors.NotValid, then(deploy(state.Deployment{}, func(m *charm.Meta) { m.Endpoints[1].Scope = charm.ScopeContainer }), relate("new:a", "db"))},
		{"limit of 1", errors.QuotaLimitExceeded, then(deploy(state.Deployment{}, func(m *charm.Meta) { m.Endpoints[1].Limit = 1 }), then(relate("new:a", "db"), func(tx tx) error {
			return firstError(tx.Deploy(state.Deployment{Name: "other", CharmURL: "local:db-0"}), relate("new:a", "other")(tx))
		}))},
		{"peer relation goes only with", errors.NotValid, func(tx tx) error { return tx.DestroyRelation(0, forced) }},

		{"it has unit web/0", fault.HasUnits, func(tx tx) error { return tx.DestroyMachine("0", state.Force{}) }},
		{"nothing to resolve", errors.NotValid, func(tx tx) error { return tx.Resolve("db/0", hook.Retry) }},
		{"cannot set status", errors.NotValid, func(tx tx) error { return tx.SetStatus("db/0", 0, "error", "") }},
		{"cannot commit run 99", errors.NotValid, func(tx tx) error { return tx.CommitRun("db/0", hook.Result{Run: hook.Run{Seq: 99}}) }},
		{"not being removed", errors.NotValid, func(tx tx) error {
			return tx.CommitRun("db/0", hook.Result{Run: hook.Run{Seq: tx.Progress("db/0").Seq + 1, Hook: hook.Hook{Kind: hook.Finish}}, Outcome: hook.Done})
		}},
		{"past the limit", errors.QuotaLimitExceeded, func(tx tx) error {
			return updateStatus(tx, "db/0", hook.Done, hook.Write{Relation: 1, Changes: hook.Settings{"key": big}})
		}},
		{"past the limit", errors.QuotaLimitExceeded, func(tx tx) error { return tx.SetLeaderSettings("db/1", term, hook.Settings{"key": big}) }},

		{"cannot write relation settings", fault.NotLeader, func(tx tx) error {
			return updateStatus(tx, "db/0", hook.Done, own, hook.Write{Relation: 1, Term: deposed, Changes: own.Changes})
		}},
		{"not the leader", fault.NotLeader, func(tx tx) error { return tx.SetLeaderSettings("db/0", deposed, own.Changes) }},
		{"not the leader", fault.NotLeader, func(tx tx) error { return tx.SetLeaderSettings("db/0", 0, own.Changes) }},
		{"not the leader", fault.NotLeader, func(tx tx) error { return tx.SetStatus("db/0", term, "active", "") }},
		{"not the leader", fault.NotLeader, func(tx tx) error {
			tx.Elect("db/0", term) // Leading again does not revive the old term.
			return tx.SetLeaderSettings("db/0", deposed, own.Changes)
		}},
	} {
		before := m.Snapshot().Dump()
		err := m.Scope.Change(t.Context(), tc.change)
		if !errors.Is(err, tc.kind) || !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line of kind %q with %q", err, tc.kind, tc.says)
		}
		equal(t, tc.says, m.Snapshot().Dump(), before)
	}
}

func TestChangesOweTheRightHooks(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	changes := hook.Settings{"key": "value"}
	write := func(outcome hook.Outcome, relation int, asLeader bool) func(tx) error {
		return func(tx tx) error {
			w := hook.Write{Relation: relation, Changes: changes}
			if asLeader {
				w.Term = tx.Leadership("db").Term
			}
			return updateStatus(tx, "db/0", outcome, w)
		}
	}
	port := func(value string) func(tx) error {
		return func(tx tx) error { return tx.ConfigureApplication("db", map[string]string{"port": value}) }
	}
	m := related(t, c, "test")
	for _, tc := range []struct {
		name   string
		change func(tx) error
		want   string
	}{
		{"setting the default", port("80"), ""},
		{"a new value", port("81"), "db/0 config-changed, db/1 config-changed"},
		{"a reset", func(tx tx) error { return tx.ConfigureApplication("db", nil, "port") }, "db/0 config-changed, db/1 config-changed"},
		{"an interrupted hook, whose write is dropped", write(hook.Interrupted, 1, false), "db/0 update-status"},
		{"a unit's bag", write(hook.Done, 1, false), "web/0 db-relation-changed db/0, web/1 db-relation-changed db/0"},
		{"the same again", write(hook.Done, 1, false), ""},
		{"an application's bag", write(hook.Done, 1, true), "web/0 db-relation-changed, web/1 db-relation-changed"},
		{"a peer's bag", write(hook.Done, 0, false), "db/1 cluster-relation-changed db/0"},
		{"the peers' bag", write(hook.Done, 0, true), "db/0 cluster-relation-changed, db/1 cluster-relation-changed"},
		{"a run that is sent again", func(tx tx) error {
			return tx.CommitRun("db/0", hook.Result{Run: hook.Run{Seq: 1}, Outcome: hook.Done, Effects: hook.Effects{Writes: []hook.Write{{Relation: 1, Changes: hook.Settings{"key": ""}}}}})
		}, ""},
		{"the leader's settings", func(tx tx) error { return tx.SetLeaderSettings("db/0", tx.Leadership("db").Term, changes) }, "db/1 leader-settings-changed"},
		{"an election for a term that has passed", func(tx tx) error { tx.Elect("db/1", 0); return nil }, ""},
		{"an election", func(tx tx) error { tx.Elect("db/1", tx.Leadership("db").Term); return nil }, "db/0 leader-settings-changed, db/1 leader-elected"},
		{"a reboot", func(tx tx) error { return tx.Greet("0", "host", "boot-2") }, "web/0 start"},
		{"a forced unit", func(tx tx) error { return tx.DestroyUnit("web/1", forced) }, "db/0 server-relation-departed web/1, db/1 server-relation-departed web/1"},
		{"a unit's removal", func(tx tx) error { return tx.DestroyUnit("db/1", state.Force{}) },
			"db/1 server-relation-departed web/0, db/1 server-relation-broken, db/1 cluster-relation-departed db/0, db/1 stop, db/1 remove, " +
				"web/0 db-relation-departed db/1, db/0 cluster-relation-departed db/1"},
		{"a forced relation", func(tx tx) error { return tx.DestroyRelation(1, forced) },
			"db/0 server-relation-departed web/0, db/0 server-relation-broken, web/0 db-relation-departed db/0, web/0 db-relation-broken"},
	} {
		m.Change(tc.change)
		equal(t, tc.name, strings.Join(m.RunHooks(), ", "), tc.want)
	}
	equal(t, "the leader after its last hook", m.Snapshot().Leadership("db").Holder, "")
}

func TestAUnitsBagStartsWithItsAddressAndOutlastsIt(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	m.Change(func(tx tx) error { return tx.DestroyUnit("web/0", forced) })
	bag, _ := m.Snapshot().Bag(1, "web/0")
	equal(t, "in scope", bag.InScope, false)
	equal(t, "settings", bag.Settings, hook.Settings{"ingress-address": "127.1.0.1", "private-address": "127.1.0.1", "egress-subnets": "127.1.0.1/32"})
	equal(t, "the leader, whose promise may still run", m.Snapshot().Leadership("web").Holder, "web/0")
}

func TestAStuckRemovalCanBeEscalatedAndNumbersAreNotReused(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	units := func() (names []string) {
		for _, unit := range m.Snapshot().UnitsOf("db") {
			names = append(names, unit.Name)
		}
		return names
	}
	m.Change(func(tx tx) error { return updateStatus(tx, "db/1", hook.Failed) })
	for _, tc := range []struct {
		name  string
		force state.Force
		left  []string
	}{
		{"a plain removal waits for hooks", state.Force{}, []string{"db/0", "db/1"}},
		{"force does not wait for a failed one", patiently, []string{"db/0"}},
		{"a shorter grace wins", forced, nil},
	} {
		m.Change(func(tx tx) error { return tx.DestroyApplication("db", tc.force) })
		equal(t, tc.name, units(), tc.left)
	}
	m.Deploy("db", 1, "provider server sql")
	equal(t, "the next unit", units(), []string{"db/2"})
	equal(t, "the next relation", m.Relate("web", "db"), 2)
	m.Change(func(tx tx) error { return tx.DestroyUnit("db/2", state.Force{}) })
	equal(t, "a unit that no agent has seen goes at once", units(), nil)
}

func TestOnlyAnOwedHookMayRun(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	may := func(unit string, ahead int64, kind hook.Kind) bool {
		return m.Snapshot().MayRun(unit, hook.Run{Seq: m.Snapshot().Progress(unit).Seq + ahead, Hook: hook.Hook{Kind: kind}}) == nil
	}
	equal(t, "a hook on a settled unit", may("db/0", 1, hook.ConfigChanged), false)
	equal(t, "update-status", may("db/0", 1, hook.UpdateStatus), true)
	m.Elect("db/1")
	equal(t, "leader-elected on the leader", may("db/1", 1, hook.LeaderElected), true)
	equal(t, "a run out of sequence", may("db/1", 0, hook.LeaderElected), false)
	equal(t, "leader-elected on another", may("db/0", 1, hook.LeaderElected), false)
	equal(t, "leader-settings-changed on the leader", may("db/1", 1, hook.LeaderSettingsChanged), false)
}

func TestUnsettledSaysWhatIsStillToHappen(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "test")
	m.Deploy("idle", 0)
	nothing := func(tx) error { return nil }
	fail := func(tx tx) error { return updateStatus(tx, "db/1", hook.Failed) }
	web, idle := state.Goal{Applications: []string{"web"}}, state.Goal{Applications: []string{"idle", "gone"}}
	running := map[string]hook.Run{"db/0": {Seq: 999, Hook: hook.Hook{Kind: hook.UpdateStatus}}}
	loseLeader := func(tx tx) error {
		err := tx.DestroyUnit("db/0", forced)
		for _, unit := range tx.Units() {
			for run, ok := statetest.Owed(tx.Model, unit.Name); ok && err == nil; run, ok = statetest.Owed(tx.Model, unit.Name) {
				err = tx.CommitRun(unit.Name, hook.Result{Run: run, Outcome: hook.Done})
			}
		}
		return firstError(err, statetest.Reap(tx))
	}
	const relation = `relation "web:db db:server": `
	for _, tc := range []struct {
		name   string
		change func(tx) error
		goal   state.Goal
		agents agents
		// want holds the start of each line; "!" marks a failure.
		want []string
	}{
		{name: "at rest", change: nothing},
		{name: "a new machine", change: addMachine, want: []string{"machine 4: waiting for an instance"}},
		{name: "a machine outside the goal", change: addMachine, goal: web},
		{name: "an agent away", change: nothing, agents: agents{away: "0"}, want: []string{"machine 0: its agent is not connected", "unit web/0: waiting for machine 0"}},
		{name: "a running hook", change: nothing, agents: agents{runs: running}, want: []string{"unit db/0: running update-status"}},
		{name: "an owed hook", change: func(tx tx) error { return tx.Greet("0", "", "boot-2") }, want: []string{"unit web/0: about to run start"}},
		{name: "a failed hook", change: fail, want: []string{`!unit db/1: hook failed: "update-status"`}},
		{name: "a resolved hook", change: func(tx tx) error { return firstError(fail(tx), tx.Resolve("db/1", hook.Retry)) }, want: []string{"unit db/1: about to run update-status"}},
		{name: "a failure across a relation", change: fail, goal: web, want: []string{"!" + relation + "waiting for unit db/1: hook failed"}},
		{name: "an unrelated failure", change: fail, goal: idle},
		{name: "a status", change: func(tx tx) error { return tx.SetStatus("web/0", 0, "active", "") },
			goal: state.Goal{Applications: web.Applications, Status: "active"}, want: []string{"unit web/1: status is unknown"}},
		{name: "no leader", change: loseLeader, want: []string{"application db: waiting for a leader"}},
		{name: "no leader across a relation", change: loseLeader, goal: web, want: []string{relation + "waiting for application db: waiting for a leader"}},
	} {
		var got []string
		isKind(t, m.Scope.Change(t.Context(), func(tx tx) error {
			err := tc.change(tx)
			for _, b := range tx.Unsettled(tc.goal, tc.agents) {
				got = append(got, fmt.Sprintf("%s%s: %s", map[bool]string{true: "!"}[b.Failed], b.Entity, b.Reason))
			}
			return firstError(err, errUndo)
		}), errUndo)
		if !slices.EqualFunc(got, tc.want, strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

// errUndo keeps a row's change from reaching the next row.
const errUndo = errors.ConstError("undo")

func TestTheListOfModelsKeepsItsRules(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	model := c.AddModel(t, "test")
	uuid := model.Entry.UUID
	add := func(name, owner string, settings map[string]string) func(state.ControllerTx) error {
		return func(tx state.ControllerTx) error { return errOf(tx.AddModel("new", name, owner, settings)) }
	}
	for _, tc := range []struct {
		name   string
		change func(state.ControllerTx) error
		kind   error
	}{
		{"a taken name", add("test", "admin", nil), errors.AlreadyExists},
		{"a bad name", add("a/b", "admin", nil), errors.NotValid},
		{"an unknown owner", add("new", "nobody", nil), fault.UserNotFound},
		{"a bad setting", add("new", "admin", map[string]string{"leadership-grace": "soon"}), errors.NotValid},
		{"the controller's own model", func(tx state.ControllerTx) error { return tx.DestroyModel(c.Seed.ModelUUID, forced) }, errors.NotValid},
		{"a controller with models", func(tx state.ControllerTx) error { return tx.Destroy(false, forced) }, fault.HasModels},
		{"a live model is neither closed nor removed", func(tx state.ControllerTx) error {
			tx.ModelClosed(model.Snapshot())
			tx.RemoveModel(uuid)
			return add("test", "admin", nil)(tx)
		}, errors.AlreadyExists},
		{"a controller and its models", func(tx state.ControllerTx) error { return tx.Destroy(true, forced) }, nil},
		{"a model on a dying controller", add("new", "admin", nil), errors.NotValid},
	} {
		if err := c.Scope.Change(t.Context(), tc.change); !errors.Is(err, tc.kind) {
			t.Errorf("%s: got %v, want %v", tc.name, err, tc.kind)
		}
	}
}
