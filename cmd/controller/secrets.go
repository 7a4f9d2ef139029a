package controller

import (
	"context"

	"github.com/juju/loggo"
	"github.com/reeve-project/reeve/apiserver"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/secrettimer"
)

func startSecretTimer(_ context.Context, model apiserver.Model, _ loggo.Logger) (worker.Worker, error) {
	return secrettimer.Start(model.ModelScope), nil
}
