package killswitch

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
)

func TestKillEndsInTimeWhereverTheControllerFreezes(t *testing.T) {
	for _, tc := range []struct {
		freezesAt     string
		prompt        bool
		timeout, want time.Duration
	}{
		{params.GetLedger.Name, false, 5 * time.Second, 5 * time.Second},
		{params.GetLedger.Name, true, 5 * time.Second, 5 * time.Second},
		{params.GetLedger.Name, false, timeout, 10 * time.Second},
		{params.GetLedger.Name, false, 0, 0},
		{params.PlanDestruction.Name, true, 5 * time.Second, 5 * time.Second},
		{params.DestroyController.Name, false, 5 * time.Second, 4500 * time.Millisecond},
		{params.AwaitRemoval.Name, false, timeout, timeout},
		{"never", true, timeout, 0},
	} {
		withRig(t, func(r *rig) {
			r.plant("a", destroyed)
			r.answer = until(tc.freezesAt, ledgerOf(harvest.ModeDestroyed, r.entry("a", harvest.InUse)))
			job, began := r.job(), time.Now()
			if tc.prompt {
				_, err := job.PlanKill(r.Context(), tc.timeout)
				r.check(err)
			}
			_, err := job.Kill(r.Context(), tc.timeout)
			r.check(err)
			r.wantCloud("")
			r.same(tc.want, time.Since(began))
			r.same(tc.freezesAt != "never", strings.Contains(r.String(), "going on without the controller"))
		})
	}
}

func TestKillForcesTheModelsAndGivesHooksHalfTheTimeout(t *testing.T) {
	for limit, grace := range map[time.Duration]time.Duration{10 * time.Second: 5 * time.Second, time.Hour: time.Minute} {
		withRig(t, func(r *rig) {
			var methods string
			var args params.DestroyControllerArgs
			r.answer = func(_ context.Context, req rpc.Request) (any, error) {
				methods += " " + req.Method
				return nil, rpc.Decode(req.Params, &args)
			}
			_, err := r.job().Kill(r.Context(), limit)
			r.check(err)
			r.same(" Ledger DestroyController AwaitRemoval Ledger", methods)
			r.same(params.DestroyControllerArgs{DestroyModels: true, Force: params.Force{Force: true, MaxWait: &grace}}, args)
		})
	}
}

func TestTheLedgerKnowsWhatIsNotYetMarked(t *testing.T) {
	for mode, want := range map[harvest.Mode]string{
		harvest.ModeDestroyed: "stray unnoticed copy",
		harvest.ModeAll:       "",
		harvest.ModeUnknown:   "used+",
		harvest.ModeNone:      "used+ stray unnoticed copy",
	} {
		// The models outlast the timeout, but the controller goes on answering.
		withRig(t, func(r *rig) {
			for token := range strings.FieldsSeq("used stray unnoticed kept asked doomed starting copy") {
				r.plant(token, destroyed)
			}
			asked, starting, original := r.entry("asked", harvest.InUse), r.entry("starting", harvest.Starting), r.entry("copy", harvest.Doomed)
			asked.KeepAsked, starting.ID, original.ID = true, "", "elsewhere"
			r.answer = until("never", ledgerOf(mode, asked, starting, original,
				r.entry("used", harvest.InUse), r.entry("stray", harvest.Unknown), r.entry("kept", harvest.Kept), r.entry("doomed", harvest.Doomed)))
			job := r.job()
			job.AwaitModels = func(ctx context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			}
			_, err := job.Kill(r.Context(), timeout)
			r.check(err)
			r.wantCloud(want + " kept+ asked+")
		})
	}
}

func TestALedgerThatMayBeStaleIsReadCautiously(t *testing.T) {
	for _, tc := range []struct {
		recorded, marked harvest.Mode
		want             string
	}{
		{harvest.ModeDestroyed, harvest.ModeDestroyed, "stray"},
		{harvest.ModeDestroyed, harvest.ModeNone, "stray used+ enrolled+ late+"},
		{harvest.ModeNone, harvest.ModeDestroyed, "stray used+ enrolled+ late+"},
	} {
		withRig(t, func(r *rig) {
			for token := range strings.FieldsSeq("used enrolled stray") {
				r.plant(token, harvest.Marks{Mode: tc.marked})
			}
			answer := until(params.DestroyController.Name, ledgerOf(tc.recorded, r.entry("used", harvest.InUse), r.entry("enrolled", harvest.Starting)))
			r.answer = func(ctx context.Context, req rpc.Request) (any, error) {
				if req.Method == params.DestroyController.Name {
					r.plant("late", harvest.Marks{Mode: tc.marked})
				}
				return answer(ctx, req)
			}
			r.kill()
			r.wantCloud(tc.want)
		})
	}
}

