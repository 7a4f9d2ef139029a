package controller

import (
	"context"

	"github.com/juju/loggo"
	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/worker"
)

func startTaskKeeper(ctx context.Context, model apiserver.Model, logger loggo.Logger) (worker.Worker, error) {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { <-ctx.Done(); return nil }), nil
}
