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
)

func TestTheDemoRunsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := emptySite(t, shipped)
	demo := exec.Command("../../examples/demo")
	demo.Env = append(os.Environ(), "REEVE="+shipped, "TMPDIR="+s.dir)
	out, err := demo.CombinedOutput()
	if err != nil || strings.Count(string(out), "in a cluster of 3") != 3 || strings.Count(string(out), "joined") != 2 {
		t.Errorf("demo: %v\n%s", err, out)
	}
	equal(t, "processes left", s.processes(), nil)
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
	equal(t, "a new unit", s.during("a/0", "deploy", s.probe(), "a"),
		[]string{"install", "ring-relation-created", "leader-elected", "config-changed", "start"})
	equal(t, "a second unit", s.during("a/1", "add-unit", "a", "--to", "0"), []string{
		"install", "ring-relation-created", "leader-settings-changed", "config-changed", "start",
		"ring-relation-joined a/0", "ring-relation-changed a/0",
	})

	s.on("a/0", "config-changed", `leader-set greeting="$(config-get text)"`)
	s.on("a/1", "leader-settings-changed", `note "heard $(leader-get greeting)"`)
	s.run("config", "a", "text=$(not run); 'quoted'")
	s.run("wait")
	equal(t, "leader settings", s.count("a/1", "heard $(not run); 'quoted'"), 1)
	equal(t, "a set that changes nothing", s.during("a/0", "config", "a", "text=$(not run); 'quoted'"), nil)

	s.deploy("b")
	s.run("wait")
	s.on("a/0", "out-relation-created", `relation-set --app url=db://a; relation-set mine=0`)
	s.on("b", "in-relation-changed", `note "sees $(relation-get --app url a) $(relation-get mine a/0)"`)
	s.run("integrate", "a:out", "b")
	s.run("wait")
	if s.count("b/0", "sees db://a 0") == 0 || !s.joined("a:out") {
		t.Errorf("b/0 did not see a's data: %q", s.trace("b/0"))
	}
	equal(t, "a removed relation", s.during("b/0", "remove-relation", "a", "b"),
		[]string{"in-relation-departed a/0", "in-relation-departed a/1", "in-relation-broken"})

	s.run("integrate", "a:out", "b")
	s.run("wait")
	equal(t, "a removed unit", s.during("a/1", "remove-unit", "a/1", "--no-prompt"),
		[]string{"out-relation-departed b/0", "out-relation-broken", "ring-relation-departed a/0", "stop", "remove"})
	s.refused("it has unit a/0", "remove-machine", "0", "--no-prompt")

	s.on("b", "remove", `juju-log -l WARNING last words`)
	equal(t, "a removed application", s.during("b/0", "remove-application", "b", "--no-prompt"),
		[]string{"in-relation-departed a/0", "in-relation-broken", "stop", "remove"})
	equal(t, "instances once b's machine is empty", len(s.instances()), 2)
	if log := s.run("debug-log", "-i", "b/0", "-l", "WARNING"); !strings.Contains(log, "last words") {
		t.Errorf("the log lacks the unit's last words: %q", log)
	}

	s.run("add-machine")
	s.run("wait")
	s.run("remove-machine", "2", "--no-prompt")
	s.run("wait")
	equal(t, "machines", len(s.status().Machines), 1)

	s.refused("still has models", "destroy-controller", "c", "--no-prompt")
	s.run("destroy-model", "m", "--no-prompt")
	trace := s.trace("a/0")
	equal(t, "the last hooks", trace[len(trace)-2:], []string{"stop", "remove"})
	equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})

	s.run("add-model", "m")
	s.deploy("c")
	s.run("wait")
	s.run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	equal(t, "remove hooks", s.count("c/0", "remove"), 1)
	equal(t, "instances", s.instances(), nil)
	equal(t, "processes", s.processes(), nil)
}