func TestWhatTheLedgerSparedIsStillSparedByARerunWithoutIt(t *testing.T) {
	withRig(t, func(r *rig) {
		for token := range strings.FieldsSeq("kept stray doomed") {
			r.plant(token, harvest.Marks{Mode: harvest.ModeAll})
		}
		r.answer = until("never", ledgerOf("", r.entry("kept", harvest.Kept), r.entry("doomed", harvest.Doomed)))
		r.fail("Destroy", "doomed", providertest.FailBefore)
		r.killFails()
		r.faults.SetPlan(nil)
		r.answer = dead
		r.kill()
		r.wantCloud("kept+ stray")
	})
}

func TestDestroyFinishesOnlyWhatTheControllerDoomed(t *testing.T) {
	withRig(t, func(r *rig) {
		for token := range strings.FieldsSeq("kept stray doomed") {
			r.plant(token, destroyed)
		}
		answer := until("never", ledgerOf("", r.entry("kept", harvest.Kept), r.entry("doomed", harvest.Doomed)))
		r.answer = func(ctx context.Context, req rpc.Request) (any, error) {
			if req.Method == params.ListCloudResources.Name {
				return params.CloudResources{Resources: []params.CloudResource{{ID: r.ids["kept"], Note: "it was asked for"}}}, nil
			}
			return answer(ctx, req)
		}
		report, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{})
		r.check(err)
		r.wantFates("kept:keep stray:leave", report.Spared)
		r.same("it was asked for", report.Spared[0].Reason)
		r.wantCloud("kept+ stray")
		r.wantRecord(false)
	})
}

func TestDestroyTouchesNothingUnlessTheControllerEmptiesItself(t *testing.T) {
	for _, method := range []string{params.DestroyController.Name, params.AwaitRemoval.Name, params.GetLedger.Name} {
		withRig(t, func(r *rig) {
			r.plant("a", destroyed)
			r.answer = func(_ context.Context, req rpc.Request) (any, error) {
				if req.Method == method {
					return nil, fault.HasModels
				}
				return nil, nil
			}
			if _, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{}); !errors.Is(err, fault.HasModels) {
				r.Errorf("got %v", err)
			}
			r.wantCloud("a controller")
			r.wantRecord(true)
		})
	}
}

func TestAnEmptiedControllerNeedNotAnswerAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.answer = until("never", params.Ledger{})
		r.fail("Destroy", "controller", providertest.FailBefore)
		if _, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{}); !errors.Is(err, ErrUnfinished) {
			r.Errorf("got %v", err)
		}
		r.faults.SetPlan(nil)
		r.answer = dead
		_, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{})
		r.check(err)
		r.wantCloud("")
	})
}

func TestAHalfMadeControllerIsAskedOnlyIfItHasMachines(t *testing.T) {
	withRig(t, func(r *rig) {
		r.check(r.store.Update(r.record, func(c *clientstore.Controller) { c.Stage = clientstore.Starting }))
		r.plant("a", destroyed)
		if _, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{}); err == nil {
			r.Error("it was destroyed unasked")
		}
		r.cloud.Vanish(r.ids["a"])
		plan, err := r.job().PlanDestroy(r.Context(), false)
		r.check(err)
		r.wantFates("controller:destroy", plan.Items)
		_, err = r.job().Destroy(r.Context(), params.DestroyControllerArgs{})
		r.check(err)
		r.wantCloud("")
	})
}

func TestDestroyDoesNotOrphanTheMachinesOfALostController(t *testing.T) {
	withRig(t, func(r *rig) {
		r.plant("a", destroyed)
		r.cloud.Vanish(r.ids["controller"])
		if _, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{}); err == nil || !strings.Contains(err.Error(), "kill-controller c") {
			r.Errorf("got %v", err)
		}
		r.kill()
		r.wantCloud("")
	})
}

func TestKillWarnsOfAStartThatMayYetLand(t *testing.T) {
	withRig(t, func(r *rig) {
		r.answer = until("never", ledgerOf(harvest.ModeDestroyed, params.LedgerEntry{Model: "m", Token: "late", State: harvest.Doomed}))
		r.kill()
		r.same(true, strings.Contains(r.String(), "no clear answer to 1 of the controller's starts"))
	})
}

func TestAControllerThatAnswersIsNotForgottenForAnEmptyListing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.cloud.Vanish(r.ids["controller"]) // As it would seem from another project.
		r.answer = until("nothing", ledgerOf(harvest.ModeAll))
		r.killFails()
		if _, err := r.job().Destroy(r.Context(), params.DestroyControllerArgs{}); err == nil {
			r.Error("it was destroyed")
		}
		r.wantRecord(true)
	})
}

func TestTheInstanceOfAKilledBootstrapIsAwaited(t *testing.T) {
	withRig(t, func(r *rig) {
		r.cloud.Vanish(r.ids["controller"])
		r.check(r.store.Update(r.record, func(c *clientstore.Controller) { c.Stage, c.CloudType = clientstore.Starting, "openstack" }))
		const late = 5 * time.Second
		time.AfterFunc(late, func() { r.cloud.Plant(provider.Tags{Controller: "c", Model: "own", Token: "late", IsController: true}) })
		r.kill()
		time.Sleep(late)
		r.wantCloud("")
	})
}
