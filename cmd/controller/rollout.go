package controller

import (
	"context"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/blobsweeper"
	"github.com/reeve-project/reeve/worker/roller"
)

func startRollout(_ context.Context, model apiserver.Model, logger loggo.Logger) (worker.Worker, error) {
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		children.Add(blobsweeper.Start(model.ModelScope, model.Blobs))
		return roller.Run(ctx, model.ModelScope, model.Agents, logger)
	}), nil
}
