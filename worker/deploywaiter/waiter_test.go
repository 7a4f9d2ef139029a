package deploywaiter_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/deploywaiter"
	"github.com/reeve-project/reeve/worker/provisioner"
)

func TestMain(m *testing.M) { statetest.Main(m) }

// never is an installation that ends only when the test says.
const never = 1000 * time.Hour

// rig is a model with its provisioner and deploy waiter, on a simulated MAAS.
type rig struct {
	*statetest.Model
	t       testing.TB
	sim     *maastest.Server
	cloud   *maas.Cloud
	workers []worker.Worker
}

func newRig(t testing.TB, nodes ...maastest.Node) *rig {
	r := &rig{Model: statetest.New(t), t: t, sim: maastest.New(maastest.Config{Nodes: nodes})}
	var err error
	r.cloud, err = maas.NewWithTransport(maastest.Site(maastest.Endpoint), maastest.Credential(maastest.Key), r.sim.Transport())
	statetest.Check(t, err)
	return r
}

func quiet() loggo.Logger { return loggo.NewContext(loggo.CRITICAL).GetLogger("") }

func (r *rig) startProvisioner() {
	r.workers = append(r.workers, statetest.Own(r.t, provisioner.Start(
		provisioner.Config{Cloud: r.cloud, Logger: quiet(), Pace: provisioner.Pace{Backoff: worker.Backoff{Min: time.Millisecond, Max: 10 * time.Millisecond}}},
		provisioner.Model{ModelScope: r.Scope, Agents: new(presence.Registry).Model(""), Equip: func(spec *provider.Spec, nonce string) error {
			spec.UserData = []byte(nonce)
			return nil
		}},
	)))
}

func (r *rig) startWaiter(cloud provider.Provider, pollEvery time.Duration) {
	r.workers = append(r.workers, statetest.Own(r.t, deploywaiter.Start(deploywaiter.Config{Model: r.Scope, Cloud: cloud, Logger: quiet(), PollEvery: pollEvery})))
}

func (r *rig) start() {
	r.startProvisioner()
	r.startWaiter(r.cloud, 5*time.Millisecond)
}

func (r *rig) stop() {
	for _, w := range r.workers {
		statetest.Check(r.t, worker.Stop(w))
	}
	r.workers = nil
}

func (r *rig) add(placement string) {
	r.Change(func(tx state.ModelTx) error {
		_, err := tx.AddMachine(state.NewMachine{Placement: placement})
		return err
	})
}

// await waits for a machine's instance status to have some words.
func (r *rig) await(id, words string) (machine state.Machine) {
	r.t.Helper()
	statetest.Await(r.t, r.Scope, "machine "+id+" is "+words, func(m state.Model) bool {
		machine, _ = m.Machine(id)
		status := m.InstanceStatus(machine)
		return strings.Contains(status.Value+": "+status.Message, words)
	})
	return machine
}

// wantTaken looks once all that is doomed has gone.
func (r *rig) wantTaken(want ...string) {
	r.t.Helper()
	statetest.Await(r.t, r.Scope, "nothing is left to release", func(m state.Model) bool { return len(m.Ledger().Unfinished()) == 0 })
	if got := r.sim.Taken(); !slices.Equal(got, want) {
		r.t.Errorf("the nodes taken are %v, want %v", got, want)
	}
}

func (r *rig) finish(node string) { r.sim.Update(node, func(n *maastest.Node) { n.DeployTime = 0 }) }

func TestAnAgentEnrolsOnlyOnceItsNodeHasDeployed(t *testing.T) {
	t.Parallel()
	r := newRig(t, maastest.Node{DeployTime: never})
	r.start()
	r.add("")
	r.await("0", "allocating: Deploying")
	enrol := func(tx state.ModelTx) error {
		return tx.Enrol("0", string(r.sim.Node("node-1").UserData), secret.New())
	}
	if err := r.Scope.Change(t.Context(), enrol); !errors.Is(err, fault.TryAgain) {
		t.Errorf("an early agent got %v", err)
	}
	r.sim.Inject(maastest.List, maastest.Fault{Status: http.StatusBadRequest, Times: 10})
	r.finish("node-1")
	if m := r.await("0", "running"); m.Address != "192.0.2.2" || m.InstanceName != "node-1" {
		t.Errorf("the machine is %+v", m)
	}
	r.Change(enrol)
}

func TestAFailedNodeIsReleasedAndAnotherTried(t *testing.T) {
	t.Parallel()
	r := newRig(t, maastest.Node{DeployFailure: "no disk"}, maastest.Node{Cores: 4, DeployTime: never})
	r.start()
	r.add("")
	r.await("0", "(before that, node node-1 (id0001) did not deploy")
	r.finish("node-2")
	if m := r.await("0", "running"); m.InstanceName != "node-2" || m.Trouble != "" {
		t.Errorf("the machine is %+v", m)
	}
	r.wantTaken("id0002")
}

func TestANodeWhoseDeployCallFailsIsPassedOver(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]maastest.Fault{
		"dead power control": {PowerFails: true, Status: http.StatusServiceUnavailable, Times: 1},
		"no storage layout":  {Status: http.StatusBadRequest, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, maastest.Node{}, maastest.Node{Cores: 4})
			r.sim.Inject(maastest.Deploy, f)
			r.start()
			r.add("")
			statetest.Await(t, r.Scope, "the tries have ended", func(m state.Model) bool {
				machine, _ := m.Machine("0")
				return machine.GaveUp || machine.InstanceID != ""
			})
			r.wantTaken("id0002")
		})
	}
}

