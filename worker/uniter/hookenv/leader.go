package hookenv

import (
	"context"
	"time"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
)

// guarantee is how long a unit goes on leading after is-leader has said so.
const guarantee = 30 * time.Second

// Promise is the controller's latest word that a unit leads.
type Promise struct {
	term  int64
	until time.Time
}

// leads reports whether the unit is sure to lead for the guarantee, in one
// term throughout the hook. It asks the controller only when it must, and then
// waits for it: an outage must not make a leader think that it was deposed.
// The caller holds c.mu.
func (c *Context) leads(ctx context.Context) (bool, error) {
	if c.follower {
		return false, nil
	}
	if err := c.renewPromise(ctx); err != nil {
		return false, err
	}
	term := c.Promise.term
	if c.follower = term == 0 || c.term != 0 && c.term != term; c.follower {
		return false, nil
	}
	if c.term == 0 {
		// A leader builds on all that its predecessor wrote.
		led, err := c.Controller.Await(ctx, func(r replica.Replica) bool { return r.Leaders[c.app].Term >= term })
		if err != nil {
			return false, err
		}
		c.term, c.led, c.leaderSettings = term, led, led.Leaders[c.app].Settings
	}
	return true, nil
}

func (c *Context) renewPromise(ctx context.Context) error {
	for time.Until(c.Promise.until) < guarantee {
		*c.Promise = Promise{}
		latest, err := c.Controller.Await(ctx, func(replica.Replica) bool { return true })
		if holder := latest.Leaders[c.app].Holder; err != nil || holder != "" && holder != c.Unit {
			return err
		}
		// An answer that was slow to come promises too little, and is asked for again.
		asked := time.Now()
		promise, err := rpc.Call(ctx, c.Controller, params.ClaimPromise, c.ref)
		if err != nil || promise.Term == 0 {
			return err
		}
		*c.Promise = Promise{term: promise.Term, until: asked.Add(promise.Lasts)}
	}
	return nil
}

// mustLead returns the hook's term, or an error that begins with what.
func (c *Context) mustLead(ctx context.Context, what string) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	leads, err := c.leads(ctx)
	if err == nil && !leads {
		err = fault.New(fault.NotLeader, "%s: this unit is not the leader", what)
	}
	return c.term, err
}

func (c *Context) isLeader(in *invocation) error {
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	c.mu.Lock()
	leads, err := c.leads(in.ctx)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return in.print(leads)
}

func (c *Context) leaderGet(in *invocation) error {
	if err := in.parse("[key|-]", 0, 1); err != nil {
		return err
	}
	c.mu.Lock()
	settings := c.leaderSettings
	c.mu.Unlock()
	return in.printSetting(settings, in.Arg(0))
}

func (c *Context) leaderSet(in *invocation) error {
	if err := in.parse("key=value...", 0, many); err != nil {
		return err
	}
	changes, err := in.pairs()
	if err != nil {
		return err
	}
	term, err := c.mustLead(in.ctx, "cannot write leadership settings")
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err = rpc.Call(in.ctx, c.Controller, params.SetLeaderSettings, params.LeaderSettingsArgs{UnitRef: c.ref, Term: term, Changes: changes})
	if err == nil {
		c.leaderSettings = c.leaderSettings.With(changes)
	}
	return err
}
