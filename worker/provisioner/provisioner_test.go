package provisioner_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

type fault = providertest.Fault

func refusal(err error) fault { return fault{Kind: providertest.FailBefore, Err: err} }

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
	}
}

func TestEachFaultOnEachCallEndsWithOneInstanceAndThenNone(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	impatient := brisk
	impatient.CallTimeout = 200 * time.Millisecond
	for _, op := range []string{"Start", "Instances", "Instance", "Mark", "Destroy"} {
		for _, kind := range []providertest.Kind{providertest.FailBefore, providertest.FailAfter, providertest.Hang, providertest.Crash} {
			t.Run(op+" "+kind.String(), func(t *testing.T) {
				r := startRig(t, c.AddModel(t, strings.ToLower(op+kind.String())), providertest.NewFake(), impatient)
				if op == "Start" && kind == providertest.Hang {
					r.configure("provisioning-timeout", "1s")
				}
				r.failOnce(op, fault{Kind: kind})
				m := r.addStarted()
				r.setMode(harvest.ModeAll)
				r.await("the one instance carries the mode", func(state.Model) bool {
					all := r.instances()
					return len(all) == 1 && all[0].ID == m.InstanceID && all[0].Tags.Mode == harvest.ModeAll
				})
				r.destroy(state.Force{})
				r.awaitDead()
				if left := r.instances(); len(left) > 0 {
					t.Errorf("left %v", left)
				}
			})
		}
	}
}

func TestACreateThatLandsLateCannotEnrolAndIsDestroyed(t *testing.T) {
	r := newRig(t)
	r.setMode(harvest.ModeNone)
	r.failOnce("Start", fault{Kind: providertest.LandLate})
	m := r.addStarted()
	late, err := r.cloud.Land()
	check(t, err)
	if err := r.enrol(m.ID, late[0].ID); !errors.Is(err, errors.Unauthorized) {
		t.Errorf("the late instance's enrolment: %v", err)
	}
	check(t, r.enrol(m.ID, m.InstanceID))
	r.await("only the second is left", func(state.Model) bool { return len(r.instances()) == 1 && r.instances()[0].ID == m.InstanceID })
}

func TestACreateIsSweptAfterItsModelHasGone(t *testing.T) {
	r := newRig(t)
	r.failOnce("Start", fault{Kind: providertest.LandLate})
	r.addStarted()
	r.destroy(state.Force{})
	r.awaitDead()
	if late, err := r.cloud.Land(); len(late) != 1 {
		t.Fatalf("landed %v, %v", late, err)
	}
	r.awaitSweeper("it has been destroyed", func(state.Ledger) bool { return len(r.instances()) == 0 })
}

func TestADeletedProjectIsShownAndForceGetsPastIt(t *testing.T) {
	r := newRig(t)
	m := r.addStarted()
	r.fail(refusal(errors.New("project not found")))
	r.destroy(state.Force{})
	r.awaitMachine(m.ID, "is dead", func(m state.Machine) bool { return m.Life == state.Dead })
	blocker := r.awaitBlocker(m.ID)
	contains(t, blocker.Reason+blocker.Remedy, "project not found", "reeve destroy-model admin/test --force")

	r.destroy(state.Force{Forced: true, Grace: time.Hour})
	r.awaitDead()
	if left := r.Controller.Scope.Ledger().Unfinished(); len(left) != 1 || left[0].InstanceID != m.InstanceID {
		t.Fatalf("the controller's ledger has %v", left)
	}
	r.heal()
	r.awaitSweeper("the sweeper has finished the job", func(l state.Ledger) bool { return len(r.instances())+len(l.Resources()) == 0 })
}

