// Package metrics declares what a controller counts and times, for Prometheus. The
// names are offered to users, and docs/monitoring.md lists them.
//
// No label takes its values from a caller, so the number of series is bounded.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// What has happened since the process began.
var (
	APICalls    = counter("api_calls_total", "API calls that have been answered.", "call", "outcome")
	APIDuration = histogram("api_call_duration_seconds", "The time from a call to its answer.", quick(), "call")

	CommitDuration = histogram("commit_duration_seconds", "The time that MongoDB took to store a batch of changes.", quick()).WithLabelValues()
	CommitSize     = histogram("commit_batch_changes", "The changes that were stored together.", prometheus.ExponentialBuckets(1, 2, 11)).WithLabelValues()

	WorkerRestarts    = counter("worker_restarts_total", "Failures of a worker, each of which restarts it.", "worker")
	LeadershipChanges = counter("leadership_changes_total", "Leaders that were elected.", "cause")

	CloudCalls    = counter("cloud_calls_total", "Calls to the cloud that have ended.", "call", "outcome")
	CloudDuration = histogram("cloud_call_duration_seconds", "The time that the cloud took over a call.", slow(), "call")

	HookDuration = histogram("hook_duration_seconds", "The time that hooks ran for, by their agents' clocks.", slow(), "hook", "outcome")
)

// How things stand, which is read at each scrape.
var (
	Active          = gauge("controller_active", "1 on the active controller, while it can store changes.")
	DiskFree        = gauge("disk_free_bytes", "The room on the controller's disk.")
	AgentsConnected = gauge("agents_connected", "Machines whose agents are connected.", "model")
	AgentsLost      = gauge("agents_lost", "Machines whose agents have run, and are not connected.", "model")
	Units           = gauge("units", "Units by their workload status.", "model", "status")
	Suspended       = gauge("model_suspended", "1 while all of a model's work on the cloud is paused.", "model")
)

const prefix = "reeve_"

// quick runs from half a millisecond to 8 s, and slow from 10 ms to 44 minutes.
func quick() []float64 { return prometheus.ExponentialBuckets(0.0005, 2, 15) }
func slow() []float64  { return prometheus.ExponentialBuckets(0.01, 4, 10) }

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

func histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}
