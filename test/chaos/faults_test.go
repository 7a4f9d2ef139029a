package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// A victim is a sort of host.
type victim int

const (
	// aController is the active one half of the time. aDatabase is a controller too, but
	// its fault takes a vote from the replica set.
	aController victim = iota
	aDatabase
	thePrimary
	anAgent
	aLastingAgent
)

// A kind of fault. Its strike returns what ends it, or nil if it found nothing to strike.
type kind struct {
	name       string
	weight     int
	victim     victim
	partitions bool
	strike     func(*cluster, *host) (end func())
}

func kinds() []kind {
	over := func(struck bool) func() {
		if !struck {
			return nil
		}
		return func() {}
	}
	kill := func(process string) func(*cluster, *host) func() {
		return func(_ *cluster, h *host) func() { return over(h.kill(process)) }
	}
	freeze := func(processes ...string) func(*cluster, *host) func() {
		return func(c *cluster, h *host) func() { return c.freeze(h, processes...) }
	}
	isolate := func(c *cluster, h *host) func() { return c.cut(around(h)...) }
	return []kind{
		{"kill controller", 8, aController, false, kill(daemonProcess)},
		{"freeze controller", 10, aController, false, freeze(daemonProcess)},
		{"kill mongod", 3, aDatabase, false, kill(mongodProcess)},
		{"freeze mongod", 8, aDatabase, false, freeze(mongodProcess)},
		{"freeze controller and mongod", 5, aDatabase, false, freeze(daemonProcess, mongodProcess)},
		{"power off controller", 2, aDatabase, false, (*cluster).powerOff},
		{"step primary down", 5, thePrimary, false, func(c *cluster, h *host) func() { return over(c.stepDown(h) == nil) }},
		{"kill agent", 8, anAgent, false, kill(daemonProcess)},
		{"freeze agent", 8, anAgent, false, freeze(daemonProcess)},
		{"partition agent", 8, aLastingAgent, true, isolate},
		{"partition controller from all", 7, aDatabase, true, isolate},
		{"partition controller from its fellows", 7, aDatabase, true, func(c *cluster, h *host) func() { return c.cut(between(h, c.controllers...)...) }},
		{"hold requests to the primary", 4, aController, true, func(c *cluster, h *host) func() { return c.cutFromPrimary(h, requests) }},
		{"hold replies from the primary", 4, aController, true, func(c *cluster, h *host) func() { return c.cutFromPrimary(h, replies) }},
	}
}

func (c *cluster) stepDown(h *host) error {
	ctx, cancel := context.WithTimeout(c.T.Context(), 5*time.Second)
	defer cancel()
	return h.db.StepDown(ctx)
}

func (c *cluster) cutFromPrimary(h *host, direction func(by, to *host) string) func() {
	if _, primary, _ := c.roles(); primary != nil {
		return c.cut(direction(h, primary))
	}
	return nil
}

// nemesis strikes a cluster at random. The seed decides its dice, but not the timing
// of the processes, so a seed repeats a run only roughly.
type nemesis struct {
	*cluster
	dice   *rand.Rand
	counts map[string]int
	struck []string
	ending sync.WaitGroup
	// busy says until when each host's latest fault lasts, and voteless the same of its vote.
	busy, voteless map[*host]time.Time
	// Each new lease manager waits a whole promise out. So for a leader to be deposed,
	// the active controller and the primary must be spared until truce.
	truce time.Time
}

func newNemesis(c *cluster, seed uint64) *nemesis {
	return &nemesis{cluster: c, dice: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}, busy: map[*host]time.Time{}, voteless: map[*host]time.Time{}}
}

// run returns once so many faults have struck, and have ended.
func (n *nemesis) run(faults int) {
	var deck []kind
	for _, k := range kinds() {
		if isolated || !k.partitions {
			deck = append(deck, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	for began := time.Now(); len(n.struck) < faults; {
		if time.Since(began) > n.Patience {
			n.T.Errorf("for %v there was nothing left to strike", n.Patience)
			break
		}
		var struck bool
		if len(n.struck)%100 == 50 {
			struck = n.silenceLeader()
		}
		if k := pick(n.dice, deck); struck || n.strike(k, n.choose(k.victim), n.length()) {
			pause(n.T.Context(), span(n.dice, time.Second, 2*time.Second))
			began = time.Now()
		} else {
			pause(n.T.Context(), 20*time.Millisecond)
		}
	}
	n.ending.Wait()
}

// length is mostly short, and often longer than the controller's lease.
func (n *nemesis) length() time.Duration {
	if n.dice.IntN(4) == 0 {
		return span(n.dice, 6*time.Second, 14*time.Second)
	}
	return span(n.dice, 200*time.Millisecond, 4*time.Second)
}

// silenceLeader outlasts a leader's promise.
func (n *nemesis) silenceLeader() bool {
	k := kind{name: "freeze leader past its promise", strike: func(c *cluster, h *host) func() { return c.freeze(h, daemonProcess) }}
	if isolated && n.dice.IntN(2) == 0 {
		k = kind{name: "partition leader past its promise", strike: func(c *cluster, h *host) func() { return c.cut(around(h)...) }}
	}
	_, h := n.leader()
	length := span(n.dice, 50*time.Second, 55*time.Second)
	if !n.strike(k, h, length) {
		return false
	}
	n.truce = time.Now().Add(length)
	return true
}

// choose returns nil if the host that the dice chose is to be spared.
func (n *nemesis) choose(v victim) *host {
	active, primary, sound := n.roles()
	h := pick(n.dice, n.controllers)
	switch v {
	case aLastingAgent:
		return pick(n.dice, n.machines)
	case anAgent:
		return n.anyAgent()
	case thePrimary:
		h = primary
	case aController:
		if n.dice.IntN(4) == 0 {
			h = active
		}
	}
	if time.Now().Before(n.truce) && (h == active || v != aController && h == primary) {
		return nil
	}
	othersVote := !slices.ContainsFunc(n.controllers, func(other *host) bool {
		return other != h && (!slices.Contains(sound, other) || time.Now().Before(n.voteless[other]))
	})
	if v != aController && !othersVote && (time.Now().Before(n.truce) || n.dice.IntN(20) > 0) {
		return nil
	}
	return h
}

func (n *nemesis) anyAgent() *host {
	dir := n.cloud.Dir(pick(n.dice, n.instances()))
	if i := slices.IndexFunc(n.machines, func(h *host) bool { return h.dir == dir }); i >= 0 {
		return n.machines[i]
	} else if _, err := os.Stat(filepath.Join(dir, "agent")); err != nil {
		return nil
	}
	return &host{name: filepath.Base(dir), dir: dir}
}

func (n *nemesis) strike(k kind, h *host, length time.Duration) bool {
	// A second fault on a host could end the first, by a thaw or a restart.
	if h == nil || time.Now().Before(n.busy[h]) {
		return false
	}
	active, primary, _ := n.roles()
	end := k.strike(n.cluster, h)
	if end == nil {
		return false
	}
	if n.busy[h] = time.Now().Add(length); k.victim == aDatabase {
		n.voteless[h] = n.busy[h]
	}
	what := fmt.Sprintf("%s: %s", k.name, h.name)
	if h == active {
		what += " (active)"
	}
	if h == primary {
		what += " (primary)"
	}
	n.note("FAULT %s, for %v", what, length.Round(100*time.Millisecond))
	n.counts[k.name]++
	n.struck = append(n.struck, what)
	n.ending.Go(func() {
		pause(n.T.Context(), length)
		end()
	})
	return true
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func span(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}
