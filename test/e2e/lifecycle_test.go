package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestTheDemoRunsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := emptySite(t, shipped)
	demo := exec.Command("../../examples/demo")
	demo.Env = append(os.Environ(), "REEVE="+shipped, "TMPDIR="+s.Dir)
	out, err := demo.CombinedOutput()
	if err != nil || strings.Count(string(out), "in a cluster of 3") != 3 || strings.Count(string(out), " joined\n") != 2 {
		t.Errorf("demo: %v\n%s", err, out)
	}
	harness.Equal(t, "processes left", s.Processes(), nil)
}

func TestTheShippedBinaryIsStatic(t *testing.T) {
	file, err := elf.Open(shipped)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("it needs a dynamic loader")
	}
}

func TestAModelsWholeLife(t *testing.T) {
	s := newSite(t, instrumented)
	harness.Equal(t, "a new unit", s.during("a/0", "deploy", s.probe(), "a"),
		[]string{"install", "ring-relation-created", "leader-elected", "config-changed", "start"})
	harness.Equal(t, "a second unit", s.during("a/1", "add-unit", "a", "--to", "0"), []string{
		"install", "ring-relation-created", "leader-settings-changed", "config-changed", "start",
		"ring-relation-joined a/0", "ring-relation-changed a/0",
	})

	s.on("a/0", "config-changed", `leader-set greeting="$(config-get text)"`)
	s.on("a/1", "leader-settings-changed", `note "heard $(leader-get greeting)"`)
	s.Run("config", "a", "text=$(not run); 'quoted'")
	s.Run("wait")
	harness.Equal(t, "leader settings", s.count("a/1", "heard $(not run); 'quoted'"), 1)
	harness.Equal(t, "a set that changes nothing", s.during("a/0", "config", "a", "text=$(not run); 'quoted'"), nil)

	s.deploy("b")
	s.Run("wait")
	s.on("a/0", "out-relation-created", `relation-set --app url=db://a; relation-set mine=0`)
	s.on("b", "in-relation-changed", `note "sees $(relation-get --app url a) $(relation-get mine a/0)"`)
	s.Run("integrate", "a:out", "b")
	s.Run("wait")
	if s.count("b/0", "sees db://a 0") == 0 || !s.joined("a:out") {
		t.Errorf("b/0 did not see a's data: %q", s.trace("b/0"))
	}
	harness.Equal(t, "a removed relation", s.during("b/0", "remove-relation", "a", "b"),
		[]string{"in-relation-departed a/0", "in-relation-departed a/1", "in-relation-broken"})

	s.Run("integrate", "a:out", "b")
	s.Run("wait")
	harness.Equal(t, "a removed unit", s.during("a/1", "remove-unit", "a/1", "--no-prompt"),
		[]string{"out-relation-departed b/0", "out-relation-broken", "ring-relation-departed a/0", "stop", "remove"})
	s.Refused("it has unit a/0", "remove-machine", "0", "--no-prompt")

	s.on("b", "remove", `juju-log -l WARNING last words`)
	harness.Equal(t, "a removed application", s.during("b/0", "remove-application", "b", "--no-prompt"),
		[]string{"in-relation-departed a/0", "in-relation-broken", "stop", "remove"})
	harness.Equal(t, "instances once b's machine is empty", len(s.instances()), 2)
	if log := s.Run("debug-log", "-i", "b/0", "-l", "WARNING"); !strings.Contains(log, "last words") {
		t.Errorf("the log lacks the unit's last words: %q", log)
	}

	s.Run("add-machine")
	s.Run("wait")
	s.Run("remove-machine", "2", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "machines", len(s.Status().Machines), 1)

	s.Refused("still has models", "destroy-controller", "c", "--no-prompt")
	s.Run("destroy-model", "m", "--no-prompt")
	trace := s.trace("a/0")
	harness.Equal(t, "the last hooks", trace[len(trace)-2:], []string{"stop", "remove"})
	harness.Equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})

	s.Run("add-model", "m")
	s.deploy("c")
	s.Run("wait")
	s.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "remove hooks", s.count("c/0", "remove"), 1)
	harness.Equal(t, "instances", s.instances(), nil)
	harness.Equal(t, "processes", s.Processes(), nil)
}

