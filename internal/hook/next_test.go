package hook_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
)

// A transcript holds scenarios with a blank line between them, each for a new
// unit. A line that begins with ">" holds commands, and the lines after it are
// the runs that follow. Beside those of world.do, the commands are "fail HOOK"
// and "interrupt HOOK" for its next run, "pause-after HOOK", and "quietly",
// which leaves the runs out. A run in brackets is recorded without running.
func TestHookOrder(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for scenario := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
				want, w := strings.Split(scenario, "\n"), newWorld()
				var got []string
				for _, line := range want {
					if strings.HasPrefix(line, "#") {
						got = append(got, line)
					} else if commands, ok := strings.CutPrefix(line, "> "); ok {
						got = append(append(got, line), w.play(commands)...)
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", want[0], diff)
				}
			}
		})
	}
}

func (w *world) play(commands string) (lines []string) {
	cues := map[string]string{}
	for command := range strings.SplitSeq(commands, "; ") {
		switch verb, name, _ := strings.Cut(command, " "); verb {
		case "fail", "interrupt", "pause-after", "quietly":
			cues[name] = verb
		default:
			w.do(command)
		}
	}
	for range 100 {
		run, owed := hook.Next(w.progress, w.view)
		if !owed {
			break
		}
		line, outcome := strings.TrimSpace(run.Hook.Name()+" "+run.Hook.RemoteUnit), hook.Done
		if run.Hook.Departing == w.view.Unit {
			line += ", itself departing"
		}
		cue := cues[run.Hook.Name()]
		delete(cues, run.Hook.Name())
		switch {
		case run.Skip:
			line = "(" + line + ")"
		case cue == "fail":
			line, outcome = line+": failed", hook.Failed
		case cue == "interrupt":
			line, outcome = line+": interrupted", hook.Interrupted
		}
		if cues[""] != "quietly" {
			lines = append(lines, line)
		}
		if w.commit(run, outcome); cue == "pause-after" || run.Hook.Kind == hook.Finish {
			break
		}
	}
	return lines
}

// witness is a charm that objects to any hook that breaks a guarantee.
type witness struct {
	last hook.Hook
	seen map[hook.Kind]bool
	// members holds the units of each relation that has been created; broken is final.
	members map[int]map[string]bool
	broken  map[int]bool
	joined  map[int]string
}

func (c *witness) objection(h hook.Hook, v hook.View, retry bool) string {
	id := h.Relation.ID
	members, created := c.members[id]
	for _, rule := range []struct {
		broken bool
		says   string
	}{
		{!c.seen[hook.Install] && h.Kind != hook.Install && h.Kind != hook.Finish, "install comes first"},
		{c.seen[h.Kind] && slices.Contains([]hook.Kind{hook.Install, hook.Stop, hook.Remove}, h.Kind), "it runs once"},
		{c.seen[hook.ConfigChanged] != c.seen[hook.Start] && h.Kind != hook.Start, "start follows the first config-changed"},
		{c.seen[hook.Stop] && h.Kind != hook.Remove && h.Kind != hook.Finish, "only remove follows stop"},
		{h.Kind == hook.Stop && (!c.seen[hook.Start] || len(c.members) > 0), "stop follows start and all relations"},
		{h.Kind == hook.Finish && (c.seen[hook.Start] != c.seen[hook.Stop] || c.seen[hook.Install] != c.seen[hook.Remove]), "teardown is complete"},
		{v.Dying && !retry && (h.Kind == hook.RelationCreated || strings.HasPrefix(h.Name(), "leader-")), "it does not run once dying"},
		{h.IsRelation() && (c.broken[id] || created == (h.Kind == hook.RelationCreated)), "created is first, and broken last"},
		{h.IsRelation() && c.joined[id] != "" && (h.Kind != hook.RelationChanged || h.RemoteUnit != c.joined[id]), "changed follows joined"},
		{h.RemoteUnit != "" && members[h.RemoteUnit] == (h.Kind == hook.RelationJoined), "a unit joins once, before its other hooks"},
		{h.Kind == hook.RelationBroken && len(members) > 0, "every unit departs before broken"},
	} {
		if rule.broken {
			return rule.says
		}
	}
	return ""
}

