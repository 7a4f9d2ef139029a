package provisioner_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func oneHost(t *testing.T) (*estate, *host) {
	t.Parallel()
	e := newEstate(t, statetest.New(t))
	return e, e.addHost()
}

func TestAHostThatIsAwayOrWedgedDelaysOnlyItsOwnContainers(t *testing.T) {
	e, wedged := oneHost(t)
	away, well := e.addHost(), e.addHost()
	leaving := e.startContainer(away)
	e.configure("num-provision-workers", "1")
	e.configure("num-container-provision-workers", "1")
	wedged.cloud.SetPlan(func(providertest.Call) fault { return fault{Kind: providertest.Hang} })
	away.agent.Disconnect()
	stuck, waiting := e.addContainer(wedged), e.addContainer(away)
	e.remove(leaving.ID, state.Force{}, false)

	if links := e.startContainer(well).Links; len(links) != 1 || links[0].Space != "public" {
		t.Errorf("a container has the links %v, and not those that were reserved", links)
	}
	e.addStarted()
	if why := e.awaitBlocker(leaving.ID); !strings.Contains(why.Reason, "the agent of machine 1 is not connected") || !strings.Contains(why.Remedy, "--force") {
		t.Errorf("the removal waits for %+v", why)
	}
	if m, _ := e.Snapshot().Machine(waiting); m.Token != "" || m.Attempts > 0 {
		t.Errorf("a start was tried with no host to call: %+v", m)
	}

	e.connect(away)
	e.awaitMachine(waiting, "has started", started)
	e.awaitMachine(leaving.ID, "has gone", gone)
	e.remove(stuck, state.Force{}, false)
	wedged.cloud.SetPlan(nil)
	e.await("the wedged start has gone", func(m state.Model) bool {
		wedged.cloud.Release()
		return len(m.ContainersOn(wedged.ID)) == 0
	})
}

func TestAForcedHostsAddressesAreFreedEvenAfterItsModel(t *testing.T) {
	e, h := oneHost(t)
	container := e.startContainer(h)
	h.agent.Disconnect()
	e.addresses.failAll("Unreserve")
	e.remove(h.ID, forced, false)
	e.destroy(forced)
	e.awaitDead()
	e.awaitSweeper("only the address is left", func(l state.Ledger) bool {
		left := l.Resources()
		return len(left) == 1 && left[0].Reservation == container.Token && left[0].Trouble == "the region is down"
	})
	e.addresses.failAll("")
	e.awaitSweeper("nothing is left", func(l state.Ledger) bool { return len(l.Resources())+len(e.addresses.tokens()) == 0 })
}

func TestWhatLandsLateIsSwept(t *testing.T) {
	e, h := oneHost(t)
	var lost string
	e.addresses.failAll("Reserve")
	id := e.addContainer(h)
	e.await("a reservation is given up", func(m state.Model) bool {
		for _, r := range m.Ledger().Unanswered() {
			lost = r.Token
		}
		return lost != ""
	})
	e.remove(id, state.Force{}, false)
	e.awaitMachine(id, "has gone", gone)
	late := fault{Kind: providertest.LandLate}
	h.cloud.SetPlan(func(c providertest.Call) (f fault) {
		if c.Op == "Start" {
			f, late = late, f
		}
		return f
	})
	e.addresses.failAll("")
	container := e.startContainer(h)
	e.awaitOnly(container.Token)

	e.addresses.with(func() { e.addresses.held[lost] = true })
	e.Change(func(tx state.ModelTx) error {
		tx.EditLedger().WantSurvey()
		return nil
	})
	e.awaitOnly(container.Token)
	if landed, err := h.cloud.Land(); err != nil || len(landed) != 1 {
		t.Fatalf("landed %v, %v", landed, err)
	}
	e.awaitOnly(container.Token)
}

func TestAContainerThatVanishesIsReported(t *testing.T) {
	e, h := oneHost(t)
	container := e.startContainer(h)
	h.fake.Vanish(container.InstanceID)
	e.await("it is missing", func(m state.Model) bool { return m.InstanceStatus(container).Value == "missing" })
	e.remove(container.ID, state.Force{}, false)
	e.awaitOnly()
}

