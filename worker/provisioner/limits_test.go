package provisioner_test

import (
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/provisioner"
)

// newSlowRig tries nothing a second time while a test lasts.
func newSlowRig(t *testing.T) *rig {
	t.Parallel()
	return startRig(t, statetest.New(t), providertest.NewFake(), provisioner.Pace{Backoff: worker.Backoff{Min: time.Hour, Max: time.Hour}})
}

func gaveUp(m state.Machine) bool { return m.GaveUp }

func TestACredentialThatCanOnlyListDoesNotDefeatTheBackoff(t *testing.T) {
	r := newSlowRig(t)
	r.fail(refusal(provider.ErrCredential), "Start")
	for range 3 {
		r.awaitMachine(r.add(), "was refused", state.Machine.StartFailed)
		r.await("the credential has listed", func(m state.Model) bool { return !m.Ledger().Survey().Rejected })
	}
	if n := r.cloud.Count("Start"); n != 3 {
		t.Errorf("%d starts for 3 machines", n)
	}
}

func TestAStartThatAlwaysCrashesIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.fail(fault{Kind: providertest.Crash}, "Start")
	contains(t, r.awaitMachine(r.add(), "has given up", gaveUp).Trouble, "stopped during the start")
	r.await("nothing is left", func(state.Model) bool { return len(r.instances()) == 0 })
}

func TestAnAgentThatDoesNotComeFailsItsMachine(t *testing.T) {
	r := newRig(t)
	r.setMode(harvest.ModeNone)
	late, retried, removed := r.addStarted(), r.addStarted(), r.addStarted()
	r.configure("provisioning-timeout", "1s")
	r.restart()
	for _, m := range []state.Machine{late, retried, removed} {
		blocker := r.awaitBlocker(m.ID)
		contains(t, blocker.Reason+blocker.Remedy, m.InstanceID+" has not connected within 1s (provisioning-timeout)", "retry-provisioning "+m.ID)
	}
	if n := len(r.instances()); n != 3 {
		t.Errorf("%d instances are there to be inspected", n)
	}
	r.configure("provisioning-timeout", "1h")

	check(t, r.enrol(late.ID, late.InstanceID))
	r.awaitMachine(late.ID, "is well", func(m state.Machine) bool { return !m.GaveUp && m.Trouble == "" })

	r.Change(func(tx state.ModelTx) error { return tx.RetryProvisioning(retried.ID) })
	if err := r.enrol(retried.ID, retried.InstanceID); !errors.Is(err, errors.Unauthorized) {
		t.Errorf("the enrolment of the instance that was replaced: %v", err)
	}
	r.remove(removed.ID, state.Force{}, false)
	replacement := r.awaitMachine(retried.ID, "has started again", started)
	r.await("the failed instances have gone, whatever the mode", func(state.Model) bool {
		all := r.instances()
		return len(all) == 2 && all[0].ID == late.InstanceID && all[1].ID == replacement.InstanceID
	})
}

func TestAMarkWhoseAnswerWasLostIsNotTrusted(t *testing.T) {
	r := newSlowRig(t)
	r.setMode(harvest.ModeNone)
	m := r.addStarted()
	r.cloud.SetPlan(func(c providertest.Call) fault {
		return map[string]fault{"Mark": {Kind: providertest.FailAfter}, "Instances": refusal(nil)}[c.Op]
	})
	r.setMode(harvest.ModeDestroyed)
	r.await("the mark has failed", func(m state.Model) bool { return m.Ledger().Resources()[0].Trouble != "" })
	r.setMode(harvest.ModeNone)
	if instance, _ := r.instance(m.InstanceID); len(r.Scope.Ledger().Unmarked()) != 1 {
		t.Errorf("the ledger trusts an instance that is marked %+v", instance.Tags.Marks)
	}
}

func TestAFailedStartsLeftoverIsNotBlamedOnItsMachine(t *testing.T) {
	r := newRig(t)
	first := fault{Kind: providertest.FailAfter}
	r.cloud.SetPlan(func(c providertest.Call) (f fault) {
		switch c.Op {
		case "Start":
			f, first = first, f
		case "Destroy":
			f = refusal(nil)
		}
		return f
	})
	r.addStarted()
	if blocker := r.awaitBlocker(); blocker.Remedy != "Reeve keeps trying" {
		t.Errorf("got %+v", blocker)
	}
}
