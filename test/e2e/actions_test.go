package e2e

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

const actorActions = `
do:
  description: Runs a script.
  required: [script]
  params:
    script: {type: string}
    level: {type: integer, default: 3}
aside:
  parallel: true
`

// deployActor deploys the probe charm, with actions that run their parameter "script".
func (s *site) deployActor(app string, args ...string) {
	s.T.Helper()
	dispatch := strings.Replace(strings.Replace(probeDispatch, "SITE", s.Dir, 1), "note $JUJU_HOOK_NAME",
		`if [ -n "${JUJU_ACTION_NAME-}" ]; then eval "$(action-get script)"; exit; fi`+"\nnote $JUJU_HOOK_NAME", 1)
	dir := s.writeCharm(map[string]string{"metadata.yaml": probeMetadata, "config.yaml": probeConfig, "actions.yaml": actorActions, "dispatch": dispatch})
	s.Run(append([]string{"deploy", dir, app}, args...)...)
}

type taskResult struct {
	ID, Status, Message string
	Log                 []string
	Results             map[string]any
}

// doing returns the arguments that run a script as an action.
func doing(unit, action, script string, flags ...string) []string {
	return append([]string{"run", "--format", "json", "--string-args", unit, action, "script=" + script}, flags...)
}

// taskIn reads the output of run or exec on one unit or machine.
func (s *site) taskIn(stdout string) taskResult {
	s.T.Helper()
	var tasks map[string]taskResult
	s.Check(json.Unmarshal([]byte(stdout), &tasks))
	for _, t := range tasks {
		return t
	}
	return taskResult{}
}

func (s *site) background(unit, action, script string) (id string) {
	s.T.Helper()
	return s.taskIn(s.Run(doing(unit, action, script, "--background")...)).ID
}

func (s *site) awaitTask(id string) (t taskResult) {
	s.T.Helper()
	s.Decode(&t, "show-task", id, "--watch")
	return t
}

// lives reports whether the process whose id is in a file of the site does.
func (s *site) lives(pidFile string) bool {
	return s.Read("/proc/"+strings.TrimSpace(s.Read(s.Path(pidFile)))+"/cmdline") != ""
}

func TestActionsAndCommands(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.deployActor("a")
	s.deployActor("b", "--to", "0")
	s.Run(doing("a/0", "do", "note acted")...)
	harness.Equal(t, "what comes before an action that is asked for at once", s.trace("a/0")[0], "install")
	s.Run("integrate", "a:out", "b:in")
	s.Run("wait")

	for _, scenario := range []func(*site){
		(*site).checkEndings, (*site).checkTaskEffects, (*site).checkTurns, (*site).checkTasksInOutages, (*site).checkUnrulyProcesses,
	} {
		scenario(s)
	}

	id := s.background("a/0", "aside", `echo $$ >$site/pid; gate never`)
	s.awaitTrace("a/0", "at gate never")
	s.Run("remove-application", "a", "--no-prompt")
	harness.Equal(t, "a task that outlasts its unit", s.awaitTask(id).Message, "unit a/0 was removed")
	s.Eventually("its process has ended", func() bool { return !s.lives("pid") })
	s.Run("exec", "--machine", "0", "--background", "sleep 600")
	s.Run("destroy-model", "m", "--no-prompt")
}

func TestWhatATaskWaitsFor(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("first")
	s.Run("wait")

	// The command reaches the agent while the hook lock keeps the charm from being unpacked.
	s.Run("exec", "--unit", "first/0", "--parallel=false", "--background", `touch `+s.Path("locked")+`; until [ -e `+s.Path("unlock")+` ]; do sleep 0.02; done`)
	s.Eventually("the hook lock is taken", func() bool { _, err := os.Stat(s.Path("locked")); return err == nil })
	s.on("a", "install", "gate install")
	s.deployActor("a", "--to", "0")
	s.Await("leader", "status", "a", "--format", "json")
	id := s.taskIn(s.Run("exec", "--format", "json", "--unit", "a/0", "--background", "true")).ID
	s.Run("exec", "--machine", "0", "true")
	s.Check(os.WriteFile(s.Path("unlock"), nil, 0o600))
	s.Await("completed", "show-task", id, "--format", "json")
	s.open("install")
	s.Run("wait")

	s.on("a", "start", "gate start; note started")
	s.on("a", "config-changed", "juju-reboot")
	s.Run("config", "a", "text=reboot")
	s.awaitTrace("a/0", "at gate start")
	id = s.background("a/0", "aside", "note acted")
	s.Run("exec", "--unit", "a/0", "true")
	s.open("start")
	s.awaitTask(id)
	trace := s.trace("a/0")
	harness.Equal(t, "after a reboot", trace[len(trace)-2:], []string{"started", "acted"})
}

