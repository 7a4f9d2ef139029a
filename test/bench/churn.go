package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

const (
	churnMachines = 10
	// churnEvery paces the rounds, so that any machine runs as many.
	churnEvery = 5 * time.Second
)

// measureChurn makes and destroys models, and applications in a model that stays. It
// holds the last quarter of its readings against the second, when all has warmed up.
func measureChurn(ctx context.Context, r *rig) (rows []row, _ error) {
	rows = []row{
		{what: "churn: resident controller", unit: megabytes, limitRatio: 1.1},
		{what: "churn: goroutines", unit: count, limitRatio: 1.1},
		{what: "churn: other records, and files", unit: kilobytes, limitRatio: 1.1},
		{what: "churn: logs and history, which have caps", unit: kilobytes},
		{what: "churn: counters, one for each name ever used", unit: kilobytes},
	}
	err := r.withSite(ctx, func(ctx context.Context, s *site) error {
		if err := s.addModel(ctx, "stays", churnMachines); err != nil {
			return err
		}
		if err := s.deploy(ctx, churnMachines, application{name: "anchor", units: churnMachines}); err != nil {
			return err
		}
		for round, end := 0, time.Now().Add(r.churn); time.Now().Before(end); round++ {
			next := time.Now().Add(churnEvery)
			if err := s.churnOnce(ctx, round); err != nil {
				return errors.Annotatef(err, "round %d", round)
			}
			if err := worker.Sleep(ctx, max(time.Until(next), idleAfter)); err != nil {
				return err
			}
			reading, err := s.footprint(ctx)
			if err != nil {
				return err
			}
			for i, value := range reading {
				rows[i].samples = append(rows[i].samples, value)
			}
			if round%20 == 0 {
				fmt.Fprintf(os.Stderr, "  round %d: %.0f\n", round, reading)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, all := range rows {
		n := len(all.samples)
		rows[i].floorName, rows[i].floor, rows[i].samples = "in the second quarter", all.samples[n/4:n/2], all.samples[n*3/4:]
	}
	return rows, nil
}

// churnOnce uses new names each time, so that whatever is kept by name would show.
func (s *site) churnOnce(ctx context.Context, round int) error {
	model, hub, app := fmt.Sprint("m", round), fmt.Sprint("hub", round), fmt.Sprint("app", round)
	if _, err := s.reeve(ctx, "switch stays"); err != nil {
		return err
	}
	if err := s.deploy(ctx, churnMachines, application{name: hub, units: 2}, application{name: app, hub: hub, units: 8}); err != nil {
		return err
	}
	_, err := s.reeve(ctx, "remove-application --no-prompt "+hub+" "+app, "wait",
		"add-model "+model, "deploy ./examples/kv", "deploy ./examples/web", "integrate web kv", "wait", "destroy-model --no-prompt "+model)
	return err
}

func (s *site) footprint(ctx context.Context) (reading [5]float64, err error) {
	if reading[0], err = s.resident(); err != nil {
		return reading, err
	}
	stacks, err := s.profile(ctx, "goroutine?debug=1")
	if err != nil {
		return reading, err
	}
	if _, err := fmt.Sscanf(string(stacks), "goroutine profile: total %f", &reading[1]); err != nil {
		return reading, err
	}
	if reading[2], err = s.db.Size(ctx, "meta", "records", "blobs"); err != nil {
		return reading, err
	}
	if reading[3], err = s.db.Size(ctx, "logs", "archive"); err != nil {
		return reading, err
	}
	reading[4], err = s.db.RecordsSize(ctx, "/sequence/")
	reading[2] -= reading[4]
	return reading, err
}
