package provisioner_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

var schedules = flag.Int("schedules", 40, "how many random schedules to run")

// Each seed fixes a schedule's steps. How they interleave with the workers is
// left to chance, so what is checked must hold for any interleaving.
func TestRandomSchedules(t *testing.T) {
	const lanes = 2
	for lane := range lanes {
		t.Run("lane", func(t *testing.T) {
			t.Parallel()
			c, fake := statetest.NewController(t), providertest.NewFake()
			for seed := lane; seed < *schedules && !t.Failed(); seed += lanes {
				t.Run("seed "+strconv.Itoa(seed), func(t *testing.T) {
					s := &schedule{
						rig:  startRig(t, c.AddModel(t, "m"+strconv.Itoa(seed)), fake, brisk),
						rand: rand.New(rand.NewPCG(uint64(seed), 0)), mode: harvest.ModeDestroyed,
						want: map[string]fate{}, vanished: map[string]bool{},
					}
					fake.OnDestroy(s.destroyed)
					s.run()
				})
			}
		})
	}
}

// fate is what the table in the manual says of an instance. The test works it
// out for itself, and never asks harvest.Decide.
type fate string

const (
	inUse   fate = "in use"
	kept    fate = "kept"
	doomed  fate = "doomed"
	stray   fate = "a stray that no mode has doomed"
	exposed fate = "a stray that a mode may have doomed"
	foreign fate = "foreign"
)

type schedule struct {
	*rig
	rand     *rand.Rand
	mode     harvest.Mode
	vanished map[string]bool

	mu sync.Mutex
	// want is by token. One that is not listed belongs to a start that has not
	// been seen to succeed.
	want map[string]fate
}

func (s *schedule) expect(token string, f fate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.want[token] = f
}

func (s *schedule) expected(token string) fate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.want[token]
}

