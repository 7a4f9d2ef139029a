package hook_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
)

var seeds = flag.Uint64("seeds", 200, "how many lives of a unit to try")

var everyKind = []hook.Kind{
	hook.StorageAttached, hook.Install, hook.RelationCreated, hook.LeaderElected, hook.LeaderSettingsChanged, hook.ConfigChanged, hook.Start,
	hook.RelationJoined, hook.RelationChanged, hook.UpgradeCharm, hook.SecretChanged, hook.SecretRotate, hook.SecretExpired, hook.SecretRemove,
	hook.UpdateStatus, hook.StorageDetaching, hook.RelationDeparted, hook.RelationBroken, hook.Stop, hook.Remove,
}

func (w *world) randomCommand(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	if p := w.progress; p.Failures > 0 && r.IntN(2) == 0 {
		if p.Installed && p.Charm != w.app.CharmStamp && p.Failed.Kind != hook.UpgradeCharm && !w.unit.Dying && r.IntN(2) == 0 {
			return "resolved upgrade" // As a rolling refresh does.
		}
		return pick("retry-timer", "resolved retry", "resolved no-retry", "refresh "+pick("v1", "v2", "v3")+pick("", " --force-units"))
	}
	container := pick("juju-info monitor container", "logs logger container")
	if w.unit.Principal != "" {
		container = pick("host db container", "host other container")
	}
	secret := pick("a", "b")
	choices := []string{
		pick("configure", "change-address"), pick("reboot", "restart-agent"), pick("elect", "depose", "leader-set"), "update-status-timer",
		fmt.Sprintf("relate %d %s", w.version, pick("db db", "ring app", container)),
		pick("refresh "+pick("v1", "v2", "v3")+pick("", " --force-units"), "attach-resource r"),
		pick(fmt.Sprint("owe secret-changed ", secret, " ", w.version), "owe secret-rotate "+secret,
			"owe "+pick("secret-expired ", "secret-remove ")+secret+pick(" 1", " 2"), "remove-secret "+secret),
		fmt.Sprint("add-storage ", pick("data/", "logs/"), w.version),
	}
	if n := len(w.unit.Storage); n > 0 {
		choices = append(choices, "remove-storage "+w.unit.Storage[max(0, n-1-r.IntN(3))].ID)
	}
	if w.unit.Principal == "" {
		choices = append(choices, pick("add-subordinate", "remove-subordinate"))
	}
	if ids := slices.Sorted(maps.Keys(w.relations)); len(ids) > 0 {
		id := ids[r.IntN(len(ids))]
		sides, n := w.relations[id].Sides, r.IntN(3)
		app := sides[len(sides)-1].Application
		unit, beside := fmt.Sprintf("%d %s/%d", id, app, n), ""
		if w.unit.Principal == "" {
			beside = fmt.Sprint(" app/", n)
		}
		choices = append(choices, "enter "+unit+beside, "enter "+unit+beside, "enter "+unit+beside, "enter "+unit+beside, "leave "+unit,
			fmt.Sprint("write ", id, " ", pick(app, app, "app", self)), fmt.Sprint(pick("remove-relation ", "force-relation "), id))
	}
	return pick(choices...)
}

const halfSwapped = "half of each charm"

// trial is one unit's life, from a seed.
type trial struct {
	*world
	charm *witness
	rand  *rand.Rand
	// pace is how many hooks it gets through for each change to the model.
	pace    int
	history []string
	// counts says how often each kind of run has had each outcome, in all trials.
	counts map[string]int
}

func (tr *trial) stir() {
	if tr.rand.IntN(tr.pace) == 0 {
		command := tr.randomCommand(tr.rand)
		tr.history = append(tr.history, "> "+command)
		tr.do(command)
	}
}

