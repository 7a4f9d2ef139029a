package controller

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/metrics"
	"github.com/reeve-project/reeve/provider"
)

func countRestart(worker string) { metrics.WorkerRestarts.WithLabelValues(worker).Inc() }

func countCloudCall(call string) func(error) {
	began := time.Now()
	return func(err error) {
		metrics.CloudDuration.WithLabelValues(call).Observe(time.Since(began).Seconds())
		metrics.CloudCalls.WithLabelValues(call, cloudOutcome(err)).Inc()
	}
}

func cloudOutcome(err error) string {
	switch {
	case err == nil, errors.Is(err, errors.NotFound):
		return "ok"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, provider.ErrCapacity):
		return "capacity"
	case errors.Is(err, provider.ErrCredential):
		return "credential"
	case errors.Is(err, provider.ErrPermanent):
		return "permanent"
	}
	return "transient"
}
