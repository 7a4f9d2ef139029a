package state_test

import (
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// The controller skips its own check of a run that was chosen from a current replica.
func TestASubscriptionIsCurrentUntilSomethingThatConcernsItChanges(t *testing.T) {
	t.Parallel()
	m := related(t, statetest.NewController(t), "shop")
	m.Deploy("bystander", 0)
	s := state.Subscribe("0")
	defer s.Close()
	next := func() {
		t.Helper()
		update, _, err := s.Next(m.Scope, nil)
		check(t, err)
		equal(t, "the update is empty", update.Empty(), false)
	}
	equal(t, "before the first update", s.Current(m.Scope), 0)
	next()
	_, _, err := s.Next(m.Scope, nil)
	check(t, err)
	equal(t, "after the first update", s.Current(m.Scope), 1)

	m.Change(func(tx tx) error { return tx.ConfigureApplication("bystander", hook.Settings{"motd": "a"}) })
	equal(t, "after a change elsewhere", s.Current(m.Scope), 1)
	m.Change(func(tx tx) error { return tx.ConfigureApplication("web", hook.Settings{"motd": "a"}) })
	equal(t, "after a change to its application", s.Current(m.Scope), 0)
	next()
	equal(t, "after the second update", s.Current(m.Scope), 2)
}
