package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// awaitWhy waits until the explanation of something has a text, and returns it.
func (s *site) awaitWhy(text string, entity ...string) (why string) {
	s.t.Helper()
	s.eventually("why says "+text, func() bool {
		why = s.run(append([]string{"why"}, entity...)...)
		return strings.Contains(why, text)
	})
	return why
}

// follow runs the last command that an explanation gives.
func (s *site) follow(why string) {
	s.t.Helper()
	command, _, _ := strings.Cut(why[strings.LastIndex(why, "`reeve ")+len("`reeve "):], "`")
	args := strings.Fields(command)
	if r := s.answer("y", args...); r.code != 0 {
		s.t.Fatalf("reeve %s: %s", command, r.stderr)
	}
}

func TestWhyNamesTheBlockerAndTheCommandThatClearsIt(t *testing.T) {
	s := newSite(t, shipped)
	s.run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", "exit 1")
	s.deploy("a")
	s.deploy("b")
	s.run("wait", "b")
	why := s.awaitWhy("hook failed")
	contains(t, why, "model m: not settled\n  application a: not settled\n    unit a/0: hook failed: \"install\"\n      remedy: ")
	s.on("a", "install", "true")
	s.follow(why)
	s.run("wait")
	equal(t, "why", s.run("why"), "model m: at rest, and waiting for nothing\n")

	s.on("a", "stop", "exit 1")
	s.run("remove-application", "a", "--no-prompt")
	s.follow(s.awaitWhy(`hook failed: "stop"`, "a"))
	s.run("wait")

	s.deploy("c")
	s.run("integrate", "b:out", "c")
	s.run("wait")
	s.powerOff(s.machineDir("b/0"))
	s.run("remove-relation", "b", "c")
	s.follow(s.awaitWhy("not connected", "b", "c"))
	equal(t, "b's units once the relation is forced out", len(s.status().Applications["b"].Units), 1)
	s.run("remove-application", "c", "--no-prompt")
	s.run("remove-application", "b", "--no-prompt")
	why = s.awaitWhy("not connected", "b")
	contains(t, why, "application b: being removed\n  unit b/0: waiting for machine 1\n    machine 1: its agent is not connected\n")
	s.follow(why)
	s.run("wait")
	equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestAWedgedRemovalStopsNoStartAndForceEscalatesIt(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "stop", "gate never")
	s.deploy("a", "-n", "2")
	s.run("wait")
	wedged := s.instanceOf("m", "0")
	s.run("remove-unit", "a/0", "--no-prompt")
	s.awaitTrace("a/0", "at gate never")
	s.run("remove-machine", "0", "--no-prompt")

	s.deploy("b", "-n", "2")
	s.run("wait", "b")
	contains(t, s.run("why", "0"), "machine 0: being removed\n  unit a/0: running stop hook", "if it never ends, run `reeve remove-unit a/0 --force")
	s.run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
	s.run("wait")
	equal(t, "the wedged instance exists", s.exists(wedged), false)

	_, plain := s.start("destroy-model", "m", "--no-prompt")
	s.awaitTrace("a/1", "at gate never")
	s.run("destroy-model", "m", "--force", "--timeout", "100ms", "--no-prompt")
	equal(t, "the plain removal's exit code", plain().code, 0)
	equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestThePromptShowsThePlan(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.run("wait")
	for _, command := range []string{
		"remove-unit a/0", "remove-application a", "remove-machine 0 --force",
		"destroy-model m", "destroy-controller c --destroy-all-models", "kill-controller c",
	} {
		args := strings.Fields(command)
		plan := s.run(append(args, "--dry-run")...)
		contains(t, plan, "a/0", s.instanceOf("m", "0"))
		declined := s.answer("no", args...)
		equal(t, command+": the exit code", declined.code, 1)
		contains(t, declined.stderr, plan, "nothing was removed")
	}
	contains(t, strings.Join(strings.Fields(s.run("remove-machine", "0", "--force", "--dry-run")), " "),
		"unit a/0 0 remove its machine is removed", "machine 0 0 remove it was named")
	s.run("wait")
	equal(t, "stop hooks", s.count("a/0", "stop"), 0)
	equal(t, "the exit code once the name is typed", s.answer("m", "destroy-model", "m").code, 0)
}

func TestDestroyModelOutlastsAnInterruptAndACrash(t *testing.T) {
	s := newSite(t, shipped)
	s.run("model-config", "automatically-retry-hooks=false")
	s.on("a", "stop", "exit 1")
	s.on("a", "remove", "gate remove")
	s.deploy("a")
	s.run("wait")

	first := s.watch("destroy-model", "m", "--no-prompt")
	first.await(`WARNING unit a/0: hook failed: "stop"`)
	s.check(first.cmd.Process.Signal(os.Interrupt))
	first.await("still being destroyed")
	equal(t, "the exit code of the interrupted command", first.exitCode(), 1)

	// It asks nothing, since it changes nothing.
	second := s.watch("destroy-model", "m")
	second.await("already being destroyed")
	second.await("reeve resolved a/0")
	s.run("resolved", "--no-retry", "a/0")
	s.awaitTrace("a/0", "at gate remove")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.open("remove")
	second.await(`Model "m" is gone`)
	equal(t, "the exit code", second.exitCode(), 0)
	equal(t, "remove hooks", s.count("a/0", "remove"), 1)
	equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestTheUndertakerResumesUnasked(t *testing.T) {
	s := newSite(t, instrumented)
	s.addModel("n", "none")
	s.deploy("a")
	s.run("wait")
	kept := s.instanceOf("n", "0")
	s.sabotage("hold", "n/undertaker")
	order := s.watch("destroy-model", "n", "--no-prompt")
	order.await("Destroying model")
	s.check(order.cmd.Process.Kill())
	order.exitCode()
	equal(t, "stop hooks before the crash", s.count("a/0", "stop"), 0)

	s.restartDaemon(s.home, syscall.SIGKILL)
	s.eventually("the model has gone", func() bool { return strings.Contains(s.try("status", "-m", "n").stderr, "not found") })
	equal(t, "teardown hooks", []int{s.count("a/0", "stop"), s.count("a/0", "remove")}, []int{1, 1})
	s.runsOnWithoutAgent(kept)
	equal(t, "resources", s.resources("-m", "n"), map[string]string{kept: "kept"})
}

func TestManyModelsAreDestroyedAtOnce(t *testing.T) {
	const models = 140
	s := newSite(t, shipped)
	running := func() []string { return slices.Sorted(maps.Keys(s.report().Workers["models"].Workers)) }
	before := running()
	for i := range models {
		s.run("add-model", fmt.Sprint("m", i))
		if i%20 == 0 {
			s.deploy(fmt.Sprint("a", i))
			s.run("wait")
		}
	}
	var commands []func() result
	for i := range models {
		_, wait := s.start("destroy-model", fmt.Sprint("m", i), "--no-prompt")
		commands = append(commands, wait)
	}
	for _, wait := range commands {
		if r := wait(); r.code != 0 {
			t.Errorf("destroy-model: %s", r.stderr)
		}
	}

	s.eventually("only the other models are listed, and have workers", func() bool {
		var listed struct{ Models []struct{} }
		s.decode(&listed, "models")
		return len(listed.Models) == len(before) && slices.Equal(running(), before)
	})
	equal(t, "remove hooks", strings.Count(s.read(s.path("trace")), " remove\n"), models/20)
	equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
	equal(t, "entries in the ledger", len(s.ledger().Entries), 1)
	for name, w := range workers(s.report()) {
		equal(t, "the last error of "+name, w.LastError, "")
	}
}
