package killswitch

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
)

const timeout = 5 * time.Minute

// rig is a client, and a controller with an instance of its own in a fake
// cloud. Each instance is known by its token, which is also its machine's name.
type rig struct {
	*testing.T
	strings.Builder // The news.
	store           *clientstore.Store
	record          clientstore.Controller
	cloud           *providertest.Fake
	faults          *providertest.Faulty
	ids             map[string]string
	// answer plays the controller, which starts out dead.
	answer answerer
}

type answerer func(ctx context.Context, req rpc.Request) (any, error)

func dead(context.Context, rpc.Request) (any, error) { return nil, api.ErrUnreachable }

func frozen(ctx context.Context, _ rpc.Request) (any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// until answers with a ledger, and freezes at the first call of a method.
func until(method string, ledger params.Ledger) answerer {
	hung := false
	return func(ctx context.Context, req rpc.Request) (any, error) {
		if hung = hung || req.Method == method; hung {
			return frozen(ctx, req)
		} else if req.Method == params.GetLedger.Name {
			return ledger, nil
		}
		return nil, nil
	}
}

func withRig(t *testing.T, test func(*rig)) {
	t.Helper()
	t.Setenv("JUJU_DATA", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, record: clientstore.Controller{Name: "c", UUID: "c"}, cloud: providertest.NewFake(), ids: map[string]string{}, answer: dead}
		r.faults = providertest.NewFaulty(r.cloud)
		var err error
		r.store, err = clientstore.Open()
		r.check(err)
		r.check(r.store.Add(r.record))
		r.plantTags(provider.Tags{Controller: "c", Model: "own", Token: "controller", IsController: true, Marks: harvest.Marks{Mode: harvest.ModeNone}})
		test(r)
	})
}

func (r *rig) Step(string) {}

func (r *rig) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	reply, err := r.answer(ctx, req)
	if err != nil {
		return nil, err
	}
	return json.Marshal(reply)
}

// job is a new run of a command, which knows only what is in the client's files.
func (r *rig) job() *Job {
	record, err := r.store.Controller("c")
	r.check(err)
	return &Job{Controller: record, Store: r.store, Cloud: r.faults, API: r, Progress: r, AwaitModels: func(ctx context.Context) error {
		_, err := rpc.Call(ctx, r, params.AwaitRemoval, params.AwaitRemovalArgs{})
		return err
	}}
}

func (r *rig) kill() Report {
	r.Helper()
	report, err := r.job().Kill(r.Context(), timeout)
	r.check(err)
	r.wantRecord(false)
	return report
}

func (r *rig) killFails() Report {
	r.Helper()
	report, err := r.job().Kill(r.Context(), timeout)
	if err == nil {
		r.Error("the kill succeeded")
	}
	r.wantRecord(true)
	return report
}

// plant adds an instance to model "m".
func (r *rig) plant(token string, marks harvest.Marks) {
	r.plantTags(provider.Tags{Controller: "c", Model: "m", Token: token, Marks: marks})
}

func (r *rig) plantTags(tags provider.Tags) {
	tags.Machine = tags.Token
	r.ids[tags.Token] = r.cloud.Plant(tags).ID
}

func (r *rig) entry(token string, state harvest.State) params.LedgerEntry {
	return params.LedgerEntry{Model: "m", Token: token, ID: r.ids[token], State: state}
}

func ledgerOf(mode harvest.Mode, entries ...params.LedgerEntry) params.Ledger {
	return params.Ledger{Modes: map[string]harvest.Mode{"m": mode}, Entries: entries}
}

// fail makes one kind of call on one instance go wrong.
func (r *rig) fail(op, token string, kind providertest.Kind) {
	r.faults.SetPlan(func(call providertest.Call) (fault providertest.Fault) {
		if call.Op == op && call.ID == r.ids[token] {
			fault.Kind = kind
		}
		return fault
	})
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) same(want, got any) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.Errorf("(-want +got)\n%s", diff)
	}
}

func (r *rig) wantRecord(want bool) {
	r.Helper()
	if _, err := r.store.Controller("c"); (err == nil) != want {
		r.Errorf("looking for the record: %v", err)
	}
}

// wantCloud checks which instances are left. A "+" follows one marked kept.
func (r *rig) wantCloud(want string) {
	r.Helper()
	var got []string
	for _, instance := range r.cloud.All() {
		if instance.Tags.Kept {
			instance.Tags.Token += "+"
		}
		got = append(got, instance.Tags.Token)
	}
	r.same(strings.Fields(want), got)
}

// wantFates checks a list, given as words such as "a:keep".
func (r *rig) wantFates(want string, items []params.PlanItem) {
	r.Helper()
	var got []string
	for _, item := range items {
		got = append(got, item.Machine+":"+item.Fate)
	}
	r.same(strings.Fields(want), got)
}