func (c *witness) learn(h hook.Hook) {
	id := h.Relation.ID
	c.seen[h.Kind] = true
	switch h.Kind {
	case hook.RelationCreated:
		c.members[id] = map[string]bool{}
	case hook.RelationJoined:
		c.members[id][h.RemoteUnit], c.joined[id] = true, h.RemoteUnit
	case hook.RelationChanged:
		delete(c.joined, id)
	case hook.RelationDeparted:
		delete(c.members[id], h.RemoteUnit)
	case hook.RelationBroken:
		delete(c.members, id)
		c.broken[id] = true
	}
}

func (w *world) randomCommand(r *rand.Rand) string {
	choices := []string{
		"configure", "reboot", "elect", "depose", "leader-set", "update-status-timer",
		fmt.Sprintf("relate %d %s", w.version, []string{"db db", "ring app"}[r.IntN(2)]),
	}
	if w.progress.Failures > 0 {
		choices = append(choices, "retry-timer", "resolved retry", "resolved no-retry")
	}
	if ids := slices.Sorted(maps.Keys(w.view.Relations)); len(ids) > 0 {
		id := ids[r.IntN(len(ids))]
		app := w.view.Relations[id].RemoteApp
		unit := fmt.Sprintf("%d %s/%d", id, app, 1+r.IntN(3))
		choices = append(choices, "enter "+unit, "enter "+unit, "enter "+unit, "leave "+unit, fmt.Sprint("write ", id, " ", app),
			fmt.Sprint([]string{"remove-relation ", "force-relation "}[r.IntN(2)], id))
	}
	return choices[r.IntN(len(choices))]
}

func TestGuaranteesHoldWhateverHappensBetweenHooks(t *testing.T) {
	for seed := range uint64(200) {
		r, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		c := witness{seen: map[hook.Kind]bool{}, members: map[int]map[string]bool{}, broken: map[int]bool{}, joined: map[int]string{}}
		removeAt := r.IntN(200)
		for step := 0; !c.seen[hook.Finish]; step++ {
			if step == removeAt {
				w.do("remove-unit")
			} else if r.IntN(3) > 0 {
				w.do(w.randomCommand(r))
			}
			run, owed := hook.Next(w.progress, w.view)
			retry, objection := w.progress.Failures > 0, ""
			switch {
			case step > 2000:
				objection = "removal ends"
			case !owed && !retry:
				objection = w.untold()
			case !owed:
			case retry && run.Hook.Name() != w.progress.Failed.Name():
				objection = "no other hook runs after a failure"
			case !run.Skip && w.view.Forbids(run.Hook):
				objection = "leader hooks tell the truth"
			case !run.Skip && run.Hook.Kind == hook.RelationBroken && run.Hook.Relation.Peer:
				objection = "peers never get broken"
			default:
				objection = c.objection(run.Hook, w.view, retry)
			}
			if objection != "" {
				t.Fatalf("seed %d, step %d: %+v after %+v, but %s", seed, step, run, c.last, objection)
			}
			if chance := r.IntN(20); owed && !run.Skip && chance < 2 {
				w.commit(run, []hook.Outcome{hook.Failed, hook.Interrupted}[chance])
			} else if owed {
				w.commit(run, hook.Done)
				c.learn(run.Hook)
				c.last = run.Hook
			}
		}
	}
}

// untold names what a unit that owes nothing has yet to hear.
func (w *world) untold() string {
	p, v := w.progress, w.view
	if p.Config != v.Config || p.Boot != v.Boot || v.Term != 0 && p.Term != v.Term || v.Term == 0 && p.LeaderSettings != v.LeaderSettings {
		return "it has not seen the latest state"
	}
	for id, now := range v.Relations {
		known, ok := p.Relations[id]
		if ok == now.Dying || ok && (known.AppVersion != now.AppVersion || !maps.Equal(known.Members, now.Members)) {
			return fmt.Sprint("it has not seen the latest of relation ", id)
		}
	}
	return ""
}
