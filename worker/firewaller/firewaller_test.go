package firewaller_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/firewaller"
)

func TestMain(m *testing.M) { statetest.Main(m) }

// rig is a model in which web/0 has port 80 open on machine 0, beside machine 1.
// The test plays the cloud, and answers each call.
type rig struct {
	provider.Provider
	model   *statetest.Model
	t       *testing.T
	asked   chan string
	answers chan error
}

func (r *rig) SetFirewall(ctx context.Context, want provider.Firewall) error {
	text := fmt.Append(nil, want.Rules)
	for _, m := range want.Members {
		text = fmt.Append(text, " ", m.InstanceID, m.Rules)
	}
	select {
	case r.asked <- string(text):
		return <-r.answers
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rig) Subnets(context.Context) ([]network.Subnet, error) {
	return []network.Subnet{{CIDR: netip.MustParsePrefix("10.1.0.0/16"), Space: "dmz"}, {CIDR: netip.MustParsePrefix("10.2.0.0/16"), Space: "data"}}, nil
}

const untouched = "[22/tcp from 10.0.0.0/8] i-0[] i-1[]"

func newRig(t *testing.T, repairEvery time.Duration) *rig {
	t.Parallel()
	r := &rig{model: statetest.New(t), t: t, asked: make(chan string), answers: make(chan error, 1)}
	r.model.Deploy("web", 2)
	r.model.Provision()
	r.configure("ssh-allow", "10.0.0.0/8")
	run, _ := statetest.Owed(r.model.Snapshot(), "web/0")
	r.model.Change(func(tx state.ModelTx) error {
		return tx.CommitRun("web/0", hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Ports: &network.OpenPorts{network.TCP(80): {network.AllEndpoints}}}})
	})
	statetest.Own(t, firewaller.Start(firewaller.Config{
		Model: r.model.Scope, Cloud: r, RepairEvery: repairEvery, Backoff: worker.Backoff{Min: time.Millisecond, Max: time.Millisecond},
		Logger: loggo.NewContext(loggo.CRITICAL).GetLogger(""),
	}))
	r.expect(untouched, nil)
	return r
}

func (r *rig) expect(want string, answer error) {
	r.t.Helper()
	got := <-r.asked
	if r.answers <- answer; got != want {
		r.t.Fatalf("the cloud was asked for %s, want %s", got, want)
	}
}

func (r *rig) configure(key, value string) {
	r.model.Change(func(tx state.ModelTx) error { return tx.Configure(map[string]string{key: value}) })
}

func (r *rig) exposeTo(space string) {
	r.model.Change(func(tx state.ModelTx) error {
		return tx.Expose("web", map[string]state.Exposure{network.AllEndpoints: {Spaces: []string{space}}})
	})
}

func (r *rig) awaitSet() {
	r.t.Helper()
	statetest.Await(r.t, r.model.Scope, "the firewall is set", func(m state.Model) bool { return m.Firewall() == state.Firewall{} })
}

func TestTheFirewallFollowsTheModel(t *testing.T) {
	r := newRig(t, time.Hour)
	r.exposeTo("dmz")
	r.expect("[22/tcp from 10.0.0.0/8] i-0[80/tcp from 10.1.0.0/16] i-1[]", nil)
	r.configure("firewall-mode", "global")
	r.expect("[22/tcp from 10.0.0.0/8 80/tcp from 10.1.0.0/16] i-0[] i-1[]", nil)
	r.model.Change(func(tx state.ModelTx) error { return tx.DestroyUnit("web/0", state.Force{Forced: true}) })
	r.expect("[22/tcp from 10.0.0.0/8] i-1[]", nil)
	r.awaitSet()

	// It would never be set if the cloud were asked, since nobody answers.
	r.configure("firewall-mode", "none")
	r.awaitSet()
}

func TestTheFirewallIsRepairedUnasked(t *testing.T) {
	r := newRig(t, time.Millisecond)
	r.expect(untouched, nil)
	r.expect(untouched, nil)
}

func TestAFailureIsShownUntilItClears(t *testing.T) {
	r := newRig(t, time.Hour)
	const exposed = "[22/tcp from 10.0.0.0/8] i-0[80/tcp from 10.2.0.0/16] i-1[]"
	r.exposeTo("data")
	r.expect(exposed, errors.New("the quota of groups is used up"))
	model := statetest.Await(t, r.model.Scope, "the failure is recorded", func(m state.Model) bool { return m.Firewall().Trouble != "" })
	busy := fmt.Sprint(model.Unsettled(state.Goal{}, new(presence.Registry).Model("")))
	if want := "cannot set the firewall: the quota of groups is used up"; model.CloudStatus().Message != want || !strings.Contains(busy, want) {
		t.Errorf("the status is %v, and the model waits for %s", model.CloudStatus(), busy)
	}
	r.expect(exposed, nil)
	r.awaitSet()
}

func TestTheFirewallWaitsForAValidCredential(t *testing.T) {
	r := newRig(t, time.Hour)
	r.awaitSet()
	statetest.Check(t, r.model.Scope.ChangeLedger(t.Context(), func(tx state.LedgerTx) error {
		tx.CredentialRejected("401")
		return nil
	}))
	r.exposeTo("dmz")
	r.exposeTo("data")
	r.model.Change(statetest.Reap)
	r.expect("[22/tcp from 10.0.0.0/8] i-0[80/tcp from 10.2.0.0/16] i-1[]", nil)
}
