package apiserver

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
)

const (
	// maxTaskBytes is roughly how much of tasks one answer holds.
	maxTaskBytes = 32 << 20
	// An answer lists so many operations unasked, and at most.
	defaultOperations, maxOperations = 50, 1000
)

// taskReader reads the tasks of one answer.
type taskReader struct {
	*call
	snapshot state.Model
	size     int
}

func (c *call) readTasks() *taskReader { return &taskReader{call: c, snapshot: c.model.Snapshot()} }

func (r *taskReader) read(id int) (state.Task, error) {
	if r.size >= maxTaskBytes {
		return state.Task{}, fault.New(errors.QuotaLimitExceeded, "the results do not fit in one answer; see them with `reeve show-task %d`", id)
	}
	t, err := r.model.Archive.Task(r.ctx, r.snapshot, id)
	r.size += len(t.Params) + len(t.Output.Stdout) + len(t.Output.Stderr) + sizeOfResults(t.Output.Results)
	for _, line := range t.Log {
		r.size += len(line.Message)
	}
	return t, err
}

func sizeOfResults(results map[string]any) (size int) {
	for key, value := range results {
		text, _ := value.(string)
		inner, _ := value.(map[string]any)
		size += len(key) + len(text) + sizeOfResults(inner)
	}
	return size
}

func wireTask(t state.Task) params.ActionResult {
	result := params.ActionResult{
		Action: &params.Action{
			Tag: task.ActionKind.Tag(t.ID), Receiver: names.Machine.Tag(t.Machine), Name: t.Name, Parallel: &t.Parallel, ExecutionGroup: &t.Group,
		},
		Timing: params.Timing{Enqueued: t.Enqueued, Started: t.Started, Completed: t.Completed},
		Status: t.Status, Message: t.Message, Log: t.Log, Output: map[string]any{},
	}
	if t.Unit != "" {
		result.Action.Receiver = names.Unit.Tag(t.Unit)
	}
	_ = rpc.Decode(t.Params, &result.Action.Parameters) // They were stored as an object.
	maps.Copy(result.Output, t.Output.Results)
	delete(result.Output, "return-code") // Clients take it for the real one.
	if t.Output.Code != nil {
		result.Output["return-code"] = *t.Output.Code
	}
	for name, data := range map[string][]byte{"stdout": t.Output.Stdout, "stderr": t.Output.Stderr} {
		if !utf8.Valid(data) {
			result.Output[name], result.Output[name+"-encoding"] = base64.StdEncoding.EncodeToString(data), "base64"
		} else if len(data) > 0 {
			result.Output[name] = string(data)
		}
	}
	return result
}

func (c *call) getTasks(args params.Entities) (reply params.Results[params.ActionResult], _ error) {
	reader := c.readTasks()
	for _, entity := range args.Entities {
		var t state.Task
		id, err := task.ActionKind.Parse(entity.Tag)
		if err == nil {
			t, err = reader.read(id)
		}
		switch {
		case errors.Is(err, fault.TryAgain):
			return reply, err
		case err != nil:
			reply.Results = append(reply.Results, params.ActionResult{Error: params.NewError(err)})
		default:
			reply.Results = append(reply.Results, wireTask(t))
		}
	}
	return reply, nil
}

func (c *call) awaitTasks(args params.AwaitTasksArgs) (reply params.Results[params.TaskNews], _ error) {
	ids := slices.Sorted(maps.Keys(args.Logged))
	var topics []state.Topic
	for _, id := range ids {
		topics = append(topics, state.TaskTopics(id)...)
	}
	changes := c.model.Watch(topics...)
	defer changes.Close()
	for len(reply.Results) == 0 && len(ids) > 0 {
		if err := changes.Next(c.ctx); err != nil {
			return reply, err
		}
		reader := c.readTasks()
		for _, id := range ids {
			if !reader.snapshot.TaskHasNews(id, args.Logged[id]) {
				continue
			}
			t, err := reader.read(id)
			if errors.Is(err, errors.QuotaLimitExceeded) {
				break // The next call gets the rest.
			} else if err != nil {
				return reply, err
			}
			unseen := min(len(t.Log), max(0, t.Logged-args.Logged[id]))
			news := params.TaskNews{ID: id, Log: t.Log[len(t.Log)-unseen:], Logged: t.Logged}
			if t.Status.Finished() {
				news.Result = new(wireTask(t))
			}
			reply.Results = append(reply.Results, news)
		}
	}
	return reply, nil
}