// destroyed hears of each instance that Reeve destroys.
func (s *schedule) destroyed(i provider.Instance) {
	f := s.expected(i.Tags.Token)
	if f == kept || f == stray || f == foreign || f == inUse || i.Tags.Kept && f != doomed {
		s.t.Errorf("destroyed %+v, which is %s", i, f)
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (s *schedule) run() {
	for range 20 {
		pick(s.rand,
			s.addMachine, s.addMachine, s.addMachine, s.addMachine, s.removeMachine, s.removeMachine, s.changeMode, s.plant, s.vanish,
			s.breakCloud, s.breakCloud, s.heal, s.land, s.restart, s.letWorkersRun, s.letWorkersRun, s.letWorkersRun, s.rehearseRemoval,
		)()
	}
	s.settle()
	s.plant()
	s.rehearse(func(tx state.ModelTx) error {
		tx.Destroy(state.ModelEntry{Lifecycle: state.Lifecycle{Life: state.Dying}})
		return nil
	}, s.destroyModel)
	s.releaseAll()
}

func (s *schedule) addMachine() { s.add() }

// letWorkersRun waits for a few commits, behind which the workers' own queue.
func (s *schedule) letWorkersRun() {
	for range 3 {
		s.Change(func(tx state.ModelTx) error {
			for _, m := range tx.Machines() {
				if m.Life == state.Alive && started(m) {
					s.expect(m.Token, inUse)
				}
			}
			return tx.Configure(nil)
		})
	}
}

// removing notes what a removal means for a machine's instance.
func (s *schedule) removing(m state.Machine, keep bool) {
	switch {
	case m.Life != state.Alive || m.Token == "":
	case keep || started(m) && (s.mode == harvest.ModeNone || s.mode == harvest.ModeUnknown):
		s.expect(m.Token, kept)
	default:
		s.expect(m.Token, doomed)
	}
}

func (s *schedule) chooseRemoval() func(state.ModelTx, bool) error {
	n, force, keep := s.rand.Int(), state.Force{Forced: s.rand.IntN(2) == 0}, s.rand.IntN(3) == 0
	return func(tx state.ModelTx, really bool) error {
		machines := tx.Machines()
		if len(machines) == 0 {
			return nil
		}
		m := machines[n%len(machines)]
		if really {
			s.removing(m, keep)
		}
		return remove(tx, m.ID, force, keep && m.Life == state.Alive)
	}
}

func (s *schedule) removeMachine() {
	removal := s.chooseRemoval()
	s.Change(func(tx state.ModelTx) error { return removal(tx, true) })
}

func (s *schedule) rehearseRemoval() {
	s.settle()
	s.plant()
	removal := s.chooseRemoval()
	if len(s.Snapshot().Machines()) == 0 {
		return
	}
	s.rehearse(func(tx state.ModelTx) error { return removal(tx, false) }, func() {
		s.Change(func(tx state.ModelTx) error { return removal(tx, true) })
		s.settle()
	})
}

func (s *schedule) harvestsStrays() bool {
	return s.mode == harvest.ModeAll || s.mode == harvest.ModeUnknown
}

func (s *schedule) changeMode() {
	s.mode = pick(s.rand, harvest.ModeDestroyed, harvest.ModeAll, harvest.ModeUnknown, harvest.ModeNone)
	s.mu.Lock()
	for token, f := range s.want {
		if f == stray && s.harvestsStrays() {
			s.want[token] = exposed
		}
	}
	s.mu.Unlock()
	s.setMode(s.mode)
}

func (s *schedule) plant() {
	tags := provider.Tags{Controller: s.Entry.Controller, Model: s.Entry.UUID, Machine: "0", Token: fmt.Sprint("planted", s.rand.Int())}
	f := stray
	switch s.rand.IntN(6) {
	case 0:
		f, tags.Controller = foreign, "another"
	case 1:
		f, tags.Model = foreign, s.Controller.Seed.ModelUUID
	case 2:
		f, tags.Kept = kept, true
	default:
		if s.harvestsStrays() {
			f = exposed
		}
	}
	s.expect(tags.Token, f)
	s.fake.Plant(tags)
}

func (s *schedule) vanish() {
	if all, n := s.instances(), s.rand.Int(); len(all) > 0 {
		s.vanished[all[n%len(all)].Tags.Token] = true
		s.fake.Vanish(all[n%len(all)].ID)
	}
}

func (s *schedule) breakCloud() {
	dice := rand.New(rand.NewPCG(s.rand.Uint64(), 0))
	s.cloud.SetPlan(func(c providertest.Call) fault {
		f := pick(dice, fault{}, fault{}, fault{}, fault{}, refusal(nil), fault{Kind: providertest.FailAfter}, fault{Kind: providertest.Hang},
			fault{Kind: providertest.Crash}, refusal(pick[error](dice, provider.ErrCapacity, provider.ErrCredential, provider.ErrPermanent)))
		if c.Op == "Start" && dice.IntN(6) == 0 {
			f = fault{Kind: providertest.LandLate}
		}
		return f
	})
}

func (s *schedule) land() {
	_, err := s.cloud.Land()
	check(s.t, err)
}

// settle ends all faults, and waits until the cloud is as the table says.
func (s *schedule) settle() {
	s.t.Helper()
	s.heal()
	var wrong string
	defer func() {
		if wrong != "" {
			s.t.Log(wrong)
		}
	}()
	s.await("all is as it should be", func(m state.Model) bool {
		for _, machine := range m.Machines() {
			if machine.GaveUp {
				s.Change(func(tx state.ModelTx) error { return tx.RetryProvisioning(machine.ID) })
			}
		}
		s.cloud.Release()
		s.land()
		wrong = s.amiss(m.Machines(), m.Ledger())
		return wrong == ""
	})
}

// amiss returns the first thing that keeps the cloud from being at rest.
func (s *schedule) amiss(machines []state.Machine, ledger state.Ledger) string {
	if len(ledger.Unfinished()) > 0 || ledger.Survey().Due {
		return fmt.Sprintf("work remains: %+v, %+v", ledger.Unfinished(), ledger.Survey())
	}
	instances, entries := s.instances(), ledger.Resources()
	for _, m := range machines {
		has := slices.ContainsFunc(instances, func(i provider.Instance) bool { return i.ID == m.InstanceID })
		if m.Life != state.Alive || !started(m) || !has && !s.vanished[m.Token] {
			return fmt.Sprintf("machine %+v has no instance", m)
		}
		s.expect(m.Token, inUse)
	}
	for _, i := range instances {
		f, want := s.expected(i.Tags.Token), harvest.Unknown
		switch {
		case f == inUse:
			want = harvest.InUse
		case f == kept:
			want = harvest.Kept
		case f != stray && (f != exposed || s.harvestsStrays()):
			return fmt.Sprintf("%+v is leaked, or a machine's second (%s)", i, f)
		}
		if !slices.ContainsFunc(entries, func(r state.Resource) bool { return r.InstanceID == i.ID && r.State == want }) {
			return fmt.Sprintf("%+v is not reported as %s", i, want)
		}
		if i.Tags.Mode != s.mode || i.Tags.Kept != (f == kept) {
			return fmt.Sprintf("%+v is %s under mode %s, and is not marked so", i, f, s.mode)
		}
	}
	return ""
}

// rehearse checks that a real run does what its dry run said.
func (s *schedule) rehearse(removal func(state.ModelTx) error, really func()) {
	asked := s.Scope.Ledger()
	listing, err := provider.List(s.t.Context(), s.fake, s.Entry.Controller)
	check(s.t, err)
	planned, before := map[string]string{}, s.Snapshot().Machines()
	check(s.t, s.Scope.Rehearse(s.t.Context(), func(tx state.ModelTx) error {
		tx.EditLedger().Reconcile(asked, listing)
		steps, err := tx.Foresee(removal)
		for _, step := range steps {
			planned[step.Kind+" "+step.ID] = step.Fate
		}
		return err
	}))
	really()
	for id := range listing {
		plan := planned["instance "+id]
		instance, there := s.instance(id)
		if there == (plan == "destroy") || plan == "keep" && !instance.Tags.Kept || instance.Tags.Kept && !listing[id].Kept && plan != "keep" {
			s.t.Errorf("the plan for %s was %q, and it is now %+v", id, plan, instance)
		}
	}
	for _, m := range before {
		if _, err := s.Snapshot().Machine(m.ID); (err != nil) != (planned["machine "+m.ID] == "remove") {
			s.t.Errorf("the plan for machine %s was %q, and looking for it gives %v", m.ID, planned["machine "+m.ID], err)
		}
	}
}

func (s *schedule) destroyModel() {
	for _, m := range s.Snapshot().Machines() {
		s.removing(m, false)
	}
	s.destroy(state.Force{})
	if s.rand.IntN(2) == 0 {
		s.restart()
	}
	s.awaitDead()
	s.awaitSweeper("the handed-over ledger is at rest", func(l state.Ledger) bool { return s.amiss(nil, l) == "" })
}

// releaseAll checks that what was left can be removed, one by one.
func (s *schedule) releaseAll() {
	check(s.t, s.Controller.Scope.ChangeLedger(s.t.Context(), func(tx state.LedgerTx) error {
		for _, r := range tx.Resources() {
			if r.InstanceID != "" {
				s.expect(r.Token, doomed)
				if _, err := tx.Release(r.InstanceID); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	s.awaitSweeper("all has been released", func(l state.Ledger) bool { return len(s.instances())+len(l.Unfinished()) == 0 })
	for _, i := range s.fake.All() {
		if i.Tags.Mode != "" {
			s.t.Errorf("%+v is foreign, and was marked", i)
		}
		s.fake.Vanish(i.ID)
	}
}
