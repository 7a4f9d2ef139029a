package main

import (
	"context"
	"fmt"

	"github.com/reeve-project/reeve/worker"
)

// shelf is the figures of a controller with many empty models.
type shelf struct {
	models              int
	each, memory, lists samples
}

func measureModels(ctx context.Context, r *rig) ([]row, error) {
	full, tenth := shelf{models: 500}, shelf{models: 50}
	for range r.runs {
		for _, s := range []*shelf{&tenth, &full} {
			if err := r.withSite(ctx, s.sample); err != nil {
				return nil, err
			}
		}
	}
	return []row{
		{what: "500 idle models: resident, each", unit: kilobytes, samples: full.each, limit: megabyte},
		tenfold("  the whole controller", megabytes, full.memory, tenth.memory),
		{what: "500 idle models: models", unit: seconds, samples: full.lists, limit: 0.2},
		tenfold("  the same", seconds, full.lists, tenth.lists),
	}, nil
}

func (m *shelf) sample(ctx context.Context, s *site) error {
	before, err := s.resident()
	if err != nil {
		return err
	}
	_, err = s.observe(ctx, fmt.Sprint("models-", m.models), 3, func() error {
		for i := range m.models {
			if _, err := s.reeve(ctx, fmt.Sprint("add-model m", i)); err != nil {
				return err
			}
		}
		return worker.Sleep(ctx, idleAfter)
	})
	if err != nil {
		return err
	}
	after, err := s.resident()
	if err != nil {
		return err
	}
	var lists samples
	for range 5 {
		if err := s.timeReeve(ctx, &lists, "models"); err != nil {
			return err
		}
	}
	m.each, m.memory, m.lists = append(m.each, (after-before)/float64(m.models)), append(m.memory, after), append(m.lists, lists.median())
	return nil
}