// Whatever fails, each container ends with one instance and one address, and each
// that is removed with neither, unless it or its host is kept.
func TestRandomSchedulesOfContainers(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	for seed := 0; seed < *schedules/4 && !t.Failed(); seed++ {
		t.Run("seed "+strconv.Itoa(seed), func(t *testing.T) {
			s := &nesting{estate: newEstate(t, c.AddModel(t, "m"+strconv.Itoa(seed))), rand: rand.New(rand.NewPCG(uint64(seed), 1))}
			for range 3 {
				s.live = append(s.live, s.addHost())
			}
			for range 25 {
				pick(s.rand, s.grow, s.grow, s.grow, s.grow, s.shrink, s.shrink, s.breakHost, s.breakAddresses, s.cut, s.mend, s.restart, s.pause, s.pause, s.dropHost)()
			}
			s.settle()
			s.destroy(state.Force{})
			s.awaitDead()
			s.awaitSweeper("only what is kept is left", func(state.Ledger) bool {
				return slices.Equal(s.containers(), s.kept) && slices.Equal(s.addresses.tokens(), s.kept)
			})
		})
	}
}

type nesting struct {
	*estate
	rand *rand.Rand
	live []*host
	// kept has the tokens of the containers on kept hosts, in order.
	kept []string
}

func (s *nesting) grow() { s.addContainer(pick(s.rand, s.live...)) }
func (s *nesting) cut()  { pick(s.rand, s.live...).agent.Disconnect() }

func (s *nesting) pause() {
	for range 4 {
		s.configure("logging-config", "<root>=INFO")
	}
}

func (s *nesting) shrink() {
	h, n, force := pick(s.rand, s.live...), s.rand.Int(), state.Force{Forced: s.rand.IntN(2) == 0}
	s.Change(func(tx state.ModelTx) error {
		if containers := tx.ContainersOn(h.ID); len(containers) > 0 {
			return tx.DestroyMachine(containers[n%len(containers)].ID, force)
		}
		return nil
	})
}

func (s *nesting) dropHost() {
	if len(s.live) == 1 {
		return
	}
	h, keep := s.live[0], s.rand.IntN(2) == 0
	if keep {
		s.settle()
		for _, container := range s.Snapshot().ContainersOn(h.ID) {
			s.kept = append(s.kept, container.Token)
		}
		slices.Sort(s.kept)
	}
	s.live = s.live[1:]
	s.remove(h.ID, forced, keep)
	s.awaitMachine(h.ID, "has gone", gone)
	h.agent.Disconnect()
	h.cloud.SetPlan(nil)
	h.cloud.Release()
}

func (s *nesting) breakHost() {
	dice := rand.New(rand.NewPCG(s.rand.Uint64(), 0))
	pick(s.rand, s.live...).cloud.SetPlan(func(providertest.Call) fault {
		return pick(dice, fault{}, fault{}, refusal(nil), fault{Kind: providertest.FailAfter}, fault{Kind: providertest.Hang},
			fault{Kind: providertest.FailAfter, Err: provider.ErrPermanent}, refusal(provider.ErrCapacity))
	})
}

func (s *nesting) breakAddresses() {
	dice := rand.New(rand.NewPCG(s.rand.Uint64(), 0))
	s.addresses.with(func() {
		s.addresses.fail = func(string) error {
			return pick[error](dice, nil, nil, errors.New("timed out"), provider.ErrCapacity, provider.ErrCredential)
		}
	})
}

func (s *nesting) mend() {
	s.addresses.failAll("")
	for _, h := range s.live {
		h.cloud.SetPlan(nil)
		h.cloud.Release()
		s.connect(h)
	}
}

func (s *nesting) settle() {
	s.t.Helper()
	s.mend()
	var want []string
	s.await("each container has started", func(m state.Model) bool {
		want = slices.Clone(s.kept)
		all := true
		for _, h := range s.live {
			h.cloud.Release()
			for _, container := range m.ContainersOn(h.ID) {
				if container.GaveUp && container.Life == state.Alive {
					s.Change(func(tx state.ModelTx) error { return tx.RetryProvisioning(container.ID) })
				}
				r, _ := m.ResourceOf(container)
				want, all = append(want, container.Token), all && r.State == harvest.InUse
			}
		}
		return all
	})
	s.awaitOnly(want...)
}
