package apiserver

import (
	"cmp"
	"slices"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestKeptContainers(t *testing.T) {
	f := newFixture(t)
	f.publishControllerModel()
	f.cloudDown() // So nothing is marked, and every answer rests on the ledger.
	var enlisted string
	f.Change(func(tx state.ModelTx) (err error) {
		enlisted, err = tx.Enlist(state.Enlistment{Instance: state.Instance{InstanceID: "manual:h"}, Token: "enlisted", NonceHash: secret.Hash("nonce")})
		for _, host := range []string{"0", enlisted} {
			_, errAdd := tx.AddMachine(state.NewMachine{Placement: "lxd:" + host})
			err = cmp.Or(err, errAdd, statetest.Provision(tx), tx.KeepInstance(host+"/lxd/0"))
		}
		return err
	})
	conn := f.dial(f.admin(""))
	ledger, err := rpc.Call(t.Context(), conn, params.GetLedger, params.None{})
	statetest.Check(t, err)
	for _, entry := range ledger.Entries {
		if entry.KeepAsked != (entry.ID == "i-0") {
			t.Errorf("kill-controller must spare just the host of the kept container, but is told %+v", entry)
		}
	}

	f.Change(func(tx state.ModelTx) error {
		now := state.Force{Forced: true}
		err := cmp.Or(tx.DestroyMachine("0", now), tx.DestroyMachine(enlisted, now))
		for _, r := range tx.Ledger().Unfinished() {
			tx.EditLedger().Failed(r, "away")
		}
		return err
	})
	plans := func(args params.RemoveCloudResourceArgs, want ...string) {
		t.Helper()
		plan, err := rpc.Call(t.Context(), conn, params.RemoveCloudResource, args)
		var got []string
		for _, item := range plan.Items {
			got = append(got, item.Fate+" "+item.ID)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, %v; want %q", args, got, err, want)
		}
	}
	plans(params.RemoveCloudResourceArgs{ID: "i-0", DryRun: true}, "destroy i-0", "destroy i-0/lxd/0")
	stranded := "i-" + enlisted + "/lxd/0"
	plans(params.RemoveCloudResourceArgs{ID: stranded, DryRun: true}, "leave "+stranded)
	plans(params.RemoveCloudResourceArgs{ID: stranded}, "leave "+stranded)
	var kept []string
	for _, r := range f.Scope.Ledger().Resources() {
		if r.IsContainer() && r.State == harvest.Kept {
			kept = append(kept, r.InstanceID)
		}
	}
	if want := []string{"i-0/lxd/0"}; !slices.Equal(kept, want) {
		t.Errorf("the kept containers are %q, want %q", kept, want)
	}
}
