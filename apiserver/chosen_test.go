package apiserver

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestAllMeansThoseThatHaveFailedWhenTheChangeIsMade(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	added, err := rpc.Call(t.Context(), conn, params.AddMachines, params.AddMachinesArgs{Params: make([]params.AddMachine, 1)})
	statetest.Check(t, err)
	f.Change(func(tx state.ModelTx) error {
		tags, err := tx.BeginStart(added.Machines[0].Machine, "token", "nonce")
		tx.EditLedger().AbandonStart(tags, state.Failure{Cause: "no room", Refused: true, Final: true})
		return err
	})
	var calls sync.WaitGroup
	var retried atomic.Int32
	for range 20 {
		calls.Go(func() {
			reply, err := rpc.Call(t.Context(), conn, params.RetryProvisioning, params.RetryProvisioningArgs{All: true})
			if retried.Add(int32(len(reply.Results))); err != nil {
				t.Error(err)
			}
		})
	}
	if calls.Wait(); retried.Load() != 1 {
		t.Errorf("%d calls chose the machine, want 1", retried.Load())
	}
}

func TestResolvingAllStillAnswersForTheUnitsThatAreNamed(t *testing.T) {
	f := newFixture(t)
	args := params.ResolveArgs{All: true, Tags: params.Entities{Entities: []params.Entity{{Tag: "unit-none-0"}}}}
	reply, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.ResolveUnitErrors, args)
	if err != nil || len(reply.Results) != 1 || reply.Results[0].Error == nil {
		t.Errorf("got %+v, %v; want the named unit's error", reply, err)
	}
}
