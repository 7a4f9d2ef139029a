package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func (s *site) hasProcess(text string) bool {
	return slices.ContainsFunc(s.Processes(), func(p string) bool { return strings.Contains(p, text) })
}

func TestStateGoalsVersionsAndTrust(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.Refused("assumes juju >= 9", "deploy", s.writeCharm(map[string]string{"metadata.yaml": "name: later\nassumes: [juju >= 9]"}))

	s.on("a", "install", `state-set kept=yes; application-version-set -- -1.0`)
	s.on("a", "start", `state-set kept=no; exit 1`)
	s.deploy("a")
	s.Refused(`hook failed: "start"`, "wait")
	s.Run("resolved", "--no-retry", "a/0")
	s.deploy("b", "--to", "0")
	s.Run("integrate", "a:out", "b")
	s.Run("wait")
	harness.Contains(t, s.Run("status", "a", "--format", "json"), `"-1.0"`)

	s.on("a", "config-changed", `note "$(state-get kept)" $(goal-state | grep -v since:)
note "$(credential-get --format=json 2>&1 | cut -d, -f1)"`)
	harness.Equal(t, "with trust", s.during("a/0", "trust", "a", "--scope", "cluster"), []string{
		"config-changed", "yes relations: out: b: status: joined b/0: status: unknown units: a/0: status: unknown", `{"type":"local"`,
	})
	harness.Equal(t, "with it again", s.during("a/0", "trust", "a"), nil)
	harness.Contains(t, strings.Join(s.during("a/0", "trust", "a", "--remove"), "\n"), "permission denied: a is not trusted")
	s.Refused(`"typo" not found`, "trust", "typo")
}

func TestACharmRebootsItsInstance(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.Run("integrate", "a:out", "b")
	s.Run("wait")
	machine := s.machineDir("a/0")
	// reboot runs a script in one config-changed of a/0, while b/0 waits for the hook
	// lock. It returns what each unit notes next, having checked that a boot came first.
	reboot := func(name, script string, release func()) (a, b []string) {
		t.Helper()
		s.on("a", "config-changed", `mkdir "$site/`+name+`" || { note "state [$(state-get `+name+`)]"; exit 0; }
(setsid sleep 654 >/dev/null 2>&1 &)
state-set `+name+`=stored
gate `+name+"\n"+script)
		s.on("a", "start", `note "state [$(state-get `+name+`)]"`)
		s.Run("config", "a", "text="+name)
		s.awaitTrace("a/0", "at gate "+name)
		s.Run("config", "b", "text="+name)
		fromA, fromB := len(s.trace("a/0")), len(s.trace("b/0"))
		release()
		s.Run("wait")
		harness.Equal(t, name+": the old boot's daemon runs on", s.hasProcess("sleep 654"), false)
		return s.trace("a/0")[fromA:], s.trace("b/0")[fromB:]
	}

	a, b := reboot("later", "juju-reboot; note goes on", func() { s.open("later") })
	harness.Equal(t, "after the hook", [][]string{a, b}, [][]string{{"goes on", "start", "state [stored]"}, {"start", "config-changed"}})

	a, b = reboot("now", "juju-reboot --now; note goes on", func() { s.open("now") })
	harness.Equal(t, "at once", [][]string{a, b}, [][]string{{"start", "state []", "config-changed", "state []"}, {"start", "config-changed"}})

	// The commit reaches the frozen controller, and the agent dies before it hears so.
	a, b = reboot("crash", "juju-reboot", func() {
		controller := s.pid(s.home, "daemon")
		s.signal(controller, syscall.SIGSTOP)
		s.open("crash")
		s.Eventually("the journal has the request", func() bool {
			return strings.Contains(s.Read(filepath.Join(machine, "agent/units/unit-a-0/journal")), `"reboot"`)
		})
		s.restartDaemon(machine, syscall.SIGKILL)
		s.signal(controller, syscall.SIGCONT)
	})
	harness.Equal(t, "through a crash", [][]string{a, b}, [][]string{{"start", "state [stored]"}, {"start", "config-changed"}})

	s.Run("model-config", "automatically-retry-hooks=false")
	s.on("a", "config-changed", "juju-reboot; exit 1")
	s.Run("config", "a", "text=failure")
	s.Refused("hook failed", "wait")
	harness.Equal(t, "after a hook that fails", s.during("b/0", "resolved", "--no-retry", "a/0"), nil)
}

func TestAMisbehavingHookHarmsNoOtherUnit(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.Run("integrate", "a:out", "b")
	s.Run("wait")
	agent := s.pid(s.machineDir("a/0"), "daemon")

	s.on("b", "in-relation-changed", `note "sees" $(relation-get - a/0 | cut -c1-5 | grep -e ^large -e ^small)`)
	s.on("a", "config-changed", `out=$(relation-ids out)
{ printf 'large: '; head -c 1100000 /dev/zero | tr '\0' x; } | relation-set -r $out --file - 2>"$site/refusal" || relation-set -r $out small=1`)
	harness.Equal(t, "a value past the limit", s.during("b/0", "config", "a", "count=1"), []string{"in-relation-changed a/0", "sees small"})
	harness.Contains(t, s.Read(s.Path("refusal")), "past the limit of 1 MiB")

	// Each write is within its limit, but JSON takes six bytes for each of these.
	s.on("a", "config-changed", `fill() { printf '%s: "' $1; head -c $2 /dev/zero | tr '\0' '<'; echo '"'; }
for endpoint in out ring; do fill large 1000000 | relation-set -r $(relation-ids $endpoint) --file -; done
for i in $(seq 30); do fill k$i 60000; done | state-set --file -`)
	s.Run("config", "a", "count=2")
	s.Refused(`unit a/0: hook failed: "config-changed"`, "wait")
	s.Await("store less in one hook", "debug-log", "--replay")

	s.on("a", "config-changed", `trap '' TERM; setsid sleep 765 & note hangs; sleep 765`)
	s.Run("resolved", "a/0")
	s.awaitTrace("a/0", "hangs")
	before := len(s.trace("b/0"))
	s.Run("config", "b", "count=1")
	harness.Equal(t, "why", s.Run("why", "b/0"), "unit b/0: about to run config-changed hook\n  unit a/0: running config-changed hook\n")
	s.Run("remove-unit", "a/0", "--no-prompt")
	harness.Contains(t, s.Run("why", "a/0"), "unit a/0: running config-changed hook", "if it never ends, run `reeve remove-unit a/0 --force")
	harness.Equal(t, "the neighbour's hooks meanwhile", s.trace("b/0")[before:], nil)
	s.Run("remove-unit", "a/0", "--force", "--no-wait", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "the neighbour's hooks", s.trace("b/0")[before:], []string{"config-changed", "in-relation-departed a/0"})
	harness.Equal(t, "the hook's processes run on", s.hasProcess("sleep 765"), false)

	harness.Equal(t, "the agent", s.pid(s.machineDir("b/0"), "daemon"), agent)
	report := s.Report("0")
	harness.Equal(t, "starts of the connection and of the neighbour's uniter",
		[]int{report.Workers["connection"].StartCount, report.Workers["uniters"].Workers["b/0"].StartCount}, []int{1, 1})
}
