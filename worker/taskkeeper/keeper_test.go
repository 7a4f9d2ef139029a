package taskkeeper

import (
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestKeeperFollowsTheModelsSettings(t *testing.T) {
	m := statetest.New(t)
	m.Deploy("db", 1)
	archive := m.Controller.DB.Archive(m.Entry.UUID)
	statetest.Own(t, Start(Config{Model: m.Scope, Archive: archive, Grace: time.Millisecond}))
	run := func() (id int) {
		m.Change(func(tx state.ModelTx) (err error) {
			id, _, _ = tx.Enqueue([]state.NewTask{{Receiver: "0", Name: task.Exec, Params: map[string]any{"command": "true"}}})
			_, _, _ = tx.StartTask("0", id+1, "a")
			return tx.FinishTask("0", id+1, task.End{Output: task.Output{Stdout: make([]byte, 500_000)}}, hook.Effects{})
		})
		return id + 1
	}
	set := func(key, value string) {
		m.Change(func(tx state.ModelTx) error { return tx.Configure(map[string]string{key: value}) })
	}
	find := func(id int) error {
		_, err := archive.Task(t.Context(), m.Snapshot(), id)
		return err
	}
	awaitGone := func(id int) {
		for !errors.Is(find(id), errors.NotFound) {
			statetest.Check(t, worker.Sleep(t.Context(), 5*time.Millisecond))
		}
	}

	first, second := run(), run()
	set("max-action-results-size", "1M")
	awaitGone(first)
	statetest.Check(t, find(second))
	third := run()
	awaitGone(second)
	statetest.Check(t, find(third))
	set("max-action-results-age", "1s")
	awaitGone(third)
}
