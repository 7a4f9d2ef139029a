package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
)

func (a *app) operationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "operations",
		Aliases: []string{"list-operations"},
		Short:   "List the latest runs of actions and commands",
		Example: "  reeve operations\n  reeve operations --apps db --status failed,running",
		Args:    between(0, 0),
	}
	ref, view, flags := modelFlag(cmd), a.taskViewFlags(cmd, formatPlain, formatJSON, formatYAML), cmd.Flags()
	var query params.OperationQuery
	flags.StringSliceVar(&query.Applications, "applications", nil, "only those on units of these `applications`")
	flags.StringSliceVar(&query.Units, "units", nil, "only those on these `units`")
	flags.StringSliceVar(&query.Machines, "machines", nil, "only the commands on these `machines`")
	flags.StringSliceVar(&query.Actions, "actions", nil, "only those of these `actions`; a command is juju-exec")
	statuses := flags.StringSlice("status", nil, "only those with these `statuses`")
	limit, offset := flags.Uint("limit", 50, "how many to list"), flags.Uint("offset", 0, "how many of the latest to pass over")
	flags.SetNormalizeFunc(flagAlias("apps", "applications"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, err := range []error{
			checkNames(names.IsApplication, anApplication, query.Applications...),
			checkNames(names.IsUnit, aUnit, query.Units...),
			checkNames(names.IsMachine, aMachine, query.Machines...),
		} {
			if err != nil {
				return err
			}
		}
		for _, status := range *statuses {
			query.Status = append(query.Status, task.Status(status))
		}
		query.Limit, query.Offset = int(*limit), int(*offset)
		reply, err := callModel(cmd.Context(), a, *ref, params.ListOperations, query)
		if err != nil {
			return err
		}
		if len(reply.Results) == 0 {
			a.infof("No matching operations.")
		} else if reply.Truncated {
			defer a.infof("There are older ones; see them with --offset %d.", query.Offset+len(reply.Results))
		}
		return view.listOperations(reply.Results)
	}
	return cmd
}

func (v *taskView) listOperations(newestFirst []params.Operation) error {
	const layout, mostIDs = "2006-01-02T15:04:05", 5
	documents, table := map[string]operationDocument{}, display.NewTable("ID", "Status", "Started", "Finished", "Task IDs", "Summary")
	for _, o := range slices.Backward(newestFirst) {
		var ids []string
		for _, t := range o.Actions[:min(len(o.Actions), mostIDs)] {
			ids = append(ids, strconv.Itoa(idOf(t)))
		}
		if len(o.Actions) > mostIDs {
			ids = append(ids, "…")
		}
		status := display.Cell{Text: string(o.Status), Color: display.Red}
		if o.Status == task.Completed {
			status.Color = display.Green
		} else if !o.Status.Finished() {
			status.Color = display.Yellow
		}
		id := strings.TrimPrefix(o.Tag, string(task.OperationKind)+"-")
		documents[id] = v.operationDocument(o)
		table.Row(id, status, v.stamp(o.Started, layout), v.stamp(o.Completed, layout), strings.Join(ids, ","), display.Truncate(o.Summary, 80))
	}
	return v.out.write(documents, func() string { return table.Render(v.out.color()) })
}

// entitiesOf returns the tags of some ids, as they were typed.
func entitiesOf(kind task.Kind, ids []string) (entities params.Entities, _ error) {
	for _, id := range ids {
		tag := string(kind) + "-" + id
		if _, err := kind.Parse(tag); err != nil {
			return entities, usagef("%.64q is not an id, which is a number; `reeve operations` lists them", id)
		}
		entities.Entities = append(entities.Entities, params.Entity{Tag: tag})
	}
	return entities, nil
}

// watchFlags gives cmd --wait and --watch. The function says whether to wait, and
// for how long; 0 is no limit.
func watchFlags(cmd *cobra.Command) func() (time.Duration, bool, error) {
	limit := cmd.Flags().Duration("wait", 0, "wait up to this long for it to finish")
	watch := cmd.Flags().Bool("watch", false, "wait for it to finish, however long that takes")
	return func() (time.Duration, bool, error) {
		waits := cmd.Flags().Changed("wait") && *limit >= 0
		if waits && *watch {
			return 0, false, usagef("use either --wait or --watch")
		}
		return *limit, waits || *watch, nil
	}
}

