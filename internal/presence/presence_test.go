package presence

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
)

func TestReplacedConnectionNoLongerCounts(t *testing.T) {
	m, dropped := new(Registry).Model("m"), false
	old, current := &Agent{Drop: func() { dropped = true }}, &Agent{}
	m.Connect("0", old, nil)
	m.Connect("0", current, map[string]hook.Run{"a/0": {Seq: 3}})
	old.Begin("a/0", hook.Run{Seq: 9})
	old.Disconnect()
	if !dropped || m.Agent("0") != current || m.LastRun("0", "a/0").Seq != 3 {
		t.Errorf("dropped is %v, and the run %v", dropped, m.LastRun("0", "a/0"))
	}
	for i, change := range []func(){func() { current.Withdraw("a/0") }, current.Disconnect} {
		changed := m.Changed()
		change()
		select {
		case <-changed:
		default:
			t.Errorf("change %d woke nobody", i)
		}
	}
	if m.Connected("0") {
		t.Error("the machine is still connected")
	}
}

func TestControllerIsDeafWhileItDoesNotListen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Registry
		stop := r.Listen()
		time.Sleep(time.Minute)
		listening := time.Since(r.Model("m").DeafUntil())
		stop()
		if stopped := time.Since(r.Model("m").DeafUntil()); listening != time.Minute-redial || stopped != 0 {
			t.Errorf("could hear for %v, and then for %v", listening, stopped)
		}
	})
}
