package apiserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func (f *fixture) cloudDown() {
	f.cloud.SetPlan(func(providertest.Call) providertest.Fault {
		return providertest.Fault{Kind: providertest.FailBefore, Err: errors.New("503")}
	})
}

func TestWithTheCloudDownAPlanRestsOnTheLedger(t *testing.T) {
	f := newFixture(t)
	f.cloudDown()
	plan, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.PlanRemoval, params.PlanRemovalArgs{Tags: []string{"unit-db-0"}})
	statetest.Check(t, err)
	var got []string
	for _, item := range plan.Items {
		got = append(got, item.Fate+" "+item.ID)
	}
	if want := []string{"remove db/0", "remove 0", "destroy i-0"}; !slices.Equal(got, want) || !strings.Contains(plan.Unchecked, "503") {
		t.Errorf("got %q, unchecked %q; want %q", got, plan.Unchecked, want)
	}
	if unit, _ := f.Snapshot().Unit("db/0"); unit.Life != state.Alive {
		t.Errorf("the plan has left db/0 %s", unit.Life)
	}
}

func TestListingResourcesStoresNothing(t *testing.T) {
	f := newFixture(t)
	stray := f.fake.Plant(provider.Tags{Controller: f.Entry.Controller, Model: f.Entry.UUID, Machine: "7", Token: "stray"})
	f.fake.Plant(provider.Tags{Controller: "another", Model: f.Entry.UUID, Machine: "8", Token: "foreign"})
	before := f.Scope.Ledger().Resources()
	list, err := rpc.Call(t.Context(), f.dial(f.admin("")), params.ListCloudResources, params.CloudResourcesArgs{ModelTag: "model-" + f.Entry.UUID})
	statetest.Check(t, err)
	var got []string
	for _, r := range list.Resources {
		got = append(got, r.ID+" "+r.State)
	}
	if want := []string{"i-0 missing", "i-1 missing", stray.ID + " unknown"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if after := f.Scope.Ledger().Resources(); !slices.Equal(after, before) {
		t.Errorf("the ledger is now %+v", after)
	}
}

func TestSettingTheModeNamesTheInstancesThatLackIt(t *testing.T) {
	f := newFixture(t)
	conn, answer := f.dial(f.admin(f.Entry.UUID)), make(chan error)
	go func() {
		_, err := rpc.Call(t.Context(), conn, params.ModelSet, params.ModelSetArgs{Config: map[string]any{"provisioner-harvest-mode": "none"}})
		answer <- err
	}()
	statetest.Await(t, f.Scope, "the mode is set", func(m state.Model) bool { return len(m.Ledger().Unmarked()) == 2 })
	statetest.Check(t, f.Scope.ChangeLedger(t.Context(), func(tx state.LedgerTx) error {
		all := tx.Resources()
		tx.Seen(all[0], tx.WantedMarks(all[0]))
		tx.Failed(all[1], "503")
		tx.SurveyFailed("503")
		return nil
	}))
	if got := fmt.Sprint(<-answer); !strings.Contains(got, ": i-1 (503)") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAKeptOrUnknownResourceCanBeRemoved(t *testing.T) {
	f := newFixture(t)
	foreign := f.fake.Plant(provider.Tags{Controller: "another", Model: f.Entry.UUID, Token: "foreign"})
	f.publishControllerModel()
	conn := f.dial(f.admin(""))
	refused := func(id, want string) {
		t.Helper()
		if _, err := rpc.Call(t.Context(), conn, params.RemoveCloudResource, params.RemoveCloudResourceArgs{ID: id}); !strings.Contains(describe(err), want) {
			t.Errorf("%q: got %v, want %q", id, err, want)
		}
	}
	refused("i-0", "it is in use; run `reeve remove-machine 0")
	refused(foreign.ID, "has no cloud resource")
	refused("", "has no cloud resource")
	f.cloudDown()
	refused("other", "cannot look \"other\" up: ")
	if left := f.Scope.Ledger().Unfinished(); len(left) > 0 {
		t.Errorf("doomed: %+v", left)
	}
}
