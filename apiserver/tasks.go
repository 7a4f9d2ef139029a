package apiserver

import (
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
)

func (c *call) enqueueOperation(args params.Actions) (params.EnqueuedActions, error) {
	asked := make([]state.NewTask, len(args.Actions))
	for i, a := range args.Actions {
		asked[i] = state.NewTask{Name: a.Name, Params: a.Parameters, Parallel: a.Parallel, Group: a.ExecutionGroup}
		asked[i].Receiver, asked[i].Err = parseReceiver(a.Receiver)
	}
	return change(c, func(tx state.ModelTx) (params.EnqueuedActions, error) { return enqueue(tx, asked) })
}

func parseReceiver(tag string) (string, error) {
	switch {
	case strings.HasSuffix(tag, "/leader"):
		return tag, nil
	case strings.HasPrefix(tag, names.Machine.Tag("")):
		return names.Machine.Parse(tag)
	}
	return names.Unit.Parse(tag)
}

func (c *call) exec(args params.ExecArgs) (params.EnqueuedActions, error) {
	return c.execOn(args, state.ExecTargets{Machines: args.Machines, Applications: args.Applications, Units: args.Units})
}

func (c *call) execEverywhere(args params.ExecArgs) (params.EnqueuedActions, error) {
	return c.execOn(args, state.ExecTargets{AllMachines: true})
}

func (c *call) execOn(args params.ExecArgs, targets state.ExecTargets) (params.EnqueuedActions, error) {
	if args.WorkloadContext {
		return params.EnqueuedActions{}, fault.New(errors.NotSupported, "workload-context is not supported; it is for Kubernetes")
	}
	like := state.NewTask{
		Name: task.Exec, Parallel: args.Parallel, Group: args.ExecutionGroup,
		Params: map[string]any{"command": args.Commands, "timeout": args.Timeout},
	}
	return change(c, func(tx state.ModelTx) (params.EnqueuedActions, error) {
		asked, err := tx.ExecTasks(like, targets)
		if err != nil {
			return params.EnqueuedActions{}, err
		}
		return enqueue(tx, asked)
	})
}

func enqueue(tx state.ModelTx, asked []state.NewTask) (params.EnqueuedActions, error) {
	id, added, err := tx.Enqueue(asked)
	reply := params.EnqueuedActions{Operation: task.OperationKind.Tag(id)}
	for _, a := range added {
		result := params.ActionResult{Error: params.NewError(a.Err)}
		if a.Err == nil {
			// The answer is stored with the change's key, and so outlives the task.
			a.Task.Params = nil
			result = wireTask(a.Task)
		}
		reply.Actions = append(reply.Actions, result)
	}
	return reply, err
}

func (c *call) cancelTasks(args params.Entities) (params.Results[params.ActionResult], error) {
	_, err := changeOnly(c, func(tx state.ModelTx) error {
		for _, entity := range args.Entities {
			// What is wrong with a tag is in the answer.
			if id, err := task.ActionKind.Parse(entity.Tag); err == nil {
				tx.CancelTask(id)
			}
		}
		return nil
	})
	if err != nil {
		return params.Results[params.ActionResult]{}, err
	}
	return c.getTasks(args)
}

func (c *call) startTask(args params.StartTaskArgs) (start params.TaskStart, _ error) {
	err := c.model.Change(c.ctx, func(tx state.ModelTx) (err error) {
		start.Params, start.Allowed, err = tx.StartTask(c.id.machine, args.ID, args.Attempt)
		return err
	})
	return start, err
}

func (c *call) logTask(args params.LogTaskArgs) (params.None, error) {
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error {
		return tx.LogTask(c.id.machine, args.ID, args.Number, args.Message)
	})
}

func (c *call) finishTask(args params.FinishTaskArgs) (params.None, error) {
	err := c.verifySecrets(args.Effects.Secrets)
	if errors.Is(err, state.ErrRefused) {
		args.End, args.Effects, err = args.End.Refused(err), hook.Effects{}, nil
	}
	if err != nil {
		return params.None{}, err
	}
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error {
		return tx.FinishTask(c.id.machine, args.ID, args.End, args.Effects)
	})
}