func TestAFailedHookWaitsForTheOperator(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", `status-set active fine`)
	s.on("a", "config-changed", `relation-set -r "$(relation-ids ring)" lost=yes; echo oops >&2; exit 1`)
	s.on("a", "start", `note "kept [$(relation-get -r "$(relation-ids ring)" lost a/0)]"`)
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.Refused(`unit a/0: hook failed: "config-changed"`, "wait")
	s.Run("wait", "b")
	unit := s.Status().Unit("a/0")
	harness.Equal(t, "status", []string{unit.Workload.Current, unit.Workload.Message, unit.Agent.Current}, []string{"error", `hook failed: "config-changed"`, "idle"})
	s.Eventually("its stderr is in the log", func() bool { return strings.Contains(s.Run("debug-log", "--replay"), "oops") })

	s.Run("resolved", "a/0")
	s.Refused("hook failed", "wait")
	harness.Equal(t, "runs", s.count("a/0", "config-changed"), 2)
	harness.Equal(t, "after --no-retry", s.during("a/0", "resolved", "--no-retry", "a/0"), []string{"start", "kept []"})
	harness.Equal(t, "the charm's own status", s.Status().Unit("a/0").Workload.Message, "fine")
	s.Refused("not in an error state", "resolved", "a/0")

	// It is retried unasked once that is allowed, with the settings as they are then.
	s.Run("config", "a", "text=bad")
	s.Refused("hook failed", "wait")
	s.on("a", "config-changed", `note "text is $(config-get text)"`)
	s.Run("config", "a", "text=good")
	s.Run("model-config", "--reset", "automatically-retry-hooks")
	s.awaitTrace("a/0", "text is good")

	// Even teardown waits, until it is forced.
	s.on("a", "stop", "exit 1")
	s.Run("remove-unit", "a/0", "--no-prompt")
	s.Eventually("stop has failed", func() bool { return strings.Contains(s.Try("wait").Stderr, `hook failed: "stop"`) })
	s.Run("remove-unit", "a/0", "--force", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "units", len(s.Status().Applications["a"].Units), 0)
}

func TestWaitKnowsWhatIsBusy(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.Run("wait")
	s.Refused(`"typo" not found`, "wait", "typo")
	s.Refused("status is unknown", "wait", "--status", "active", "--timeout", "1s")

	// The hook is no longer owed once the setting is back, but it is still running,
	// which the controller must know even after its own restart.
	s.on("a", "config-changed", "gate config")
	s.Run("config", "a", "text=other")
	s.awaitTrace("a/0", "at gate config")
	s.Run("config", "a", "--reset", "text")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.awaitController()
	s.Eventually("the agent is back", func() bool { return s.Status().Machines["0"].Agent.Current == "started" })
	s.Refused("unit a/0: running config-changed hook", "wait", "--timeout", "1s")
	s.open("config")
	s.Run("wait")
	harness.Equal(t, "config-changed hooks", s.count("a/0", "config-changed"), 3)

	s.Run("model-config", "update-status-hook-interval=1s")
	s.awaitTrace("a/0", "update-status")

	// With no binary to put on it, no instance can start.
	s.Check(os.Remove(filepath.Join(s.home, "reeve")))
	s.Run("add-machine")
	s.Refused("machine 1: cannot start an instance", "wait")
	s.Run("wait", "a")
}

func TestForceEndsAHookThatNeverWould(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "start", "gate never")
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.awaitTrace("a/0", "at gate never")
	s.Run("remove-application", "a", "--force", "--no-wait", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "b/0's start hooks", s.count("b/0", "start"), 1)
	if slices.ContainsFunc(s.Processes(), func(p string) bool { return strings.Contains(p, "unit-a-0") }) {
		t.Errorf("the hook is still running: %q", s.Processes())
	}
}

func TestOneCommandStartsItAllAfterAReboot(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a", "-n", "2")
	s.Run("wait")
	leaders := s.Status().Leaders()
	for _, id := range s.instances() {
		s.signal(s.pid(s.instanceDir(id), "init"), syscall.SIGKILL)
	}
	s.Eventually("every process has gone with its init", func() bool { return len(s.Processes()) == 0 })
	s.Refused("reeve start-controller", "status")

	s.Run("start-controller")
	s.Run("wait")
	harness.Equal(t, "start hooks", []int{s.count("a/0", "start"), s.count("a/1", "start")}, []int{2, 2})
	harness.Equal(t, "install hooks", s.count("a/0", "install"), 1)
	harness.Equal(t, "leaders", s.Status().Leaders(), leaders)
}

func TestControllersRunSideBySide(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("bootstrap", "local", "d")
	s.Run("add-model", "m")
	s.Run("add-machine")
	s.Run("add-machine", "-m", "c:m", "-n", "2")
	s.Run("wait")
	s.Run("wait", "-m", "c:m")
	s.Run("destroy-controller", "d", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "instances", len(s.instances()), 3)
	s.Run("switch", "c:m")
	s.Run("wait")
	harness.Equal(t, "machines", len(s.Status().Machines), 2)
}
