package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
)

// A transcript holds scenarios with a blank line between them, each for a new
// unit. A line that begins with ">" holds commands, and the lines after it are
// the runs that follow. Beside those of world.do, the commands are "fail HOOK",
// "interrupt HOOK", "juju-reboot HOOK" and "juju-reboot-now HOOK" for its next run,
// "pause-after HOOK", and "quietly", which leaves the runs out. A step in round
// brackets runs nothing of the charm's, and square ones show a swap of its files.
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
		case "fail", "interrupt", "juju-reboot", "juju-reboot-now", "pause-after", "quietly":
			cues[name] = verb
		default:
			w.do(command)
		}
	}
	say := func(line string) {
		if cues[""] != "quietly" {
			lines = append(lines, line)
		}
	}
	for range 100 {
		run, owed := hook.Next(w.progress, w.view())
		if !owed {
			break
		}
		if run.Hook.Kind == hook.Reboot {
			say("(reboot)")
			break
		}
		before := w.files
		if w.begin(run); before != "" && w.files != before {
			say("[files of " + w.files + "]")
		}
		line, result := describe(run.Hook), hook.Result{Run: run, Outcome: hook.Done}
		cue := cues[run.Hook.Name()]
		delete(cues, run.Hook.Name())
		switch {
		case run.Skip:
			line = "(" + line + ")"
		case cue == "fail":
			line, result.Outcome = line+": failed", hook.Failed
		case cue == "interrupt", cue == "juju-reboot-now":
			line, result.Outcome = line+": interrupted", hook.Interrupted
		}
		if strings.HasPrefix(cue, "juju-reboot") {
			result.Reboot = w.machine.Boot
		}
		say(line)
		if w.commit(result); cue == "pause-after" || run.Hook.Kind == hook.Finish {
			break
		}
	}
	return lines
}

func describe(h hook.Hook) string {
	line := strings.TrimSpace(h.Name() + " " + h.RemoteUnit + h.Storage + h.Secret.ID)
	if h.Secret.Revision != 0 {
		line += fmt.Sprint(" ", h.Secret.Revision)
	}
	if h.Departing == self {
		line += ", itself departing"
	}
	return line
}