func (a *app) showOperationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-operation ID",
		Short:   "Show an operation, and the results of its tasks",
		Example: "  reeve show-operation 1\n  reeve show-operation 1 --watch --format json",
		Args:    between(1, 1),
	}
	ref, view, watching := modelFlag(cmd), a.taskViewFlags(cmd, formatYAML, formatJSON), watchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		limit, waits, err := watching()
		if err != nil {
			return err
		}
		entities, err := entitiesOf(task.OperationKind, args)
		if err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			o, err := readOperation(ctx, m, entities)
			if err == nil && waits && !o.Status.Finished() {
				if _, err = view.follow(ctx, m, o.Actions, time.Now(), limit); err == nil {
					o, err = readOperation(ctx, m, entities)
				}
			}
			if err != nil {
				return err
			}
			return view.out.write(view.operationDocument(o), nil)
		})
	}
	return cmd
}

func readOperation(ctx context.Context, m *model, one params.Entities) (params.Operation, error) {
	reply, err := rpc.Call(ctx, m.api, params.GetOperations, one)
	switch _, err := sole(reply.Results, err); {
	case err != nil:
		return params.Operation{}, err
	case reply.Results[0].Error != nil:
		return params.Operation{}, reply.Results[0].Error
	}
	return reply.Results[0], nil
}

func (a *app) showTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-task ID",
		Short:   "Show a task's results",
		Example: "  reeve show-task 2\n  reeve show-task 2 --watch\n  reeve show-task 2 --format yaml",
		Args:    between(1, 1),
	}
	ref, view, watching := modelFlag(cmd), a.taskViewFlags(cmd, formatPlain, formatJSON, formatYAML), watchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		limit, waits, err := watching()
		if err != nil {
			return err
		}
		entities, err := entitiesOf(task.ActionKind, args)
		if err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			tasks, err := answeredTasks(rpc.Call(ctx, m.api, params.GetTasks, entities))
			if err == nil && len(tasks) != 1 {
				err = errors.Errorf("the controller gave %s for one task", count(len(tasks), "answer"))
			}
			if err != nil {
				return err
			}
			if waits && !tasks[0].Status.Finished() {
				if tasks, err = view.follow(ctx, m, tasks, time.Now(), limit); err != nil {
					return err
				}
			} else if view.out.format == formatPlain {
				for _, line := range tasks[0].Log {
					view.showLine("", line)
				}
			}
			return view.showTask(tasks[0])
		})
	}
	return cmd
}

func (v *taskView) showTask(t params.ActionResult) error {
	if v.out.format != formatPlain {
		return v.out.write(v.document(t), nil)
	}
	if code, exited := t.Output["return-code"]; exited {
		v.infof("Task %d (%s) on %s exited with code %v.", idOf(t), t.Action.Name, placeOf(t), code)
	}
	return v.printPlain([]params.ActionResult{t})
}

// answeredTasks parts the tasks in a reply from its errors.
func answeredTasks(reply params.Results[params.ActionResult], err error) (tasks []params.ActionResult, _ error) {
	var failed failures
	for _, t := range reply.Results {
		if failed.add(t.Error) && t.Action != nil {
			tasks = append(tasks, t)
		}
	}
	return tasks, failed.and(err)
}

func (a *app) cancelTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel-task ID...",
		Short: "Keep tasks from starting, or end them",
		Long: `Keep tasks from starting, or end them. The processes of a running task get SIGTERM, and
3 s later SIGKILL. A task that has finished is left as it is.`,
		Example: "  reeve cancel-task 2",
		Args:    between(1, unlimited),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entities, err := entitiesOf(task.ActionKind, args)
		if err != nil {
			return err
		}
		tasks, err := answeredTasks(callModel(cmd.Context(), a, *ref, params.CancelTasks, entities))
		if len(tasks) == 0 {
			return err
		}
		var items []map[string]string
		for _, t := range tasks {
			item := map[string]string{"id": strconv.Itoa(idOf(t)), "action": t.Action.Name, "unit": receiverOf(t), "status": string(t.Status), "completed at": "n/a"}
			if !names.IsUnit(item["unit"]) {
				item["unit"] = t.Action.Receiver
			}
			if t.Status.Finished() {
				item["completed at"] = t.Completed.UTC().Format(time.DateTime)
			}
			items = append(items, item)
		}
		if errWrite := out.write(map[string]any{"actions": items}, nil); errWrite != nil {
			return errWrite
		}
		return err
	}
	return cmd
}
