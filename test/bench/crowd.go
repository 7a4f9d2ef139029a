package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/reeve-project/reeve/test/bench/fleet"
)

const (
	crowdAgents = 1000
	// hubUnits gives each unit of the crowd a created hook, and ten of joined and of changed.
	hubUnits     = 10
	hooksPerUnit = 1 + 2*hubUnits
)

// crowd is the figures of one application that has a unit on each of many machines.
type crowd struct {
	agents                int
	rate, perHook, spread samples
}

// measureCrowd times their hooks as they are related to a small application, and then
// that application's data on its way to them.
func measureCrowd(ctx context.Context, r *rig) ([]row, error) {
	var floor mongodFloor
	full, tenth := crowd{agents: crowdAgents}, crowd{agents: crowdAgents / 10}
	for range r.runs {
		if err := floor.sampleRate(ctx, r); err != nil {
			return nil, err
		}
		for _, c := range []*crowd{&tenth, &full} {
			if err := r.withSite(ctx, c.sample); err != nil {
				return nil, err
			}
		}
	}
	return []row{
		{what: "hook commits, 1,000 agents", unit: perSecond, samples: full.rate, floorName: "from 64 writers", floor: floor.rate, leastRatio: 3},
		tenfold("  the time for them all", seconds, full.perHook, tenth.perHook),
		{what: "application data to 1,000 units", unit: seconds, samples: full.spread, limit: 0.25},
		tenfold("  the same", seconds, full.spread, tenth.spread),
	}, nil
}

func (c *crowd) sample(ctx context.Context, s *site) error {
	machines := c.agents + hubUnits
	if err := s.addModel(ctx, "m", machines); err != nil {
		return err
	}
	if err := s.deploy(ctx, machines, application{name: "crowd", units: c.agents}, application{name: "hub", units: hubUnits}); err != nil {
		return err
	}
	if _, err := s.observe(ctx, fmt.Sprint("hooks-", c.agents), 3, func() error { return c.timeHooks(ctx, s) }); err != nil {
		return err
	}
	if _, err := s.reeve(ctx, "wait"); err != nil {
		return err
	}
	_, err := s.observe(ctx, fmt.Sprint("data-", c.agents), 3, func() error { return c.timeData(ctx, s) })
	return err
}

// timeHooks counts only the crowd's. The hub's few units go on long after, one hook at a time.
func (c *crowd) timeHooks(ctx context.Context, s *site) error {
	committed, hooks := fleet.Event{Kind: fleet.Committed, Of: "crowd"}, c.agents*hooksPerUnit
	before, err := s.fleet.Count(committed)
	if err != nil {
		return err
	}
	began := time.Now()
	if _, err := s.reeve(ctx, "integrate crowd:in hub:out"); err != nil {
		return err
	}
	ended, err := s.fleet.Await(ctx, committed, before+hooks)
	c.perHook.addTime(ended.Sub(began))
	c.rate = append(c.rate, float64(hooks)/ended.Sub(began).Seconds())
	return err
}

// timeData goes from the end of the leader's hook until the last agent has the data.
func (c *crowd) timeData(ctx context.Context, s *site) error {
	conn, err := s.dial(ctx, "m")
	if err != nil {
		return err
	}
	defer conn.Close()
	var each samples
	for i := range 7 {
		mark := strconv.Itoa(i)
		if err := setMark(ctx, conn, "hub", mark); err != nil {
			return err
		}
		heard, err := s.fleet.Await(ctx, fleet.Event{Kind: fleet.Heard, Of: mark}, c.agents)
		if err != nil {
			return err
		}
		wrote, err := s.fleet.Await(ctx, fleet.Event{Kind: fleet.Wrote, Of: mark}, 1)
		if err != nil {
			return err
		}
		each.addTime(heard.Sub(wrote))
		if _, err := s.reeve(ctx, "wait"); err != nil {
			return err
		}
	}
	c.spread = append(c.spread, each.median())
	return nil
}