func (r *taskReader) wireOperation(o state.Operation) (params.Operation, error) {
	result := params.Operation{Tag: task.OperationKind.Tag(o.ID), Summary: o.Summary, Fail: o.Fail, Status: o.Status()}
	result.Enqueued = o.Enqueued
	result.Started, result.Completed = o.Times()
	for _, brief := range o.Tasks {
		t, err := r.read(brief.ID)
		if errors.Is(err, fault.TryAgain) {
			return result, err
		} else if err != nil {
			t = brief
			t.Params, t.Output, t.Message = nil, task.Output{}, err.Error()
		}
		result.Actions = append(result.Actions, wireTask(t))
	}
	return result, nil
}

func (c *call) getOperations(args params.Entities) (reply params.Operations, _ error) {
	reader := c.readTasks()
	for _, entity := range args.Entities {
		var o state.Operation
		var result params.Operation
		id, err := task.OperationKind.Parse(entity.Tag)
		if err == nil {
			o, err = c.model.Archive.Operation(c.ctx, reader.snapshot, id)
		}
		if err == nil {
			result, err = reader.wireOperation(o)
		}
		if errors.Is(err, fault.TryAgain) {
			return reply, err
		}
		result.Error = params.NewError(err)
		reply.Results = append(reply.Results, result)
	}
	return reply, nil
}

func (c *call) listOperations(query params.OperationQuery) (reply params.Operations, _ error) {
	if query.Offset < 0 || query.Limit < 0 || query.Limit > maxOperations {
		return reply, fault.New(errors.NotValid, "cannot list %d operations from %d; ask for up to %d, from 0 on", query.Limit, query.Offset, maxOperations)
	}
	for _, status := range query.Status {
		if !slices.Contains(task.Statuses(), status) {
			return reply, fault.New(errors.NotValid, "%.64q is not a status; use one of %v", status, task.Statuses())
		}
	}
	reader, skip := c.readTasks(), query.Offset
	for o, err := range c.model.Archive.Operations(c.ctx, reader.snapshot) {
		switch {
		case err != nil:
			return reply, err
		case !matchesOperation(query, o):
			continue
		case skip > 0:
			skip--
			continue
		case len(reply.Results) == cmp.Or(query.Limit, defaultOperations):
			reply.Truncated = true
			return reply, nil
		}
		result, err := reader.wireOperation(o)
		if err != nil {
			return reply, err
		}
		reply.Results = append(reply.Results, result)
	}
	return reply, nil
}

func matchesOperation(q params.OperationQuery, o state.Operation) bool {
	if len(q.Status) > 0 && !slices.Contains(q.Status, o.Status()) {
		return false
	}
	anywhere := len(q.Applications)+len(q.Units)+len(q.Machines) == 0
	return anywhere && len(q.Actions) == 0 || slices.ContainsFunc(o.Tasks, func(t state.Task) bool {
		there := slices.Contains(q.Units, t.Unit) || slices.Contains(q.Applications, names.ApplicationOf(t.Unit)) || slices.Contains(q.Machines, t.Receiver())
		return (anywhere || there) && (len(q.Actions) == 0 || slices.Contains(q.Actions, t.Name))
	})
}

func (c *call) charmActions(args params.Entities) (reply params.Results[params.CharmActions], _ error) {
	model := c.model.Snapshot()
	for _, entity := range args.Entities {
		result := params.CharmActions{ApplicationTag: entity.Tag, Actions: map[string]params.ActionSpec{}}
		name, errTag := names.Application.Parse(entity.Tag)
		app, err := model.Application(name)
		if result.Error = params.NewError(cmp.Or(errTag, err)); result.Error == nil {
			for name, action := range model.CharmOf(app).Meta.Actions {
				spec := params.ActionSpec{Description: action.Description}
				_ = rpc.Decode(action.Schema, &spec.Params) // It was stored as an object.
				result.Actions[name] = spec
			}
		}
		reply.Results = append(reply.Results, result)
	}
	return reply, nil
}
