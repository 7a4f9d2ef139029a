package main

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

const (
	demoMachines = 5
	// idleAfter is the pause between a model's settling and the reading of memory.
	idleAfter = time.Second
)

// measureDemo follows examples/demo, with a new controller for each run.
func measureDemo(ctx context.Context, r *rig) ([]row, error) {
	var d demo
	for range r.runs {
		if err := d.sample(ctx, r); err != nil {
			return nil, err
		}
	}
	return []row{
		{what: "demo: deploy to settled", unit: seconds, samples: d.deploy, floorName: "transaction", floor: d.floor.transaction, limit: 2},
		{what: "demo: destroy-model", unit: seconds, samples: d.destroy, floorName: "transaction", floor: d.floor.transaction, limit: 1},
		{what: "resident: idle controller", unit: megabytes, samples: d.controller.daemon, limit: 50 * megabyte},
		{what: "  its init and monitor", unit: megabytes, samples: d.controller.inits},
		{what: "resident: idle agent", unit: megabytes, samples: d.agent.daemon, limit: 25 * megabyte},
		{what: "  its init and monitor", unit: megabytes, samples: d.agent.inits},
	}, nil
}

type demo struct {
	floor             mongodFloor
	deploy, destroy   samples
	controller, agent memory
}

func (d *demo) sample(ctx context.Context, r *rig) error {
	if err := d.floor.sample(ctx, r); err != nil {
		return err
	}
	if _, err := r.reeve(ctx, "bootstrap local bench", "add-model shop"); err != nil {
		return err
	}
	err := r.timeReeve(ctx, &d.deploy, "deploy ./examples/kv -n 3", "deploy ./examples/web -n 2", "integrate web kv", "wait --status active")
	if err != nil {
		return err
	}
	if err := worker.Sleep(ctx, idleAfter); err != nil {
		return err
	}
	if err := d.controller.sample(r.instances("controller"), 1); err != nil {
		return errors.Annotate(err, "cannot read the controller's memory")
	}
	if err := d.agent.sample(r.instances("agent"), demoMachines); err != nil {
		return errors.Annotate(err, "cannot read the agents' memory")
	}
	if err := r.timeReeve(ctx, &d.destroy, "destroy-model shop --no-prompt"); err != nil {
		return err
	}
	_, err = r.reeve(ctx, "destroy-controller bench --no-prompt")
	return err
}
