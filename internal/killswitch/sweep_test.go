package killswitch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
)

var (
	destroyed = harvest.Marks{Mode: harvest.ModeDestroyed}
	none      = harvest.Marks{Mode: harvest.ModeNone}
)

func TestWithoutADatabaseTheMarksDecide(t *testing.T) {
	for mode, want := range map[harvest.Mode]struct{ cloud, spared string }{
		harvest.ModeDestroyed: {"stray", "stray:leave"},
		harvest.ModeAll:       {"", ""},
		harvest.ModeUnknown:   {"used+", "used:keep"},
		harvest.ModeNone:      {"used+ stray", "used:keep stray:leave"},
	} {
		withRig(t, func(r *rig) {
			r.plant("used", harvest.Marks{Mode: mode})
			r.plant("stray", harvest.Marks{Mode: mode, Stray: true})
			r.plant("kept", harvest.Marks{Mode: mode, Kept: true})
			r.plant("unmarked", harvest.Marks{})
			r.plantTags(provider.Tags{Controller: "c", Model: "other", Token: "own-mode", Marks: destroyed})
			r.plantTags(provider.Tags{Controller: "c", Token: "no-model", Marks: destroyed})
			r.plantTags(provider.Tags{Controller: "d", Model: "m", Token: "foreign", Marks: destroyed})
			r.plantTags(provider.Tags{Token: "untagged"})

			plan, err := r.job().PlanKill(r.Context(), timeout)
			r.check(err)
			r.same(len(r.faults.Calls()), r.faults.Count("Instances"))
			report := r.kill()
			r.wantCloud(want.cloud + " kept+ unmarked no-model foreign untagged")
			r.wantFates(want.spared+" kept:keep unmarked:leave no-model:leave", report.Spared)
			r.same(slices.DeleteFunc(plan.Items, func(item params.PlanItem) bool { return item.Fate == "destroy" }), report.Spared)
			for _, call := range r.faults.Calls() {
				if slices.Contains([]string{r.ids["no-model"], r.ids["foreign"], r.ids["untagged"]}, call.ID) {
					r.Errorf("touched: %+v", call)
				}
			}
		})
	}
}

func TestAModelHalfMarkedNoneSurvivesWhole(t *testing.T) {
	withRig(t, func(r *rig) {
		r.plant("a", destroyed)
		r.plant("b", none)
		r.plant("c", harvest.Marks{Mode: harvest.ModeAll})
		r.kill()
		r.wantCloud("a+ b+ c+")
	})
}

func TestTheControllerGoesLastAndWhatItStartedMeanwhileIsSwept(t *testing.T) {
	withRig(t, func(r *rig) {
		r.plant("a", destroyed)
		r.cloud.OnDestroy(func(gone provider.Instance) {
			if gone.Tags.IsController {
				r.wantCloud("")
				r.plant("late", destroyed)
				// Only the first sweep saw that this model's mode is not "all".
				r.plant("late-stray", harvest.Marks{Mode: harvest.ModeAll, Stray: true})
			}
		})
		r.wantFates("late-stray:leave", r.kill().Spared)
		r.wantCloud("late-stray")
	})
}

func TestAnInstanceIsReadAgainJustBeforeItIsDestroyed(t *testing.T) {
	for want, marks := range map[string]harvest.Marks{"it is marked kept": {Kept: true}, "its machine is removed, and harvest mode is none": none} {
		withRig(t, func(r *rig) {
			r.plant("a", destroyed)
			r.faults.SetPlan(func(call providertest.Call) providertest.Fault {
				if call.Op == "Instance" && call.ID == r.ids["a"] {
					_ = r.cloud.Mark(r.Context(), call.ID, marks)
				}
				return providertest.Fault{}
			})
			report := r.kill()
			r.wantCloud("a+")
			r.same(want, report.Spared[0].Reason)
		})
	}
}