func TestOnlyThreeNodesMayRefuseToDeploy(t *testing.T) {
	t.Parallel()
	r := newRig(t, make([]maastest.Node, 5)...)
	r.sim.Inject(maastest.Deploy, maastest.Fault{Status: http.StatusBadRequest})
	r.start()
	r.add("")
	r.await("0", "provisioning error")
	if n := r.sim.Calls(maastest.Deploy); n != 3 {
		t.Errorf("%d nodes were tried", n)
	}
	r.wantTaken()
}

func TestOnlyThreeNodesAreTried(t *testing.T) {
	t.Parallel()
	r := newRig(t, slices.Repeat([]maastest.Node{{DeployFailure: "no disk"}}, 5)...)
	r.start()
	r.add("")
	if m := r.await("0", "provisioning error"); len(slices.Compact(m.FailedOn)) != 3 || r.sim.Calls(maastest.Deploy) != 3 {
		t.Errorf("%d deployments, on %v", r.sim.Calls(maastest.Deploy), m.FailedOn)
	}
	r.wantTaken()
}

func TestOneOfThreeNodesFailsAndIsRetriedUnderItsNumber(t *testing.T) {
	t.Parallel()
	r := newRig(t, maastest.Node{}, maastest.Node{DeployFailure: "no disk"}, maastest.Node{})
	r.start()
	url := r.AddCharm(statetest.Meta("db"))
	r.Change(func(tx state.ModelTx) error {
		return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 3, Placements: []string{"node-1", "node-2", "node-3"}})
	})
	r.await("0", "running")
	r.await("2", "running")
	if m := r.await("1", "provisioning error"); !strings.Contains(m.Trouble, "no disk") {
		t.Errorf("the reason is %q", m.Trouble)
	}
	r.wantTaken("id0001", "id0003")
	r.sim.Update("node-2", func(n *maastest.Node) { n.DeployFailure = "" })
	r.Change(func(tx state.ModelTx) error { return tx.RetryProvisioning("1") })
	r.await("1", "running")
	if units := r.Snapshot().UnitsOn("1"); len(units) != 1 || units[0].Name != "db/1" {
		t.Errorf("it has units %v", units)
	}
}

func TestRemovingAFailedMachineSparesTheOneThatHasItsNodeNow(t *testing.T) {
	t.Parallel()
	r := newRig(t, maastest.Node{DeployTime: never})
	r.startProvisioner()
	r.add("node-1")
	r.await("0", "allocating: Deploying")
	// No waiter notices, so the first machine's record still has the node.
	r.sim.Release("node-1")
	r.add("node-1")
	r.await("1", "allocating: Deploying")
	r.Change(func(tx state.ModelTx) error { return tx.DestroyMachine("0", state.Force{}) })
	r.wantTaken("id0001")
	r.finish("node-1")
	r.startWaiter(r.cloud, time.Millisecond)
	r.await("1", "running")
	if n := r.sim.Calls(maastest.Release); n > 0 {
		t.Errorf("%d releases", n)
	}
}

func TestTheDeadlineSurvivesARestartAndALateNodeStillCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t, maastest.Node{DeployTime: never})
	r.start()
	r.add("")
	began := r.await("0", "allocating: Deploying").Began
	r.stop()
	r.Reload()
	r.start()
	r.Change(func(tx state.ModelTx) error { return tx.Configure(map[string]string{"provisioning-timeout": "1"}) })
	if m := r.await("0", "provisioning error: after 1s, node node-1"); !m.Began.Equal(began) {
		t.Errorf("the wait began at %v, and then at %v", began, m.Began)
	}
	r.Change(func(tx state.ModelTx) error { return tx.Configure(nil, "provisioning-timeout") })
	r.finish("node-1")
	if m := r.await("0", "running"); !m.Began.After(began) {
		t.Error("its agent got no allowance of its own")
	}
}

// counted reports how many list calls each poll made.
type counted struct {
	*maas.Cloud
	sim   *maastest.Server
	calls chan int
}

func (c counted) Deployments(ctx context.Context, controller string, ids []string) ([]provider.Instance, error) {
	before := c.sim.Calls(maastest.Any)
	instances, err := c.Cloud.Deployments(ctx, controller, ids)
	select {
	case c.calls <- c.sim.Calls(maastest.Any) - before:
	case <-ctx.Done():
	}
	return instances, err
}

// deploying returns a rig in which that many nodes are, with no worker running.
func deploying(t testing.TB, n int) *rig {
	r := newRig(t, slices.Repeat([]maastest.Node{{DeployTime: never}}, n)...)
	r.Deploy("db", n)
	r.startProvisioner()
	statetest.Await(t, r.Scope, "all are deploying", func(m state.Model) bool { return len(m.Deploying()) == n })
	r.stop()
	return r
}

func TestOnePollCovers200Nodes(t *testing.T) {
	t.Parallel()
	r := deploying(t, 200)
	for _, n := range r.sim.Nodes() {
		r.finish(n.ID)
	}
	cloud := counted{r.cloud, r.sim, make(chan int)}
	r.startWaiter(cloud, time.Hour)
	if calls := <-cloud.calls; calls > 3 {
		t.Errorf("a poll made %d calls", calls)
	}
	statetest.Await(t, r.Scope, "all have deployed", func(m state.Model) bool { return len(m.Awaited()) == 200 })
}

// BenchmarkNoticeDeployed times the worst case: with 200 nodes deploying, one
// finishes just after a poll.
func BenchmarkNoticeDeployed(b *testing.B) {
	r := deploying(b, 200)
	r.startWaiter(r.cloud, 0)
	machines := r.Snapshot().Deploying()
	notice := func() {
		r.finish(machines[0].InstanceID)
		r.await(machines[0].ID, "running")
		machines = machines[1:]
	}
	notice()
	for b.Loop() {
		notice()
	}
}