// checkEndings has a row for each way in which jubilant tells that run or exec ended.
func (s *site) checkEndings() {
	t := s.T
	harness.Contains(t, s.Run("actions", "a"), "do      Runs a script.")
	harness.Contains(t, s.Run("show-action", "a", "do"), "default: 3", "required: true")
	s.Check(os.WriteFile(s.Path("params"), []byte(`{script: 'action-set a.b=$(action-get level) id=$JUJU_ACTION_UUID; echo "$JUJU_DISPATCH_PATH[$JUJU_HOOK_NAME]"'}`), 0o600))
	done := s.taskIn(s.Run("run", "--format", "json", "a/leader", "do", "--params", s.Path("params")))
	harness.Equal(t, "results", done.Results, map[string]any{"a": map[string]any{"b": "3"}, "id": done.ID, "return-code": 0, "stdout": "actions/do[]\n"})

	exec := func(args ...string) []string { return append([]string{"exec", "--format", "json"}, args...) }
	for _, tc := range []struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		{doing("a/0", "do", "action-fail no"), 0, `"status":"failed","message":"no"`, ""},
		{doing("a/0", "do", "action-log it timed out; exit 3"), 1, `"return-code":3`, "task failed"},
		{doing("a/0", "do", "sleep 0.05", "--wait", "0.001s"), 1, "", "timed out"},
		{doing("a/0", "nope", ""), 0, "", `action "nope" not defined on unit "a/0"`},
		{doing("a/42", "do", ""), 0, "", `unit "a/42" not found`},
		{doing("a/0", "do", "", "level=high"), 0, "", `level: high has type "string", want "integer"`},
		{exec("--unit", "a/leader", "--", "echo", "it's  so", "$JUJU_UNIT_NAME"), 0, `"stdout":"it's  so a/0\n"`, ""},
		{exec("--machine", "0", "--", "echo $PWD$JUJU_UNIT_NAME >&2; false"), 1, `"stderr":"/\n"`, "task failed"},
		{exec("--unit", "a/0", "--wait", "0.001s", "sleep 600"), 1, "", "timed out"},
		{exec("--unit", "a/42", "true"), 0, "", "not found"},
		{exec("-m", "controller", "--machine", "0", "true"), 1, "", "has no agent"},
	} {
		r := s.Try(tc.args...)
		if r.Code != tc.code || (r.Stdout == "") != (tc.stdout == "") {
			t.Errorf("%q: got %+v", tc.args, r)
		}
		harness.Contains(t, r.Stdout, tc.stdout)
		harness.Contains(t, r.Stderr, tc.stderr)
		for _, phrase := range []string{"timed out", "task failed", "(not found)"} {
			if phrase != tc.stderr && strings.Contains(r.Stderr, phrase) {
				t.Errorf("%q says %q", tc.args, r.Stderr)
			}
		}
	}
	s.Run("wait")
	harness.Equal(t, "binary output", s.Run("exec", "--all", `printf '\xff\0'`), "\xff\x00")
	harness.Equal(t, "the output of several", s.Run("exec", "--app", "a,b", "config-get text"), "a/0:\nplain\n\nb/0:\nplain\n\n")
	harness.Contains(t, s.Run("operations", "--status", "failed", "--actions", "juju-exec", "--format", "yaml"), "ended at its time limit of 1ms")
	harness.Contains(t, s.Run("show-operation", "1"), "summary: do run on a/0", "script: note acted")
	s.Refused("task 999 not found", "show-task", "999")
}

func (s *site) checkTaskEffects() {
	const set, get = "relation-set -r $(relation-ids out) ", "relation-get -r $(relation-ids out) k a/0"
	s.on("b", "in-relation-changed", `note "sees $(relation-get k a/0)"`)
	s.Run(doing("a/0", "do", set+"k=kept; action-fail")...)
	s.Try(doing("a/0", "do", set+"k=dropped; false")...)
	harness.Equal(s.T, "what the next task reads", s.Run("exec", "-u", "a/0", get), "kept\n")
	s.awaitTrace("b/0", "sees kept")

	// The task has the lock next, before the hook's commit.
	s.on("a", "config-changed", set+"k=hook; gate hook")
	s.Run("config", "a", "text=write")
	s.awaitTrace("a/0", "at gate hook")
	id := s.background("a/0", "do", get)
	harness.Equal(s.T, "a command beside a hook", s.Run("exec", "-u", "a/0", get), "kept\n")
	s.open("hook")
	harness.Equal(s.T, "what a task reads after a hook", s.awaitTask(id).Results["stdout"], any("hook\n"))

	s.on("a", "config-changed", "false")
	s.Run("config", "a", "text=fail")
	s.Refused("config-changed", "wait")
	harness.Equal(s.T, "an action on a unit in error", s.taskIn(s.Run(doing("a/0", "do", "true")...)).Status, "completed")
	s.on("a", "config-changed", "true")
	s.Run("resolved", "a/0")
}

