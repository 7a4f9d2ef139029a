package controller

import (
	"context"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/statushistory"
)

func startStatusHistory(_ context.Context, model apiserver.Model, logger loggo.Logger) (worker.Worker, error) {
	return statushistory.Start(statushistory.Config{
		Model: model.ModelScope, Archive: model.Archive, Agents: model.Agents, Logger: logger, Interval: statushistory.Interval,
	}), nil
}
