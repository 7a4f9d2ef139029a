package main

import (
	"context"
	"path/filepath"

	"github.com/reeve-project/reeve/internal/charmstore/storetest"
)

// measureBundle deploys examples/campus from a store, with a new controller for each run.
func measureBundle(ctx context.Context, r *rig) ([]row, error) {
	store, err := storetest.Start(filepath.Join(r.dir, "store"))
	if err != nil {
		return nil, err
	}
	defer store.Close()
	folders, _ := filepath.Glob("examples/campus/charms/*")
	for _, folder := range folders {
		if err := store.AddCharm(folder, "", 1); err != nil {
			return nil, err
		}
	}
	var floor mongodFloor
	var deploy, destroy samples
	sample := func() error {
		if err := floor.sample(ctx, r); err != nil {
			return err
		}
		if _, err := r.reeve(ctx, "bootstrap local bench", "add-model campus --config charmhub-url="+store.URL); err != nil {
			return err
		}
		if err := r.timeReeve(ctx, &deploy, "deploy ./examples/campus --force", "wait --status active"); err != nil {
			return err
		}
		if err := r.timeReeve(ctx, &destroy, "destroy-model campus --no-prompt"); err != nil {
			return err
		}
		_, err := r.reeve(ctx, "destroy-controller bench --no-prompt")
		return err
	}
	for range r.runs {
		if err := sample(); err != nil {
			return nil, err
		}
	}
	return []row{
		{what: "27-application bundle: deploy to settled", unit: seconds, samples: deploy, floorName: "transaction", floor: floor.transaction, limit: 30},
		{what: "27-application bundle: destroy-model", unit: seconds, samples: destroy, floorName: "transaction", floor: floor.transaction},
	}, nil
}
