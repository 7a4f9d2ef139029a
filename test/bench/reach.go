package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/test/bench/fleet"
)

// measureReach times a config call, on a connection that is open, until the change is
// in the replica of the application's one agent.
func measureReach(ctx context.Context, r *rig) ([]row, error) {
	var floor mongodFloor
	var median, tail samples
	sample := func(ctx context.Context, s *site) error {
		if err := s.addModel(ctx, "m", 1); err != nil {
			return err
		}
		if err := s.deploy(ctx, 1, application{name: "one", units: 1}); err != nil {
			return err
		}
		conn, err := s.dial(ctx, "m")
		if err != nil {
			return err
		}
		defer conn.Close()
		var each samples
		_, err = s.observe(ctx, "reach", 3, func() error {
			for i := range transactionsPerRun {
				took, err := s.timeReach(ctx, conn, strconv.Itoa(i))
				if err != nil {
					return err
				}
				each.addTime(took)
			}
			return nil
		})
		if err == nil {
			median, tail = append(median, each.median()), append(tail, each.percentile(99))
		}
		return err
	}
	for range r.runs {
		if err := floor.sample(ctx, r); err != nil {
			return nil, err
		}
		if err := r.withSite(ctx, sample); err != nil {
			return nil, err
		}
	}
	return []row{
		{what: "config call to one agent, p50", unit: seconds, samples: median, floorName: "transaction", floor: floor.transaction, limitRatio: 2},
		{what: "config call to one agent, p99", unit: seconds, samples: tail, floorName: "its p99", floor: floor.transactionTail, limitRatio: 5},
	}, nil
}

// timeReach returns once the hook that follows has been committed, so that it delays no other call.
func (s *site) timeReach(ctx context.Context, conn *api.Conn, mark string) (time.Duration, error) {
	hooks, err := s.fleet.Count(fleet.Event{Kind: fleet.Committed})
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := setMark(ctx, conn, "one", mark); err != nil {
		return 0, err
	}
	reached, err := s.fleet.Await(ctx, fleet.Event{Kind: fleet.Configured, Of: mark}, 1)
	if err == nil {
		_, err = s.fleet.Await(ctx, fleet.Event{Kind: fleet.Committed}, hooks+1)
	}
	return reached.Sub(began), err
}

func setMark(ctx context.Context, conn *api.Conn, app, mark string) error {
	reply, err := rpc.Call(ctx, conn, params.SetConfigs, params.SetConfigsArgs{Args: []params.SetConfig{{Application: app, Config: map[string]string{fleet.Mark: mark}}}})
	if err == nil && reply.Results[0].Error != nil {
		err = fmt.Errorf("cannot configure %s: %w", app, reply.Results[0].Error)
	}
	return err
}
