package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
)

// launch is what run and exec share: they add an operation, and see it through.
type launch struct {
	*taskView
	ref        *string
	wait       time.Duration
	background bool
	// commands is set for exec, which prints little but their output.
	commands bool
}

func (a *app) launchFlags(cmd *cobra.Command, wait time.Duration) *launch {
	l := &launch{taskView: a.taskViewFlags(cmd, formatPlain, formatJSON, formatYAML), ref: modelFlag(cmd)}
	cmd.Flags().DurationVar(&l.wait, "wait", wait, "how long to wait for the results; 0 for no limit")
	cmd.Flags().BoolVar(&l.background, "background", false, "only start it, and print its id")
	return l
}

func (l *launch) run(cmd *cobra.Command, enqueue func(context.Context, *model) (params.EnqueuedActions, error)) error {
	if l.background && cmd.Flags().Changed("wait") {
		return usagef("use either --wait or --background")
	}
	return l.inModel(cmd.Context(), *l.ref, func(ctx context.Context, m *model) error {
		// Counted from here, the wait is over before the command's own time is.
		began := time.Now()
		reply, err := enqueue(ctx, m)
		if err != nil {
			return err
		}
		var tasks []params.ActionResult
		for _, t := range reply.Actions {
			if t.Error != nil {
				l.warnf("not run: %s", l.unmistakable(t.Error.Message))
			} else if t.Action != nil {
				tasks = append(tasks, t)
			}
		}
		operation := strings.TrimPrefix(reply.Operation, string(task.OperationKind)+"-")
		switch {
		case len(tasks) == 0:
			// Juju exits with 0, and its clients know this case by that.
			l.infof("Operation %s failed to schedule any tasks.", operation)
			return nil
		case l.background:
			return l.scheduled(operation, tasks)
		case !l.commands:
			l.infof("Running operation %s with %s", operation, count(len(tasks), "task"))
			for _, t := range tasks {
				l.infof("  - task %d on %s", idOf(t), t.Action.Receiver)
			}
		}
		if tasks, err = l.follow(ctx, m, tasks, began, l.wait); err != nil {
			return err
		}
		return l.conclude(tasks)
	})
}

func (l *launch) scheduled(operation string, tasks []params.ActionResult) error {
	if len(tasks) == 1 {
		l.infof("Scheduled operation %s with task %d", operation, idOf(tasks[0]))
		l.infof("See how it goes with `reeve show-task %d --watch`.", idOf(tasks[0]))
	} else {
		l.infof("Scheduled operation %s with %d tasks", operation, len(tasks))
		l.infof("See how it goes with `reeve show-operation %s --watch`.", operation)
	}
	ids := byReceiver(tasks, func(t params.ActionResult) map[string]string { return map[string]string{"id": strconv.Itoa(idOf(t))} })
	return l.out.write(ids, func() string {
		if len(tasks) == 1 {
			return ""
		}
		return yamlText(ids)
	})
}

// conclude prints the results. Juju's clients look for the words "task failed".
func (l *launch) conclude(tasks []params.ActionResult) error {
	var failed failures
	for _, t := range tasks {
		if code, exited := t.Output["return-code"]; !exited {
			failed = append(failed, errors.Errorf("task failed: %d on %s: %s", idOf(t), placeOf(t), l.unmistakable(t.Message)))
		} else if fmt.Sprint(code) != "0" {
			failed = append(failed, errors.Errorf("task failed: %d on %s exited with code %v; see `reeve show-task %[1]d`", idOf(t), placeOf(t), code))
		}
	}
	if l.out.format == formatPlain {
		return failed.and(l.printPlain(tasks))
	}
	return failed.and(l.out.write(byReceiver(tasks, l.document), nil))
}

