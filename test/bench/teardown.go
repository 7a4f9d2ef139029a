package main

import (
	"context"
	"fmt"

	"github.com/juju/errors"
)

// measureTeardown shows whether destroy-model grows faster than the model does.
func measureTeardown(ctx context.Context, r *rig) ([]row, error) {
	if _, err := r.reeve(ctx, "bootstrap local bench"); err != nil {
		return nil, err
	}
	var small, large samples
	for range r.runs {
		if err := timeTeardown(ctx, r, &small, 50); err != nil {
			return nil, err
		}
		if err := timeTeardown(ctx, r, &large, 500); err != nil {
			return nil, err
		}
	}
	return []row{
		{what: "destroy-model: 50 machines", unit: seconds, samples: small, limit: 5},
		{what: "destroy-model: 500 machines", unit: seconds, samples: large, floorName: "50 machines", floor: small, limitRatio: 12},
	}, nil
}

func timeTeardown(ctx context.Context, r *rig, s *samples, machines int) error {
	if _, err := r.reeve(ctx, "add-model fleet", fmt.Sprint("add-machine -n ", machines), "wait"); err != nil {
		return err
	}
	if n := len(r.instances("agent")); n != machines {
		return errors.Errorf("%d machines have %d instances", machines, n)
	}
	if err := r.timeReeve(ctx, s, "destroy-model fleet --no-prompt"); err != nil {
		return err
	}
	if n := len(r.instances("agent")); n > 0 {
		return errors.Errorf("destroy-model left %d of %d instances", n, machines)
	}
	return nil
}
