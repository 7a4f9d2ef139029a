package statushistory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/statushistory"
)

func TestMain(m *testing.M) { statetest.Main(m) }

// fixture has db/0 on machine 0, whose agent has just connected.
type fixture struct {
	*statetest.Model
	t       testing.TB
	archive state.Archive
	keeper  worker.Worker
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{Model: statetest.New(t), t: t}
	f.archive = f.Controller.DB.Archive(f.Entry.UUID)
	f.start()
	f.Deploy("db", 1)
	f.Provision()
	return f
}

// start stores only when asked to, or stopped.
func (f *fixture) start() {
	f.keeper = statetest.Own(f.t, statushistory.Start(statushistory.Config{
		Model: f.Scope, Archive: f.archive, Agents: new(presence.Registry).Model(""), Logger: loggo.GetLogger("test"), Interval: time.Hour,
	}))
}

func (f *fixture) run(kind hook.Kind, outcome hook.Outcome, during ...string) {
	run := hook.Run{Seq: f.Snapshot().Progress("db/0").Seq + 1, Hook: hook.Hook{Kind: kind}}
	if owed, ok := statetest.Owed(f.Snapshot(), "db/0"); ok {
		run = owed
	}
	f.Scope.Trail.Heard("0", map[string]hook.Run{"db/0": run})
	for _, message := range during {
		f.set(message)
	}
	f.Change(func(tx state.ModelTx) error { return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: outcome}) })
}

func (f *fixture) set(message string) {
	f.Change(func(tx state.ModelTx) error { return tx.SetStatus("db/0", 0, "active", message) })
}

func (f *fixture) log(entity, kind string) (lines []string) {
	f.Scope.Trail.Flush(f.t.Context())
	past, err := f.archive.Statuses(f.t.Context(), entity, state.HistoryQuery{Kinds: []string{kind}, Limit: 1000})
	statetest.Check(f.t, err)
	for _, s := range past {
		lines = append(lines, strings.TrimSpace(s.Value+" "+s.Message))
	}
	return lines
}

func (f *fixture) expect(entity, kind string, want ...string) {
	f.t.Helper()
	if diff := cmp.Diff(want, f.log(entity, kind)); diff != "" {
		f.t.Errorf("%s of %s: %s", kind, entity, diff)
	}
}

const (
	waiting    = "waiting waiting for machine"
	installing = "maintenance installing charm software"
)

func TestAUnitsLifeIsRecordedButNotItsUpdateStatusHooks(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.run(hook.Install, hook.Done, "one", "two")
	f.RunHooks()
	f.expect("db/0", "juju-unit", "allocating", "executing running install hook", "idle")

	f.run(hook.UpdateStatus, hook.Done, "two")
	f.run(hook.UpdateStatus, hook.Failed)
	f.run(hook.UpdateStatus, hook.Failed, "hidden by the error")
	const failed = `error hook failed: "update-status"`
	f.expect("db/0", "juju-unit", "allocating", "executing running install hook", "idle")
	f.expect("db/0", "workload", waiting, installing, "active one", "active two", failed, "active hidden by the error", failed)
	f.expect("db", "application", "waiting", "maintenance", "active", "error", "active", "error")
	f.expect("0", "juju-machine", "pending", "started")
	f.expect("0", "machine", "pending", "running")
}

func TestNoStatusIsLostAmongThoseStoredTogether(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const n = 200
	results := make(chan error)
	for i := range n {
		go func() {
			results <- f.Scope.Change(t.Context(), func(tx state.ModelTx) error { return tx.SetStatus("db/0", 0, "active", fmt.Sprint(i)) })
		}()
	}
	for range n {
		statetest.Check(t, <-results)
	}
	if got := f.log("db/0", "workload"); len(got) != n+2 {
		t.Errorf("there are %d statuses, not %d", len(got), n+2)
	}
}

func TestARestartLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.set("before")
	f.log("db/0", "workload")
	f.set("just before")
	statetest.Check(t, worker.Stop(f.keeper))
	f.Reload()
	f.start()
	f.Scope.Trail.Heard("0", nil)
	f.set("after")
	f.expect("db/0", "workload", waiting, installing, "active before", "active just before", "active after")
	f.expect("0", "juju-machine", "pending", "started")
}

// absent is a model's agents, all gone.
type absent struct{}

func (absent) Connected(string) bool           { return false }
func (absent) LastRun(string, string) hook.Run { return hook.Run{} }

// record stores what the chronicler has noted, as the worker does.
func (f *fixture) record(c *state.Chronicler) *state.HistoryWriter {
	writer, err := f.archive.OpenHistory(f.t.Context())
	statetest.Check(f.t, err)
	statetest.Check(f.t, writer.Append(f.t.Context(), c.Batch))
	return writer
}

func TestALostAgentIsRecordedUntilThatIsTooOld(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.log("0", "machine")
	statetest.Check(t, worker.Stop(f.keeper))
	chronicler, tomorrow := state.NewChronicler(f.Snapshot()), time.Now().Add(24*time.Hour)
	chronicler.RollCall(absent{}, tomorrow)
	writer := f.record(chronicler)
	f.expect("db/0", "workload", waiting, installing, "unknown agent lost")

	if at, _ := writer.NextPrune(time.Hour, 1<<20); time.Until(at).Round(10*time.Minute) != time.Hour {
		t.Errorf("pruning is due in %v", time.Until(at))
	}
	statetest.Check(t, writer.Prune(t.Context(), tomorrow, time.Hour, 1<<20))
	f.expect("0", "juju-machine", "down agent is not communicating with the server")
	statetest.Check(t, writer.Prune(t.Context(), tomorrow.Add(2*time.Hour), time.Hour, 1<<20))
	f.expect("0", "juju-machine")
	if _, due := writer.NextPrune(time.Hour, 1<<20); due {
		t.Error("an empty history is to be pruned")
	}
}

func TestTheOldestGoOnceTheHistoryIsTooLarge(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Change(func(tx state.ModelTx) error { return tx.Configure(map[string]string{"max-status-history-size": "1M"}) })
	padding := strings.Repeat("x", 4000)
	for i := range 300 {
		if f.set(fmt.Sprint(i, padding)); i%20 == 0 {
			f.Scope.Trail.Flush(t.Context())
		}
	}
	// Each look is a turn of the worker's loop, in which pruning may be chosen.
	log := f.log("db/0", "workload")
	for turns := 0; len(log)*len(padding) > 1<<20 && turns < 1000; turns++ {
		log = f.log("db/0", "workload")
	}
	if n := len(log); n < 200 || n*len(padding) > 1<<20 || log[n-1] != "active 299"+padding {
		t.Errorf("%d are left, of which the last is %.20s", n, log[n-1])
	}
}

// BenchmarkHook measures the keeper's work for one hook, less its share of a write.
func BenchmarkHook(b *testing.B) {
	for _, units := range []int{1, 10_000} {
		b.Run(fmt.Sprint(units, " units"), func(b *testing.B) {
			m := statetest.New(b)
			m.Deploy("db", units)
			m.Provision()
			_, stop := m.Scope.Trail.Follow()
			defer stop()
			chronicler := state.NewChronicler(m.Snapshot())
			run, _ := statetest.Owed(m.Snapshot(), "db/0")
			m.Scope.Trail.Heard("0", map[string]hook.Run{"db/0": run})
			m.Change(func(tx state.ModelTx) error { return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done}) })
			steps, _ := m.Scope.Trail.Take()
			for b.Loop() {
				for _, step := range steps {
					chronicler.Observe(step)
				}
			}
		})
	}
}
