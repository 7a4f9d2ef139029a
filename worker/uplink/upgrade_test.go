package uplink

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

func TestAPauseWaitsForHooksAndTasksAndThenKeepsBothOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, task := New(), []replica.Task{{ID: 1}}
		at := func(seq int64, tasks []replica.Task) {
			l.mu.Lock()
			l.publish(replica.Replica{Units: map[string]replica.Unit{"a/0": {Seq: seq}}, Tasks: tasks})
			l.mu.Unlock()
			synctest.Wait()
		}
		admitted := func() bool {
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			done, err := l.admit(ctx, "b/0")
			if err == nil {
				done()
			}
			return err == nil
		}
		paused := make(chan func(), 1)
		l.runs["a/0"] = hook.Run{Seq: 1}
		go func() { resume, _ := l.Pause(t.Context()); paused <- resume }()

		if at(0, nil); len(paused) > 0 || admitted() {
			t.Fatal("while a hook ran, it paused or let another begin")
		}
		if at(1, task); len(paused) > 0 || !admitted() {
			t.Fatal("with a task, it paused or held back a hook that the task may need")
		}
		at(1, nil)
		resume := <-paused
		at(1, task)
		if r, _ := l.Replica(); len(r.Tasks) > 0 || admitted() {
			t.Fatal("work began during the pause")
		}
		resume()
		if r, _ := l.Replica(); len(r.Tasks) != 1 || !admitted() {
			t.Fatal("work did not resume")
		}
	})
}
