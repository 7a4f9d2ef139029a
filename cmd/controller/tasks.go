package controller

import (
	"context"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/taskkeeper"
)

func startTaskKeeper(_ context.Context, model apiserver.Model, _ loggo.Logger) (worker.Worker, error) {
	return taskkeeper.Start(taskkeeper.Config{Model: model.ModelScope, Archive: model.Archive, Grace: time.Minute}), nil
}