func TestAFailedHookWaitsForTheOperator(t *testing.T) {
	s := newSite(t, shipped)
	s.run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", `status-set active fine`)
	s.on("a", "config-changed", `relation-set -r "$(relation-ids ring)" lost=yes; echo oops >&2; exit 1`)
	s.on("a", "start", `note "kept [$(relation-get -r "$(relation-ids ring)" lost a/0)]"`)
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.refused(`unit a/0: hook failed: "config-changed"`, "wait")
	s.run("wait", "b")
	unit := s.status().unit("a/0")
	equal(t, "status", []string{unit.Workload.Current, unit.Workload.Message, unit.Agent.Current}, []string{"error", `hook failed: "config-changed"`, "idle"})
	s.eventually("its stderr is in the log", func() bool { return strings.Contains(s.run("debug-log", "--replay"), "oops") })

	s.run("resolved", "a/0")
	s.refused("hook failed", "wait")
	equal(t, "runs", s.count("a/0", "config-changed"), 2)
	equal(t, "after --no-retry", s.during("a/0", "resolved", "--no-retry", "a/0"), []string{"start", "kept []"})
	equal(t, "the charm's own status", s.status().unit("a/0").Workload.Message, "fine")
	s.refused("not in an error state", "resolved", "a/0")

	// It is retried unasked once that is allowed, with the settings as they are then.
	s.run("config", "a", "text=bad")
	s.refused("hook failed", "wait")
	s.on("a", "config-changed", `note "text is $(config-get text)"`)
	s.run("config", "a", "text=good")
	s.run("model-config", "--reset", "automatically-retry-hooks")
	s.awaitTrace("a/0", "text is good")

	// Even teardown waits, until it is forced.
	s.on("a", "stop", "exit 1")
	s.run("remove-unit", "a/0", "--no-prompt")
	s.eventually("stop has failed", func() bool { return strings.Contains(s.try("wait").stderr, `hook failed: "stop"`) })
	s.run("remove-unit", "a/0", "--force", "--no-prompt")
	s.run("wait")
	equal(t, "units", len(s.status().Applications["a"].Units), 0)
}

func TestWaitKnowsWhatIsBusy(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.run("wait")
	s.refused(`"typo" not found`, "wait", "typo")
	s.refused("status is unknown", "wait", "--status", "active", "--timeout", "1s")

	// The hook is no longer owed once the setting is back, but it is still running,
	// which the controller must know even after its own restart.
	s.on("a", "config-changed", "gate config")
	s.run("config", "a", "text=other")
	s.awaitTrace("a/0", "at gate config")
	s.run("config", "a", "--reset", "text")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.awaitController()
	s.eventually("the agent is back", func() bool { return s.status().Machines["0"].Agent.Current == "started" })
	s.refused("unit a/0: running config-changed hook", "wait", "--timeout", "1s")
	s.open("config")
	s.run("wait")
	equal(t, "config-changed hooks", s.count("a/0", "config-changed"), 3)

	s.run("model-config", "update-status-hook-interval=1s")
	s.awaitTrace("a/0", "update-status")

	// With no binary to put on it, no instance can start.
	s.check(os.Remove(filepath.Join(s.home, "reeve")))
	s.run("add-machine")
	s.refused("machine 1: cannot start an instance", "wait")
	s.run("wait", "a")
}

func TestForceEndsAHookThatNeverWould(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "start", "gate never")
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.awaitTrace("a/0", "at gate never")
	s.run("remove-application", "a", "--force", "--no-wait", "--no-prompt")
	s.run("wait")
	equal(t, "b/0's start hooks", s.count("b/0", "start"), 1)
	if slices.ContainsFunc(s.processes(), func(p string) bool { return strings.Contains(p, "unit-a-0") }) {
		t.Errorf("the hook is still running: %q", s.processes())
	}
}

func TestOneCommandStartsItAllAfterAReboot(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a", "-n", "2")
	s.run("wait")
	leaders := s.status().leaders()
	for _, id := range s.instances() {
		s.signal(s.pid(s.instanceDir(id), "init"), syscall.SIGKILL)
	}
	s.eventually("every process has gone with its init", func() bool { return len(s.processes()) == 0 })
	s.refused("reeve start-controller", "status")

	s.run("start-controller")
	s.run("wait")
	equal(t, "start hooks", []int{s.count("a/0", "start"), s.count("a/1", "start")}, []int{2, 2})
	equal(t, "install hooks", s.count("a/0", "install"), 1)
	equal(t, "leaders", s.status().leaders(), leaders)
}

func TestControllersRunSideBySide(t *testing.T) {
	s := newSite(t, shipped)
	s.run("bootstrap", "local", "d")
	s.run("add-model", "m")
	s.run("add-machine")
	s.run("add-machine", "-m", "c:m", "-n", "2")
	s.run("wait")
	s.run("wait", "-m", "c:m")
	s.run("destroy-controller", "d", "--destroy-all-models", "--no-prompt")
	equal(t, "instances", len(s.instances()), 3)
	s.run("switch", "c:m")
	s.run("wait")
	equal(t, "machines", len(s.status().Machines), 2)
}
