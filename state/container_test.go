package state_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// nest has a/0 on machine 0, a/1 in 0/lxd/0 and a/2 in 1/lxd/0, and the empty 2/lxd/0
// on an enlisted host.
func nest(t *testing.T) *statetest.Model {
	t.Parallel()
	m := statetest.New(t)
	url := m.AddCharm(statetest.Meta("a"))
	m.Change(func(tx state.ModelTx) error {
		if err := tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 3, Placements: []string{"", "lxd:0", "lxd"}}); err != nil {
			return err
		}
		host, err := tx.Enlist(state.Enlistment{Instance: state.Instance{InstanceID: "manual:h"}, Token: "enlisted", NonceHash: secret.Hash("nonce")})
		if err == nil {
			err = tx.Enrol(host, "nonce", statetest.AgentKey(host))
		}
		if err == nil {
			_, err = tx.AddMachine(state.NewMachine{Placement: "lxd:" + host})
		}
		return err
	})
	m.Provision()
	return m
}

// fates describes the ledger, leaving out what is in use.
func fates(m state.Model) (all []string) {
	for _, r := range m.Ledger().Resources() {
		if r.State != harvest.InUse {
			all = append(all, fmt.Sprintf("%s %s", r.Machine, r.State))
		}
	}
	slices.Sort(all)
	return all
}

func TestContainersAreMachinesOfTheirOwn(t *testing.T) {
	m := nest(t)
	m.Change(func(tx state.ModelTx) error {
		_, err := tx.AddUnits("a", 11, append(slices.Repeat([]string{"lxd:0"}, 10), "0/lxd/10"))
		return err
	})
	var ids []string
	for _, machine := range m.Snapshot().Machines()[9:] {
		ids = append(ids, machine.ID)
	}
	if want := []string{"0/lxd/8", "0/lxd/9", "0/lxd/10", "1", "1/lxd/0", "2", "2/lxd/0"}; !slices.Equal(ids, want) {
		t.Errorf("the machines end with %v, want %v", ids, want)
	}
	for id, want := range map[string]int{"0": 1, "0/lxd/1": 1, "0/lxd/10": 2, "1": 0} {
		if got := len(m.Snapshot().UnitsOn(id)); got != want {
			t.Errorf("machine %s has %d units, want %d", id, got, want)
		}
	}
	for to, want := range map[string]error{"lxd:9": errors.NotFound, "0/lxd/99": errors.NotFound, "lxd:0/lxd/0": errors.NotSupported} {
		err := m.Scope.Change(t.Context(), func(tx state.ModelTx) error {
			_, err := tx.AddUnits("a", 1, []string{to})
			return err
		})
		if !errors.Is(err, want) {
			t.Errorf("--to %s: got %v, want %v", to, err, want)
		}
	}
}

func TestWhatGoesWithAContainerOrItsHost(t *testing.T) {
	m, now := nest(t), state.Force{Forced: true}
	type step = func(state.ModelTx) error
	unit := func(name string) step { return func(tx state.ModelTx) error { return tx.DestroyUnit(name, now) } }
	machine := func(id string) step { return func(tx state.ModelTx) error { return tx.DestroyMachine(id, now) } }
	keep := func(id string) step { return func(tx state.ModelTx) error { return tx.KeepInstance(id) } }
	unreachable := func(tx state.ModelTx) error {
		for _, r := range tx.Ledger().Unfinished() {
			tx.EditLedger().Failed(r, "away")
		}
		return nil
	}
	for _, tc := range []struct {
		name  string
		steps []step
		want  []string
	}{
		{"a container goes with its last unit, and its host stays", []step{unit("a/2")}, []string{"1/lxd/0 doomed"}},
		{"a host with a container outlasts its last unit", []step{unit("a/0")}, nil},
		{"a host whose containers have gone does not", []step{unit("a/1"), unit("a/0")}, []string{"0 doomed", "0/lxd/0 doomed"}},
		{"a destroyed host needs no agent", []step{machine("0")}, []string{"0 doomed", "0/lxd/0 doomed"}},
		{"a kept host keeps its containers", []step{keep("0"), machine("0"), unreachable}, []string{"0 kept", "0/lxd/0 kept"}},
		{"a kept container keeps its host", []step{keep("1/lxd/0"), machine("1/lxd/0"), machine("1"), unreachable}, []string{"1 kept", "1/lxd/0 kept"}},
		{"an enlisted host waits for its containers", []step{machine("2")}, []string{"2/lxd/0 doomed"}},
		{"and goes once they have", []step{machine("2"), statetest.Reap}, []string{"2 kept"}},
		{"or lists those that it could not destroy", []step{machine("2"), unreachable}, []string{"2 kept", "2/lxd/0 kept"}},
	} {
		statetest.Check(t, m.Scope.Rehearse(t.Context(), func(tx state.ModelTx) error {
			for _, step := range tc.steps {
				if err := step(tx); err != nil {
					return err
				}
			}
			if got := fates(tx.Model); !slices.Equal(got, tc.want) {
				t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
			}
			return nil
		}))
	}

	err := m.Scope.Change(t.Context(), func(tx state.ModelTx) error { return tx.DestroyMachine("1", state.Force{}) })
	if !errors.Is(err, fault.HasContainers) {
		t.Errorf("removing a host without force gives %v", err)
	}
	statetest.Check(t, m.Scope.Rehearse(t.Context(), func(tx state.ModelTx) error {
		steps, err := tx.Foresee(machine("2"))
		var plan []string
		for _, s := range steps {
			plan = append(plan, s.Kind+" "+s.Machine+" "+s.Fate)
		}
		if want := []string{"machine 2 remove", "machine 2/lxd/0 remove", "instance 2 keep", "container 2/lxd/0 destroy"}; !slices.Equal(plan, want) {
			t.Errorf("the plan for an enlisted host is %v, want %v", plan, want)
		}
		return err
	}))

	m.Change(machine("2"))
	at, ok := m.Snapshot().NextDeadline(time.Now())
	if again, _ := m.Snapshot().NextDeadline(at); !ok || !at.After(time.Now()) || !again.Equal(at) {
		t.Errorf("a host whose agent is frozen is given up at %v (%v), and then at %v", at, ok, again)
	}
}

func TestAHostCannotFillTheLedger(t *testing.T) {
	m := nest(t)
	statetest.Check(t, m.Scope.Rehearse(t.Context(), func(tx state.ModelTx) error {
		machine, err := tx.Machine("0")
		host, _ := tx.ResourceOf(machine)
		ledger := tx.EditLedger()
		for round := range 2 {
			listing := harvest.Listing{}
			for n := range 300 {
				id := fmt.Sprint("stray-", round, "-", n)
				listing[id] = harvest.Tags{Controller: ledger.Controller(), Model: host.Model, Machine: "0/lxd/9", Token: id}
			}
			ledger.ReconcileHost(m.Scope.Ledger(), host, listing)
			if got := len(ledger.Hosted(host)); got != 1+200 {
				t.Errorf("after list %d the host has %d entries, want its container and 200 more", round, got)
			}
		}
		return err
	}))
}