func TestACloudFailureKeepsTheControllerAndItsRecordForARerun(t *testing.T) {
	for _, op := range []string{"Instance", "Destroy"} {
		for _, kind := range []providertest.Kind{providertest.FailBefore, providertest.Hang} {
			withRig(t, func(r *rig) {
				r.plant("a", destroyed)
				r.plant("b", destroyed)
				r.fail(op, "a", kind)
				r.wantFates("a:destroy controller:destroy", r.killFails().Failed)
				r.wantCloud("a controller")
				r.faults.SetPlan(nil)
				r.kill()
				r.wantCloud("")
			})
		}
	}
}

func TestACloudThatCannotBeListedIsNotTakenForEmpty(t *testing.T) {
	for failing := 2; failing <= 3; failing++ { // The listings of the two sweeps.
		withRig(t, func(r *rig) {
			n := 0
			r.faults.SetPlan(func(call providertest.Call) (fault providertest.Fault) {
				if call.Op == "Instances" {
					if n++; n == failing {
						fault.Kind = providertest.Hang
					}
				}
				return fault
			})
			_, err := r.job().Kill(r.Context(), timeout)
			if !errors.Is(err, ErrUnfinished) || !strings.Contains(err.Error(), "did not answer in 1m") {
				r.Errorf("got %v", err)
			}
			r.wantRecord(true)
		})
	}
}

func TestARerunIsNoBolderWhereverTheFirstRunStopped(t *testing.T) {
	for _, kind := range []providertest.Kind{providertest.FailBefore, providertest.FailAfter, providertest.Crash} {
		for failing := 1; failing <= 14; failing++ {
			withRig(t, func(r *rig) {
				// In each model the instance that is to go carries the mode that spares the other.
				r.plant("goes", destroyed)
				r.plant("stray", harvest.Marks{Mode: harvest.ModeAll, Stray: true})
				r.plantTags(provider.Tags{Controller: "c", Model: "n", Token: "goes-too", Marks: harvest.Marks{Mode: harvest.ModeUnknown, Stray: true}})
				r.plantTags(provider.Tags{Controller: "c", Model: "n", Token: "used", Marks: harvest.Marks{Mode: harvest.ModeAll}})
				ctx, crash := context.WithCancel(r.Context())
				defer crash()
				r.faults.OnCrash(crash)
				n := 0
				r.faults.SetPlan(func(providertest.Call) (fault providertest.Fault) {
					if n++; n == failing {
						fault.Kind = kind
					}
					return fault
				})
				if _, err := r.job().Kill(ctx, timeout); err != nil {
					r.faults.SetPlan(nil)
					r.kill()
				}
				r.wantCloud("stray used+")
			})
		}
	}
}

func TestAFailedMarkHoldsBackOnlyItsOwnModel(t *testing.T) {
	withRig(t, func(r *rig) {
		r.plant("stray", harvest.Marks{Mode: harvest.ModeUnknown, Stray: true})
		r.plant("used", harvest.Marks{Mode: harvest.ModeAll})
		r.plantTags(provider.Tags{Controller: "c", Model: "other", Token: "other", Marks: destroyed})
		r.fail("Mark", "used", providertest.FailBefore)
		r.wantFates("used:keep stray:destroy controller:destroy", r.killFails().Failed)
		r.wantCloud("used stray controller")
	})
}

func TestCallsOnTheCloudOverlapUpToABound(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range 3 * maxCalls {
			r.plant(fmt.Sprint(i), destroyed)
		}
		r.faults.SetPlan(func(call providertest.Call) (fault providertest.Fault) {
			if call.Op == "Destroy" {
				fault.Kind = providertest.Hang
			}
			return fault
		})
		go func() {
			synctest.Wait()
			r.same(maxCalls, r.faults.Count("Destroy"))
			r.faults.SetPlan(nil)
			r.faults.Release()
		}()
		r.kill()
		r.wantCloud("")
	})
}
