package provisioner_test

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/provisioner"
	"github.com/reeve-project/reeve/worker/undertaker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

var (
	check  = statetest.Check
	forced = state.Force{Forced: true}
	brisk  = provisioner.Pace{Backoff: worker.Backoff{Min: time.Millisecond, Max: 10 * time.Millisecond}, SurveyEvery: 20 * time.Millisecond}
)

// rig is a model with its provisioner and undertaker, and the controller's
// sweeper, on a cloud that can be made to fail.
type rig struct {
	*statetest.Model
	t     *testing.T
	fake  *providertest.Fake
	cloud *providertest.Faulty
	// front, if set, stands before cloud.
	front   provider.Provider
	pace    provisioner.Pace
	agents  *presence.Model
	workers worker.Worker
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return startRig(t, statetest.New(t), providertest.NewFake(), brisk)
}

func startRig(t *testing.T, m *statetest.Model, fake *providertest.Fake, pace provisioner.Pace) *rig {
	r := &rig{Model: m, t: t, fake: fake, cloud: providertest.NewFaulty(fake), pace: pace, agents: new(presence.Registry).Model("")}
	r.start()
	return r
}

// start runs the workers, and runs them afresh whenever the cloud crashes them.
func (r *rig) start() {
	cfg := provisioner.Config{Cloud: cmp.Or[provider.Provider](r.front, r.cloud), Pace: r.pace, Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("")}
	model := provisioner.Model{ModelScope: r.Scope, Agents: r.agents, Equip: func(spec *provider.Spec, nonce string) error {
		spec.Seed = []byte(nonce)
		return nil
	}}
	r.workers = statetest.Own(r.t, worker.Go(func(ctx context.Context, _ *worker.Group) error {
		for ctx.Err() == nil {
			life, crash := context.WithCancel(ctx)
			r.cloud.OnCrash(crash)
			var wg sync.WaitGroup
			for _, w := range []worker.Worker{
				provisioner.Start(cfg, model), provisioner.StartSweeper(cfg, r.Controller.Scope), undertaker.Start(r.Controller.Scope, model.ModelScope),
			} {
				wg.Go(func() {
					if err := worker.Run(life, w); err != nil {
						r.t.Errorf("a worker failed: %v", err)
					}
				})
			}
			wg.Wait()
		}
		return nil
	}))
}

// restart loses all that is not in the database.
func (r *rig) restart() {
	check(r.t, worker.Stop(r.workers))
	r.Reload()
	r.start()
}

func (r *rig) await(what string, holds func(state.Model) bool) state.Model {
	r.t.Helper()
	return statetest.Await(r.t, r.Scope, what, holds)
}

func (r *rig) awaitMachine(id, what string, holds func(state.Machine) bool) (machine state.Machine) {
	r.t.Helper()
	r.await("machine "+id+" "+what, func(m state.Model) bool {
		machine, _ = m.Machine(id)
		return holds(machine)
	})
	return machine
}

func started(m state.Machine) bool { return m.InstanceID != "" }
func gone(m state.Machine) bool    { return m.ID == "" }

func (r *rig) add() (id string) {
	r.Change(func(tx state.ModelTx) (err error) {
		id, err = tx.AddMachine(state.NewMachine{})
		return err
	})
	return id
}

func (r *rig) addStarted() state.Machine { return r.awaitMachine(r.add(), "has started", started) }

// enrol plays the agent on an instance.
func (r *rig) enrol(machine, instance string) error {
	return r.Scope.Change(r.t.Context(), func(tx state.ModelTx) error { return tx.Enrol(machine, string(r.fake.Seed(instance)), secret.New()) })
}

func remove(tx state.ModelTx, id string, force state.Force, keep bool) error {
	if keep {
		if err := tx.KeepInstance(id); err != nil {
			return err
		}
	}
	return tx.DestroyMachine(id, force)
}

func (r *rig) remove(id string, force state.Force, keep bool) {
	r.Change(func(tx state.ModelTx) error { return remove(tx, id, force, keep) })
}

func (r *rig) configure(key, value string) {
	r.Change(func(tx state.ModelTx) error { return tx.Configure(map[string]string{key: value}) })
}

func (r *rig) setMode(mode harvest.Mode) { r.configure(modelconfig.HarvestModeKey, string(mode)) }

func (r *rig) destroy(force state.Force) {
	check(r.t, r.Controller.Scope.Change(r.t.Context(), func(tx state.ControllerTx) error { return tx.DestroyModel(r.Entry.UUID, force) }))
}

func (r *rig) awaitDead() {
	r.t.Helper()
	statetest.Await(r.t, r.Controller.Scope, "the model is dead", func(c state.Controller) bool {
		entry, _ := c.Model(r.Entry.UUID)
		return entry.Life == state.Dead
	})
}

// awaitSweeper waits until the cloud and the controller's ledger are as described.
func (r *rig) awaitSweeper(what string, holds func(state.Ledger) bool) {
	r.t.Helper()
	statetest.Await(r.t, r.Controller.Scope, what, func(state.Controller) bool { return holds(r.Controller.Scope.Ledger()) })
}

// fail makes each call of the given ops, or of any, go wrong.
func (r *rig) fail(fault providertest.Fault, ops ...string) {
	r.cloud.SetPlan(func(c providertest.Call) providertest.Fault {
		if len(ops) == 0 || slices.Contains(ops, c.Op) {
			return fault
		}
		return providertest.Fault{}
	})
}

// failOnce makes the next call of op go wrong.
func (r *rig) failOnce(op string, fault providertest.Fault) {
	r.cloud.SetPlan(func(c providertest.Call) (f providertest.Fault) {
		if c.Op == op {
			f, fault = fault, f
		}
		return f
	})
}

func (r *rig) heal() {
	r.cloud.SetPlan(nil)
	r.cloud.Release()
}

// instances lists those that are tagged for the model.
func (r *rig) instances() []provider.Instance {
	return slices.DeleteFunc(r.fake.All(), func(i provider.Instance) bool {
		return i.Tags.Model != r.Entry.UUID || i.Tags.Controller != r.Entry.Controller
	})
}

func (r *rig) instance(id string) (provider.Instance, bool) {
	instance, err := r.fake.Instance(context.Background(), id)
	return instance, err == nil
}

// awaitBlocker waits until a chain of causes ends in a remedy, and returns its last link.
func (r *rig) awaitBlocker(name ...string) (blocker state.Why) {
	r.t.Helper()
	r.await("something has a remedy", func(m state.Model) bool {
		blocker, _ = m.Why(r.agents, name...)
		for blocker.Remedy == "" && blocker.Blocked() {
			blocker = blocker.Causes[slices.IndexFunc(blocker.Causes, state.Why.Blocked)]
		}
		return blocker.Remedy != ""
	})
	return blocker
}
