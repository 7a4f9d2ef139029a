package provisioner_test

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hostlink"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// addresser is a cloud that reserves addresses. Each one's id is its token.
type addresser struct {
	provider.Provider

	mu   sync.Mutex
	held map[string]bool
	// fail, if set, is asked for the error of each call. A Reserve takes effect all the same.
	fail func(op string) error
	// onFree hears of each address that is given back.
	onFree func(token string)
}

func (a *addresser) with(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func (a *addresser) failing(op string) (err error) {
	if a.fail != nil {
		err = a.fail(op)
	}
	return err
}

func (a *addresser) failAll(op string) {
	a.with(func() {
		a.fail = func(called string) error {
			if called == op {
				return errors.New("the region is down")
			}
			return nil
		}
	})
}

func (a *addresser) Reserve(_ context.Context, _ string, tags provider.Tags, _ []string) (_ provider.Reservation, err error) {
	a.with(func() { a.held[tags.Token], err = true, a.failing("Reserve") })
	return provider.Reservation{ID: tags.Token, NICs: []network.NIC{{Link: network.Link{Space: "public"}}}}, err
}

func (a *addresser) Unreserve(_ context.Context, tags provider.Tags) (err error) {
	a.with(func() {
		if err = a.failing("Unreserve"); err == nil && a.held[tags.Token] {
			delete(a.held, tags.Token)
			a.onFree(tags.Token)
		}
	})
	return err
}

func (a *addresser) tokens() (tokens []string) {
	a.with(func() { tokens = slices.Sorted(maps.Keys(a.held)) })
	return tokens
}

// host is a machine whose agent serves containers in memory.
type host struct {
	state.Machine
	fake  *providertest.Fake
	cloud *providertest.Faulty
	agent *presence.Agent
}

// loopback is a connection to a handler.
type loopback rpc.Handler

func (l loopback) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	reply, err := l(ctx, req)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return json.Marshal(reply)
}

// estate is a rig with hosts. It fails the test if a container loses its address.
type estate struct {
	*rig
	addresses *addresser

	mu    sync.Mutex
	hosts []*host
}

func newEstate(t *testing.T, m *statetest.Model) *estate {
	fake := providertest.NewFake()
	e := &estate{rig: &rig{Model: m, t: t, fake: fake, cloud: providertest.NewFaulty(fake), pace: brisk, agents: new(presence.Registry).Model("")}}
	e.addresses = &addresser{Provider: e.cloud, held: map[string]bool{}, onFree: func(token string) {
		if slices.Contains(e.containers(), token) {
			t.Errorf("freed the address of %s, which still runs", token)
		}
	}}
	e.front = e.addresses
	e.start()
	return e
}

func (e *estate) addHost() *host {
	h := &host{Machine: e.addStarted(), fake: providertest.NewFake()}
	h.cloud = providertest.NewFaulty(h.fake)
	check(e.t, e.enrol(h.ID, h.InstanceID))
	e.connect(h)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hosts = append(e.hosts, h)
	return h
}

func (e *estate) connect(h *host) {
	h.agent = &presence.Agent{Caller: loopback(hostlink.Serve(h.cloud)), Drop: func() {}}
	e.agents.Connect(h.ID, h.agent, nil)
}

func (e *estate) addContainer(h *host) (id string) {
	e.Change(func(tx state.ModelTx) (err error) {
		id, err = tx.AddMachine(state.NewMachine{Placement: "lxd:" + h.ID})
		return err
	})
	return id
}

func (e *estate) startContainer(h *host) state.Machine {
	return e.awaitMachine(e.addContainer(h), "has started", started)
}

// containers lists the tokens of those on the hosts that still exist.
func (e *estate) containers() (tokens []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, h := range e.hosts {
		if _, there := e.instance(h.InstanceID); there {
			for _, container := range h.fake.All() {
				tokens = append(tokens, container.Tags.Token)
			}
		}
	}
	slices.Sort(tokens)
	return tokens
}

// awaitOnly waits until just these have a container and an address.
func (e *estate) awaitOnly(tokens ...string) {
	e.t.Helper()
	slices.Sort(tokens)
	var containers, addresses []string
	defer func() {
		if e.t.Failed() {
			e.t.Logf("want %v, got containers %v and addresses %v\n%+v", tokens, containers, addresses, e.Scope.Ledger().Resources())
		}
	}()
	e.await("the containers and addresses are as they should be", func(m state.Model) bool {
		containers, addresses = e.containers(), e.addresses.tokens()
		return slices.Equal(containers, tokens) && slices.Equal(addresses, tokens) && len(m.Ledger().Unfinished()) == 0
	})
}
