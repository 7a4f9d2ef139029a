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

	"github.com/reeve-project/reeve/test/harness"
)

// follow runs the last command that an explanation gives.
func (s *site) follow(why string) {
	s.T.Helper()
	command, _, _ := strings.Cut(why[strings.LastIndex(why, "`reeve ")+len("`reeve "):], "`")
	args := strings.Fields(command)
	if r := s.Answer("y", args...); r.Code != 0 {
		s.T.Fatalf("reeve %s: %s", command, r.Stderr)
	}
}

func TestWhyNamesTheBlockerAndTheCommandThatClearsIt(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", "exit 1")
	s.deploy("a")
	s.deploy("b")
	s.Run("wait", "b")
	why := s.Await("hook failed", "why")
	harness.Contains(t, why, "model m: not settled\n  application a: not settled\n    unit a/0: hook failed: \"install\"\n      remedy: ")
	s.on("a", "install", "true")
	s.follow(why)
	s.Run("wait")
	harness.Equal(t, "why", s.Run("why"), "model m: at rest, and waiting for nothing\n")

	s.on("a", "stop", "exit 1")
	s.Run("remove-application", "a", "--no-prompt")
	s.follow(s.Await(`hook failed: "stop"`, "why", "a"))
	s.Run("wait")

	s.deploy("c")
	s.Run("integrate", "b:out", "c")
	s.Run("wait")
	s.powerOff(s.machineDir("b/0"))
	s.Run("remove-relation", "b", "c")
	s.follow(s.Await("not connected", "why", "b", "c"))
	harness.Equal(t, "b's units once the relation is forced out", len(s.Status().Applications["b"].Units), 1)
	s.Run("remove-application", "c", "--no-prompt")
	s.Run("remove-application", "b", "--no-prompt")
	why = s.Await("not connected", "why", "b")
	harness.Contains(t, why, "application b: being removed\n  unit b/0: waiting for machine 1\n    machine 1: its agent is not connected\n")
	s.follow(why)
	s.Run("wait")
	harness.Equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestAWedgedRemovalStopsNoStartAndForceEscalatesIt(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "stop", "gate never")
	s.deploy("a", "-n", "2")
	s.Run("wait")
	wedged := s.instanceOf("m", "0")
	s.Run("remove-unit", "a/0", "--no-prompt")
	s.awaitTrace("a/0", "at gate never")
	s.Run("remove-machine", "0", "--no-prompt")

	s.deploy("b", "-n", "2")
	s.Run("wait", "b")
	harness.Contains(t, s.Run("why", "0"), "machine 0: being removed\n  unit a/0: running stop hook", "if it never ends, run `reeve remove-unit a/0 --force")
	s.Run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "the wedged instance exists", s.exists(wedged), false)

	_, plain := s.Start("destroy-model", "m", "--no-prompt")
	s.awaitTrace("a/1", "at gate never")
	s.Run("destroy-model", "m", "--force", "--timeout", "100ms", "--no-prompt")
	harness.Equal(t, "the plain removal's exit code", plain().Code, 0)
	harness.Equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestThePromptShowsThePlan(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.Run("wait")
	for _, command := range []string{
		"remove-unit a/0", "remove-application a", "remove-machine 0 --force",
		"destroy-model m", "destroy-controller c --destroy-all-models", "kill-controller c",
	} {
		args := strings.Fields(command)
		plan := s.Run(append(args, "--dry-run")...)
		harness.Contains(t, plan, "a/0", s.instanceOf("m", "0"))
		declined := s.Answer("no", args...)
		harness.Equal(t, command+": the exit code", declined.Code, 1)
		harness.Contains(t, declined.Stderr, plan, "nothing was removed")
	}
	harness.Contains(t, strings.Join(strings.Fields(s.Run("remove-machine", "0", "--force", "--dry-run")), " "),
		"unit a/0 0 remove its machine is removed", "machine 0 0 remove it was named")
	s.Run("wait")
	harness.Equal(t, "stop hooks", s.count("a/0", "stop"), 0)
	harness.Equal(t, "the exit code once the name is typed", s.Answer("m", "destroy-model", "m").Code, 0)
}

func TestDestroyModelOutlastsAnInterruptAndACrash(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.on("a", "stop", "exit 1")
	s.on("a", "remove", "gate remove")
	s.deploy("a")
	s.Run("wait")

	first := s.Watch("destroy-model", "m", "--no-prompt")
	first.Await(`WARNING unit a/0: hook failed: "stop"`)
	s.Check(first.Signal(os.Interrupt))
	first.Await("still being destroyed")
	harness.Equal(t, "the exit code of the interrupted command", first.Wait().Code, 1)

	// It asks nothing, since it changes nothing.
	second := s.Watch("destroy-model", "m")
	second.Await("already being destroyed")
	second.Await("reeve resolved a/0")
	s.Run("resolved", "--no-retry", "a/0")
	s.awaitTrace("a/0", "at gate remove")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.open("remove")
	second.Await(`Model "m" is gone`)
	harness.Equal(t, "the exit code", second.Wait().Code, 0)
	harness.Equal(t, "remove hooks", s.count("a/0", "remove"), 1)
	harness.Equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
}

func TestTheUndertakerResumesUnasked(t *testing.T) {
	s := newSite(t, instrumented)
	s.addModel("n", "none")
	s.deploy("a")
	s.Run("wait")
	kept := s.instanceOf("n", "0")
	s.sabotage("hold", "n/undertaker")
	order := s.Watch("destroy-model", "n", "--no-prompt")
	order.Await("Destroying model")
	s.Check(order.Kill())
	order.Wait()
	harness.Equal(t, "stop hooks before the crash", s.count("a/0", "stop"), 0)

	s.restartDaemon(s.home, syscall.SIGKILL)
	s.Eventually("the model has gone", func() bool { return strings.Contains(s.Try("status", "-m", "n").Stderr, "not found") })
	harness.Equal(t, "teardown hooks", []int{s.count("a/0", "stop"), s.count("a/0", "remove")}, []int{1, 1})
	s.runsOnWithoutAgent(kept)
	harness.Equal(t, "resources", s.Resources("-m", "n"), map[string]string{kept: "kept"})
}

func TestManyModelsAreDestroyedAtOnce(t *testing.T) {
	const models = 140
	s := newSite(t, shipped)
	running := func() []string { return slices.Sorted(maps.Keys(s.Report().Workers["models"].Workers)) }
	before := running()
	for i := range models {
		s.Run("add-model", fmt.Sprint("m", i))
		if i%20 == 0 {
			s.deploy(fmt.Sprint("a", i))
			s.Run("wait")
		}
	}
	var commands []func() harness.Result
	for i := range models {
		_, wait := s.Start("destroy-model", fmt.Sprint("m", i), "--no-prompt")
		commands = append(commands, wait)
	}
	for _, wait := range commands {
		if r := wait(); r.Code != 0 {
			t.Errorf("destroy-model: %s", r.Stderr)
		}
	}

	s.Eventually("only the other models are listed, and have workers", func() bool {
		var listed struct{ Models []struct{} }
		s.Decode(&listed, "models")
		return len(listed.Models) == len(before) && slices.Equal(running(), before)
	})
	harness.Equal(t, "remove hooks", strings.Count(s.Read(s.Path("trace")), " remove\n"), models/20)
	harness.Equal(t, "instances", s.instances(), []string{filepath.Base(s.home)})
	harness.Equal(t, "entries in the ledger", len(s.ledger().Entries), 1)
	for name, w := range workers(s.Report()) {
		harness.Equal(t, "the last error of "+name, w.LastError, "")
	}
}