// step performs the run that is owed, and returns any objection.
func (tr *trial) step() string {
	tr.stir()
	run, owed := hook.Next(tr.progress, tr.view())
	if !owed && tr.charm.failed.Kind != "" {
		return ""
	} else if !owed {
		tr.counts["idle"]++
		return tr.charm.untold(tr.world)
	}
	tr.history = append(tr.history, fmt.Sprintf("%s, skip %t", describe(run.Hook), run.Skip))
	if run.Hook.Kind != hook.Reboot {
		tr.begin(run)
	}
	if objection := tr.charm.objection(run, tr.world); objection != "" {
		return objection
	}
	if run.Hook.Kind == hook.Reboot {
		tr.do([]string{"reboot", "restart-agent"}[tr.rand.IntN(2)])
		return ""
	}
	saw := sight{tr.view(), tr.files, tr.bags[run.Hook.Relation.ID][ownerOf(run.Hook)].Version}
	result := hook.Result{Run: run, Outcome: hook.Done}
	// The model goes on changing while the hook runs, and while its agent is down.
	tr.stir()
	crashed := false
	switch chance := tr.rand.IntN(40); {
	case chance < 4 && run.Hook.Swaps(): // The agent dies while it swaps the files.
		result.Outcome, crashed, tr.files = hook.Interrupted, true, halfSwapped
	case chance == 0: // It dies before the journal has the run.
		tr.history = append(tr.history, "  never started")
		tr.do("restart-agent")
		return ""
	case chance == 1: // It dies before the commit, which its successor makes from the journal.
		crashed = true
	case run.Skip:
	case chance < 6: // The hook fails, or the agent dies during it.
		result.Outcome, crashed = hook.Failed, chance == 2
	case chance < 9:
		result.Outcome = hook.Interrupted
	case chance == 9:
		result.Reboot = saw.view.Boot
	case chance == 10:
		result.Outcome, result.Reboot = hook.Interrupted, saw.view.Boot
	}
	if crashed {
		tr.do("restart-agent")
		tr.stir()
	}
	tr.history = append(tr.history, "  "+string(result.Outcome))
	tr.counts[fmt.Sprint(run.Hook.Kind, " ", result.Outcome)]++
	tr.commit(result)
	tr.charm.learn(result, saw)
	return ""
}

func TestGuaranteesHoldWhateverHappensBetweenHooks(t *testing.T) {
	counts := map[string]int{}
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		tr := trial{world: newWorld(), charm: newWitness(), rand: r, pace: 1 + r.IntN(6), counts: counts}
		if r.IntN(3) == 0 {
			tr.do("beside db/0")
		}
		for range r.IntN(6) {
			tr.do(tr.randomCommand(r))
		}
		removeAt := r.IntN(200)
		for step := 0; !tr.charm.seen[hook.Finish]; step++ {
			if step == removeAt {
				tr.history = append(tr.history, "> remove-unit")
				tr.do("remove-unit")
			}
			objection := tr.step()
			if step > 2000 {
				objection = "removal ends"
			}
			if objection != "" {
				t.Fatalf("seed %d breaks %q after:\n%s", seed, objection, strings.Join(tr.history[max(0, len(tr.history)-25):], "\n"))
			}
		}
	}
	want := []string{"idle", "swap-charm done", "swap-charm interrupted"}
	for _, kind := range everyKind {
		want = append(want, fmt.Sprint(kind, " done"), fmt.Sprint(kind, " failed"), fmt.Sprint(kind, " interrupted"))
	}
	for _, what := range want {
		if counts[what] == 0 {
			t.Errorf("no seed meets %q", what)
		}
	}
}

func TestEachKindOfHookFailsInTurn(t *testing.T) {
	life := []string{
		"add-storage data/0; relate 1 db db; enter 1 db/0", "elect", "refresh v2", "update-status-timer",
		"owe secret-changed a; owe secret-rotate a; owe secret-expired a 1; owe secret-remove a 1", "remove-unit",
	}
	// live fails the first hook of a kind twice, and returns all that were done.
	live := func(kind hook.Kind, remedy string) (done []string) {
		w, failures := newWorld(), 0
		for _, commands := range life {
			for command := range strings.SplitSeq(commands, "; ") {
				w.do(command)
			}
			for run, owed := hook.Next(w.progress, w.view()); owed && !slices.Contains(done, "finish"); run, owed = hook.Next(w.progress, w.view()) {
				if run.Hook.Kind != kind || run.Skip || failures == 2 {
					w.commit(hook.Result{Run: run, Outcome: hook.Done})
					done = append(done, describe(run.Hook))
					continue
				}
				w.commit(hook.Result{Run: run, Outcome: hook.Failed})
				failures++
				if next, owed := hook.Next(w.progress, w.view()); owed || w.progress.Failures != failures {
					t.Fatalf("after failure %d of %s, the count is %d and the next run %+v", failures, kind, w.progress.Failures, next)
				}
				w.do([]string{"retry-timer", remedy}[failures-1])
			}
		}
		if kind != "" && failures != 2 {
			t.Errorf("%s failed %d times", kind, failures)
		}
		return done
	}
	want := live("", "")
	for _, kind := range everyKind {
		for _, remedy := range []string{"retry-timer", "resolved retry", "resolved no-retry"} {
			if got := live(kind, remedy); !slices.Equal(got, want) {
				t.Errorf("with %s after %s failed:\n got %q\nwant %q", remedy, kind, got, want)
			}
		}
	}
}
