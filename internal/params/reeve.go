package params

import (
	"time"

	"github.com/reeve-project/reeve/worker"
)

// WaitArgs waits for a model, or some of its applications, to settle. The call
// returns when they have, when something has failed, or when the activity is
// no longer the one with the digest Seen.
type WaitArgs struct {
	Applications []string `json:"applications,omitempty"`
	// Status, if set, is the workload status that every unit must also have.
	Status string `json:"status,omitempty"`
	Seen   string `json:"seen,omitempty"`
}

// AwaitRemovalArgs waits for a dying model to go, or with no ModelTag for all
// dying models. It returns as Wait does, except that a failure is only news.
type AwaitRemovalArgs struct {
	ModelTag string `json:"model-tag,omitempty"`
	Seen     string `json:"seen,omitempty"`
}

// Activity says what a wait is still waiting for.
type Activity struct {
	Done bool `json:"done"`
	// Busy lists the first few things, failures first.
	Busy []Busy `json:"busy,omitempty"`
	// Total counts them all.
	Total  int    `json:"total"`
	Digest string `json:"digest"`
}

// Busy is one entity that is not at rest.
type Busy struct {
	// Entity reads as "unit db/0" or "machine 3".
	Entity string `json:"entity"`
	Reason string `json:"reason"`
	// Failed means that it will not clear without the operator.
	Failed bool `json:"failed,omitempty"`
	// Remedy says which command clears it, if any does.
	Remedy string `json:"remedy,omitempty"`
}

// EngineReport is the state of a daemon's workers.
type EngineReport = worker.Report

// LogRecord is one line of a model's log.
type LogRecord struct {
	Entity   string    `json:"tag"`
	Time     time.Time `json:"ts"`
	Level    string    `json:"sev"`
	Module   string    `json:"mod"`
	Location string    `json:"loc"`
	Message  string    `json:"msg"`
}