// byReceiver keys tasks by their unit or machine. A unit that was also named as
// the leader has two, and its second is told apart by its id.
func byReceiver[V any](tasks []params.ActionResult, value func(params.ActionResult) V) map[string]V {
	keyed := map[string]V{}
	for _, t := range tasks {
		key := receiverOf(t)
		if _, taken := keyed[key]; taken {
			key = fmt.Sprintf("%s (task %d)", key, idOf(t))
		}
		keyed[key] = value(t)
	}
	return keyed
}

// follow shows the tasks' logs as they grow, and returns the tasks once they have
// all finished. A limit of 0 or less is none.
func (v *taskView) follow(ctx context.Context, m *model, tasks []params.ActionResult, began time.Time, limit time.Duration) ([]params.ActionResult, error) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, began.Add(limit))
		defer cancel()
	}
	byID, logged := map[int]params.ActionResult{}, map[int]int{}
	for _, t := range tasks {
		if byID[idOf(t)] = t; !t.Status.Finished() {
			logged[idOf(t)] = 0
		}
	}
	for len(logged) > 0 {
		// The client itself spaces out its tries during an outage.
		reply, err := rpc.Call(ctx, m.api, params.AwaitTasks, params.AwaitTasksArgs{Logged: logged})
		switch {
		case limit > 0 && time.Since(began) >= limit:
			return nil, errors.Errorf("timed out after %v, waiting for %s", limit, unfinished(byID, logged))
		case ctx.Err() != nil:
			return nil, errors.Errorf("interrupted while waiting for %s", unfinished(byID, logged))
		case api.IsOutage(err):
			v.warnf("still waiting for the controller: %s", v.unmistakable(err.Error()))
		case err != nil:
			return nil, err
		}
		for _, news := range reply.Results {
			var who string
			if len(tasks) > 1 {
				who = receiverOf(byID[news.ID]) + ": "
			}
			for _, line := range news.Log {
				v.showLine(who, line)
			}
			if logged[news.ID] = news.Logged; news.Result != nil {
				byID[news.ID] = *news.Result
				delete(logged, news.ID)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b params.ActionResult) int { return idOf(a) - idOf(b) }), nil
}

func unfinished(byID map[int]params.ActionResult, logged map[int]int) string {
	id := slices.Min(slices.Collect(maps.Keys(logged)))
	var more string
	if len(logged) > 1 {
		more = fmt.Sprintf(" and %d more", len(logged)-1)
	}
	return fmt.Sprintf("task %d on %s%s; see `reeve show-task %[1]d`, or end it with `reeve cancel-task %[1]d`", id, placeOf(byID[id]), more)
}

func (v *taskView) showLine(who string, line task.Line) {
	if !v.quiet {
		fmt.Fprintf(v.stderr, "%s %s%s\n", v.local(line.Time).Format(time.TimeOnly), who, display.Text(v.unmistakable(strings.TrimRight(line.Message, "\n"))))
	}
}

// unmistakable is for others' words on stderr. The programs that ask for JSON
// search there for three phrases to learn how the command ended, so those get
// a no-break space.
func (v *taskView) unmistakable(text string) string {
	if v.out.format != formatJSON {
		return text
	}
	return strings.NewReplacer("timed out", "timed\u00a0out", "task failed", "task\u00a0failed", "(not found)", "(not\u00a0found)").Replace(text)
}

func idOf(t params.ActionResult) int {
	if t.Action == nil {
		return 0
	}
	id, _ := task.ActionKind.Parse(t.Action.Tag) // The controller made it.
	return id
}

// placeOf reads as "db/0" or "machine 3".
func placeOf(t params.ActionResult) string {
	if receiver := receiverOf(t); names.IsMachine(receiver) {
		return "machine " + receiver
	}
	return receiverOf(t)
}

// receiverOf returns the name of a task's unit, or the number of its machine.
func receiverOf(t params.ActionResult) string {
	if t.Action == nil {
		return ""
	}
	if unit, err := names.Unit.Parse(t.Action.Receiver); err == nil {
		return unit
	}
	machine, _ := names.Machine.Parse(t.Action.Receiver)
	return machine
}