func (s *site) checkTurns() {
	t := s.T
	running := s.Watch(doing("a/0", "do", `setsid sleep 600 & echo $! >$site/pid; action-set so=far; action-log "task $JUJU_ACTION_UUID is live"; sleep 600`)...)
	running.Await("is live")
	next, dropped := s.background("a/0", "do", "note next"), s.background("a/0", "do", "note dropped")
	n, _ := strconv.Atoi(next)
	id := strconv.Itoa(n - 2)
	s.Run("config", "b", "text=owed")
	s.Run(doing("a/0", "aside", "true")...)
	harness.Contains(t, s.Run("why"), "unit b/0: about to run", "after task "+id+" (do) on a/0")
	s.Refused("task "+id+" (do)", "wait", "a", "--timeout", "500ms")

	harness.Contains(t, s.Run("cancel-task", dropped, id), "status: cancelled")
	r := running.Wait()
	aborted := s.taskIn(r.Stdout)
	if r.Code != 1 || aborted.Status != "aborted" || aborted.Results["so"] != "far" {
		t.Errorf("the cancelled run ended with %+v", r)
	}
	s.Eventually("the task's child has ended", func() bool { return !s.lives("pid") })
	s.Run("wait")
	harness.Equal(t, "runs of the next task, and of the one that was cancelled", []int{s.count("a/0", "next"), s.count("a/0", "dropped")}, []int{1, 0})

	s.Run("exec", "--machine", "0", "--execution-group", "g", "--background", "sleep 0.2; echo first >"+s.Path("group"))
	harness.Equal(t, "the second of a group", s.Run("exec", "-u", "b/0", "--execution-group", "g", "cat "+s.Path("group")), "first\n")
}

func (s *site) checkTasksInOutages() {
	t, machine := s.T, s.machineDir("a/0")
	running := s.Watch(doing("a/0", "do", "gate outage; action-log back; action-set through=yes")...)
	s.awaitTrace("a/0", "at gate outage")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.open("outage")
	r := running.Wait()
	harness.Equal(t, "a task through a controller's crash", s.taskIn(r.Stdout).Results["through"], any("yes"))
	harness.Equal(t, "its log lines", strings.Count(r.Stderr, " back\n"), 1)

	// One has ended unheard of, and the other is running, when the agent crashes.
	ended, cut := s.background("a/0", "aside", "gate unheard; action-set done=yes"), s.background("a/0", "do", `echo $$ >$site/pid; gate crash`)
	s.awaitTrace("a/0", "at gate unheard")
	s.awaitTrace("a/0", "at gate crash")
	controller := s.pid(s.home, "daemon")
	s.signal(controller, syscall.SIGSTOP)
	s.open("unheard")
	s.Eventually("the end is in the journal", func() bool {
		return strings.Contains(s.Read(machine+"/agent/tasks/"+ended+"/journal"), "ended")
	})
	s.restartDaemon(machine, syscall.SIGKILL)
	s.signal(controller, syscall.SIGKILL)
	s.awaitController()
	harness.Equal(t, "the task that had ended", s.awaitTask(ended).Results["done"], any("yes"))
	harness.Contains(t, s.awaitTask(cut).Message, "the agent ended while it was running")
	s.Eventually("its process has ended", func() bool { return !s.lives("pid") })
	s.Run("wait")
	harness.Equal(t, "its runs", s.count("a/0", "at gate crash"), 1)
}

func (s *site) checkUnrulyProcesses() {
	t := s.T
	agent := s.pid(s.machineDir("a/0"), "daemon")
	const unruly = `sleep 600 & echo $! >$site/pid; yes >&2 & yes | head -c 100000000 >&2`
	s.on("a", "config-changed", unruly)
	s.on("b", "config-changed", "juju-log a neighbour speaks")
	s.Run("config", "a", "text=loud")
	s.Run("config", "b", "text=quiet")
	s.Run("wait")
	harness.Equal(t, "a hook's daemon lives", s.lives("pid"), true)
	s.Await("a neighbour speaks", "debug-log", "--replay", "--no-tail", "-i", "b/0")
	s.Await("bytes of output were left out of the log", "debug-log", "--no-tail", "-n", "200", "-i", "a/0")

	loud := s.taskIn(s.Run(doing("a/0", "do", unruly)...))
	stderr, _ := loud.Results["stderr"].(string)
	if len(stderr) > 1<<20+100 || !strings.Contains(stderr, "bytes of output were left out") || !s.lives("pid") {
		t.Errorf("the action is %s, with %d bytes of stderr; its daemon lives: %v", loud.Status, len(stderr), s.lives("pid"))
	}
	harness.Equal(t, "the agent's process", s.pid(s.machineDir("a/0"), "daemon"), agent)
}
