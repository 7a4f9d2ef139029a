package uniter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uniter/disks"
	"github.com/reeve-project/reeve/worker/uniter/hookenv"
)

const (
	errOverTime = errors.ConstError("it was ended at its time limit")
	// maxTaskEnd is what the results and the output may take in a request.
	maxTaskEnd = 2 * (task.MaxResults + 2*task.MaxOutput)
)

// execute runs a task that has been allowed to start, with hook tools if it has a unit.
func (t *tasker) execute(ctx context.Context, args json.RawMessage, contextID string, progress hook.Progress, r replica.Replica) (task.End, hook.Effects) {
	u := t.newUniter(t.Unit)
	if t.Unit == "" {
		env := slices.DeleteFunc(u.environment(hook.Hook{}, r, contextID, ""), isOfUnit)
		return t.spawn(ctx, args, contextID, "/", env), hook.Effects{}
	}
	// A command may be meant to mend that.
	if t.Name != task.Exec {
		if err := disks.Of(u.dir).Check(progress.Storage); err != nil {
			return task.End{Failure: "it was not run: " + err.Error()}, hook.Effects{}
		}
	}
	own := &hookenv.Task{ID: t.ID, Params: args}
	tools := hookenv.New(hookenv.Config{
		Unit: t.Unit, Task: own, Progress: progress, Replica: r,
		Controller: t.Link, Promise: &u.promise, Logger: t.Log.UnitLogger(t.Unit), Dir: u.dir, ModelUUID: t.ModelUUID,
	})
	server, socket, err := toolserver.Serve(contextID, tools.Handle)
	if err != nil {
		return task.End{Failure: err.Error()}, hook.Effects{}
	}
	end := t.spawn(ctx, args, contextID, u.charmDir(), append(u.environment(hook.Hook{}, r, contextID, socket), t.variables()...))
	err = worker.Stop(server)
	results, failure := own.Results()
	if end.Results = results; end.Code != nil {
		end.Failure = cmp.Or(failure, end.Failure)
	}
	u.logger.Infof("ran task %d (%s)", t.ID, t.Name)
	if end.Code == nil || *end.Code != 0 {
		return end, hook.Effects{}
	}
	effects, errSize := sendable(tools.Effects(), "task", maxTaskEnd)
	if err := cmp.Or(err, errSize); err != nil {
		return end.Refused(err), hook.Effects{}
	}
	return end, effects
}

// isOfUnit reports whether a variable means nothing without one.
func isOfUnit(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{
		"CHARM_DIR", "JUJU_CHARM_DIR", "JUJU_UNIT_NAME", "JUJU_PRINCIPAL_UNIT", "JUJU_HOOK_NAME", "JUJU_DISPATCH_PATH",
		hooktool.SocketEnv, "JUJU_AGENT_SOCKET_NETWORK",
	}, name)
}

// variables returns those in which a task on a unit differs from a hook.
func (t *tasker) variables() []string {
	if t.Name == task.Exec {
		// With no JUJU_ACTION_NAME, a command can run the charm's dispatch as a hook.
		return []string{"JUJU_HOOK_NAME=", "JUJU_DISPATCH_PATH="}
	}
	return []string{
		"JUJU_HOOK_NAME=", "JUJU_DISPATCH_PATH=actions/" + t.Name,
		"JUJU_ACTION_NAME=" + t.Name, "JUJU_ACTION_UUID=" + strconv.Itoa(t.ID), "JUJU_ACTION_TAG=" + task.ActionKind.Tag(t.ID),
	}
}

// spawn runs the task's process.
func (t *tasker) spawn(ctx context.Context, args json.RawMessage, contextID, dir string, env []string) task.End {
	stdout, stderr := newCapture(), newCapture()
	p := process{dir: dir, env: env, stdout: stdout, stderr: stderr}
	if t.Name == task.Exec {
		// In a file, since any user can read a process's arguments.
		var command task.Command
		script := t.journal.path("command")
		if err := cmp.Or(json.Unmarshal(args, &command), os.WriteFile(script, []byte(command.Command+"\n"), 0o600)); err != nil {
			return task.End{Failure: "cannot prepare the command: " + err.Error()}
		}
		if p.args = []string{"/bin/bash", script}; command.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, command.Timeout, fmt.Errorf("%w of %v", errOverTime, command.Timeout))
			defer cancel()
		}
	} else if path, ok := findEntry(dir, "actions/"+t.Name); ok {
		p.args = []string{path}
	} else {
		return task.End{Failure: fmt.Sprintf("the charm has neither a file actions/%s nor a dispatch to run it", t.Name)}
	}

	state, err := p.run(ctx)
	end := task.End{Output: task.Output{Stdout: stdout.kept(), Stderr: stderr.kept()}}
	switch cause := context.Cause(ctx); {
	case err == nil:
		end.Code = new(0)
	case cause != nil:
		if state != nil {
			killGroup(state)
		}
		killStrays(contextID)
		if end.Failure = cause.Error(); !errors.Is(cause, errOverTime) {
			// The controller knows better if it was cancelled.
			end.Failure = t.cutOff().End.Failure
		}
	case state == nil:
		end.Failure = "cannot start it; check its #! line and its execute bit: " + err.Error()
	default:
		end.Code, end.Failure = new(state.ExitCode()), err.Error()
		if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
			*end.Code = 128 + int(status.Signal()) // As a shell has it.
		}
	}
	return end
}
