package main

import "context"

// measureBootstrap starts a bare mongod and a controller in turn, so that both
// meet the same load.
func measureBootstrap(ctx context.Context, r *rig) ([]row, error) {
	var floor mongodFloor
	var bootstrap samples
	for range r.runs {
		if err := floor.sample(ctx, r); err != nil {
			return nil, err
		}
		if err := r.timeReeve(ctx, &bootstrap, "bootstrap local bench"); err != nil {
			return nil, err
		}
		if _, err := r.reeve(ctx, "destroy-controller bench --no-prompt"); err != nil {
			return nil, err
		}
	}
	return []row{
		{what: "bare mongod: start to first write", unit: seconds, samples: floor.firstWrite},
		{what: "bare mongod: 2-document transaction", unit: seconds, samples: floor.transaction},
		{what: "bootstrap local", unit: seconds, samples: bootstrap, floorName: "mongod start", floor: floor.firstWrite, limitRatio: 3},
	}, nil
}
