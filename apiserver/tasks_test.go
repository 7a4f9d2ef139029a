package apiserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func taskSamples(f *fixture) []sample {
	url := f.AddCharm(charm.Meta{Name: "acts", Actions: map[string]charm.Action{"go": {Schema: json.RawMessage(`{"type":"object"}`)}}})
	f.Change(func(tx state.ModelTx) error { return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 1}) })
	return []sample{
		sampleOf(params.GetCharmActions, `{"entities":[{"tag":"application-acts"}]}`),
		sampleOf(params.EnqueueOperation, `{"actions":[{"receiver":"unit-acts-0","name":"go","parameters":{"a":1},"tag":null,"parallel":null,"execution-group":null}]}`),
		sampleOf(params.Exec, `{"applications":[],"commands":"true","machines":[],"timeout":null,"units":["db/0"]}`),
		sampleOf(params.ExecEverywhere, `{"commands":"true","timeout":1000000000}`),
		sampleOf(params.CancelTasks, `{"entities":[{"tag":"action-2"}]}`),
		sampleOf(params.GetTasks, `{"entities":[{"tag":"action-2"}]}`),
		sampleOf(params.GetOperations, `{"entities":[{"tag":"operation-1"}]}`),
		sampleOf(params.ListOperations, `{"limit":null}`),
	}
}

func TestOperationsAreListedByFilter(t *testing.T) {
	f := newFixture(t)
	user := f.dial(f.admin(f.Entry.UUID))
	for _, args := range []params.ExecArgs{{Units: []string{"db/0"}, Applications: []string{"db"}}, {Machines: []string{"0"}}, {Applications: []string{"web"}}, {Units: []string{"web/leader"}}} {
		_, err := rpc.Call(t.Context(), user, params.Exec, args)
		statetest.Check(t, err)
	}
	for query, want := range map[string]string{
		`{}`:                       "7 5 3 1",
		`{"limit":2,"offset":1}`:   "5 3 more",
		`{"applications":["web"]}`: "5",
		`{"machines":["0"]}`:       "3",
		`{"units":["db/0"],"machines":["0"],"actions":["juju-exec"]}`: "3 1",
		`{"actions":["other"]}`: "",
		`{"status":["error"]}`:  "7",
		`{"status":["done"]}`:   "not valid",
		`{"limit":-1}`:          "not valid",
	} {
		var args params.OperationQuery
		statetest.Check(t, json.Unmarshal([]byte(query), &args))
		reply, err := rpc.Call(t.Context(), user, params.ListOperations, args)
		got, _, _ := strings.Cut(describe(err), ":")
		for _, o := range reply.Results {
			got += strings.TrimPrefix(o.Tag, "operation-") + " "
		}
		if reply.Truncated {
			got += "more"
		}
		if strings.TrimSpace(got) != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestWaiterHearsEachLineOnceAndThenTheEnd(t *testing.T) {
	f := newFixture(t)
	user, agent, ctx := f.dial(f.admin(f.Entry.UUID)), f.agent("0"), t.Context()
	_, err := rpc.Call(ctx, user, params.Exec, params.ExecArgs{Commands: "true", Units: []string{"db/0"}})
	statetest.Check(t, err)
	if _, err := rpc.Call(ctx, f.agent("1"), params.StartTask, params.StartTaskArgs{ID: 2}); describe(err) != denied {
		t.Errorf("another machine's agent got %v", err)
	}
	_, err = rpc.Call(ctx, agent, params.StartTask, params.StartTaskArgs{ID: 2})
	statetest.Check(t, err)

	hear := func(logged int, event func() (params.None, error)) params.TaskNews {
		t.Helper()
		failed := make(chan error, 1)
		go func() { _, err := event(); failed <- err }()
		reply, err := rpc.Call(ctx, user, params.AwaitTasks, params.AwaitTasksArgs{Logged: map[int]int{2: logged}})
		statetest.Check(t, err)
		statetest.Check(t, <-failed)
		return reply.Results[0]
	}
	for n, message := range []string{"one", "two"} {
		news := hear(n, func() (params.None, error) {
			return rpc.Call(ctx, agent, params.LogTask, params.LogTaskArgs{ID: 2, Number: n, Message: message})
		})
		if len(news.Log) != 1 || news.Log[0].Message != message || news.Logged != n+1 || news.Result != nil {
			t.Errorf("got %+v, want only %q", news, message)
		}
	}
	news := hear(2, func() (params.None, error) {
		output := task.Output{Code: new(0), Stdout: []byte{0xff}, Stderr: []byte("é"), Results: map[string]any{"a": "b", "return-code": "9"}}
		return rpc.Call(ctx, agent, params.FinishTask, params.FinishTaskArgs{ID: 2, End: task.End{Output: output}})
	})
	if got := fmt.Sprint(news.Log, news.Result.Output); got != "[] map[a:b return-code:0 stderr:é stdout:/w== stdout-encoding:base64]" {
		t.Errorf("got %s", got)
	}
}