func TestARevokedCredentialPausesTeardownAndANewOneResumesIt(t *testing.T) {
	r := newRig(t)
	m := r.addStarted()
	r.fail(refusal(fmt.Errorf("%w: 401", provider.ErrCredential)))
	r.destroy(state.Force{})
	r.awaitMachine(m.ID, "is dead", func(m state.Machine) bool { return m.Life == state.Dead })
	contains(t, r.awaitBlocker(m.ID).Reason, "waiting for a valid credential", "401")
	r.heal()
	r.awaitDead()
	if left := r.instances(); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestARejectedCredentialCostsAMachineNoAttempts(t *testing.T) {
	r := newRig(t)
	r.fail(refusal(provider.ErrCredential), "Start")
	id := r.add()
	r.await("many starts have been refused", func(state.Model) bool { return r.cloud.Count("Start") > 12 })
	r.heal()
	if m := r.awaitMachine(id, "has started", started); m.Attempts != 0 {
		t.Errorf("%d attempts were counted", m.Attempts)
	}
}

func TestWedgedRemovalsStopNoStartAndForceEscalatesThem(t *testing.T) {
	r := newRig(t)
	r.configure("num-provision-workers", "1")
	wedged := r.addStarted()
	r.fail(fault{Kind: providertest.Hang}, "Destroy")
	r.remove(wedged.ID, state.Force{}, false)
	r.addStarted()
	r.awaitMachine(wedged.ID, "is still there", func(m state.Machine) bool { return m.Life == state.Dead })
	if err := r.Scope.Change(t.Context(), func(tx state.ModelTx) error { return tx.KeepInstance(wedged.ID) }); !errors.Is(err, errors.NotValid) {
		t.Errorf("keeping a doomed instance: %v", err)
	}
	r.remove(wedged.ID, forced, false)
	r.awaitMachine(wedged.ID, "has gone", gone)
}

func TestRemovingAMachineCutsItsStartShort(t *testing.T) {
	r := newRig(t)
	r.fail(fault{Kind: providertest.Hang}, "Start")
	id := r.add()
	r.awaitMachine(id, "is starting", func(m state.Machine) bool { return m.Token != "" })
	r.remove(id, state.Force{}, false)
	r.awaitMachine(id, "has gone", gone)
}

func TestAnInstanceKeptWhileTheCloudIsDownSurvivesModeAll(t *testing.T) {
	r := newRig(t)
	m := r.addStarted()
	r.fail(refusal(nil))
	r.remove(m.ID, forced, true)
	r.awaitMachine(m.ID, "has gone", gone)
	r.setMode(harvest.ModeAll)
	r.restart()
	r.heal()
	r.destroy(state.Force{})
	r.awaitDead()
	if instance, _ := r.instance(m.InstanceID); !instance.Tags.Kept {
		t.Errorf("the instance is %+v", instance)
	}
}

func TestAnIDThatTheCloudUsedAgainIsNotDestroyed(t *testing.T) {
	t.Parallel()
	m, fake := statetest.New(t), providertest.NewFake()
	var id string
	m.Change(func(tx state.ModelTx) error {
		for _, token := range []string{"first", "second"} {
			machine, _ := tx.AddMachine(state.NewMachine{})
			tags, err := tx.BeginStart(machine, token, "")
			if err != nil {
				return err
			}
			if token == "first" {
				next := tags
				next.Machine, next.Token = "1", "second"
				id = fake.Plant(next).ID
			}
			tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: id})
		}
		return tx.DestroyMachine("0", state.Force{})
	})
	r := startRig(t, m, fake, brisk)
	r.awaitMachine("0", "has gone", gone)
	if _, ok := r.instance(id); !ok {
		t.Error("machine 1 has lost its instance")
	}
}

func TestStartsAreBoundedAndAllEndInSuccess(t *testing.T) {
	r := newRig(t)
	r.configure("num-provision-workers", "4")
	tried := map[string]bool{}
	r.cloud.SetPlan(func(c providertest.Call) (f fault) {
		if c.Op == "Start" && !tried[c.Tags.Machine] {
			tried[c.Tags.Machine], f = true, refusal(errors.New("503"))
		}
		return f
	})
	r.Change(func(tx state.ModelTx) (err error) {
		for range 50 {
			_, err = tx.AddMachine(state.NewMachine{})
		}
		return err
	})
	r.await("all have started", func(m state.Model) bool {
		if open := slices.DeleteFunc(m.Ledger().Resources(), func(r state.Resource) bool { return !r.Open }); len(open) > 4 {
			t.Errorf("%d starts at once", len(open))
		}
		return !slices.ContainsFunc(m.Machines(), func(m state.Machine) bool { return !started(m) })
	})
	if n := len(r.instances()); n != 50 {
		t.Errorf("%d instances", n)
	}
}

func TestAMachineGivesUpUntilItIsRetried(t *testing.T) {
	r := newRig(t)
	for i, tc := range []struct {
		err      error
		attempts int
	}{{provider.ErrPermanent, 1}, {provider.ErrCapacity, 10}, {errors.New("503"), 10}} {
		r.fail(refusal(tc.err), "Start")
		id := r.add()
		blocker := r.awaitBlocker(id)
		contains(t, blocker.Reason+blocker.Remedy, tc.err.Error(), "reeve retry-provisioning "+strconv.Itoa(i))
		if m, _ := r.Snapshot().Machine(id); m.Attempts != tc.attempts || !blocker.Failed {
			t.Errorf("%v: gave up after %d attempts", tc.err, m.Attempts)
		}
		r.heal()
		r.Change(func(tx state.ModelTx) error { return tx.RetryProvisioning(id) })
		r.awaitMachine(id, "has started", started)
	}
}

func TestAnInstanceThatVanishesIsShownAndNotReplaced(t *testing.T) {
	r := newRig(t)
	m := r.addStarted()
	r.fake.Vanish(m.InstanceID)
	blocker := r.awaitBlocker(m.ID)
	contains(t, blocker.Reason+blocker.Remedy, m.InstanceID+" is no longer in the cloud", "reeve remove-machine 0 --force")
	r.remove(m.ID, state.Force{}, false)
	r.awaitMachine(m.ID, "has gone", gone)
	if n := r.cloud.Count("Start"); n != 1 {
		t.Errorf("%d starts", n)
	}
}

func TestAListThatWasOvertakenSaysNothingOfWhatChanged(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	asked := m.Scope.Ledger()
	m.Deploy("db", 1)
	m.Provision()
	m.Change(func(tx state.ModelTx) error {
		return tx.Configure(map[string]string{"provisioner-harvest-mode": "all"})
	})
	m.Change(func(tx state.ModelTx) error {
		tx.EditLedger().Reconcile(asked, harvest.Listing{})
		return nil
	})
	if ledger := m.Scope.Ledger(); ledger.Resources()[0].Missing || !ledger.Survey().Due {
		t.Errorf("got %+v and %+v", ledger.Resources(), ledger.Survey())
	}
}
