package params

import (
	"time"

	"github.com/reeve-project/reeve/worker"
)

// Calls for those who watch or debug.
var (
	// NextStatus waits until the status is not the one that was seen.
	NextStatus = Method[NextStatusArgs, View[FullStatus]]{"ReeveModel", 1, "NextStatus"}
	ListNames  = Method[None, Names]{"ReeveModel", 1, "Names"}

	DumpController = Method[None, Dump]{"ReeveController", 1, "Dump"}
	DumpMachines   = Method[Entities, Results[Result[Dump]]]{"ReeveModel", 1, "Dumps"}
	// DumpAgent is the controller's call to an agent.
	DumpAgent = Method[None, Dump]{"Machine", 1, "Dump"}
)

// MaxDumps is how many machines one DumpMachines may name.
const MaxDumps = 32

// NextStatusArgs gives the digest of the last answer, if there was one.
type NextStatusArgs struct {
	StatusArgs
	Seen string `json:"seen,omitempty"`
}

// View is one look at something that changes. After a while it comes even if nothing has.
type View[T any] struct {
	Data   T      `json:"data"`
	Digest string `json:"digest"`
	// Rest is how long to leave the controller before asking again. It grows with the model.
	Rest time.Duration `json:"rest"`
}

// Names lists what is in a model.
type Names struct {
	Applications []string `json:"applications"`
	Units        []string `json:"units"`
	Machines     []string `json:"machines"`
}

// Dump is what a daemon is doing.
type Dump struct {
	Report     EngineReport `json:"report"`
	Goroutines string       `json:"goroutines"`
	// Unstored holds a controller's log lines that have yet to reach the database.
	Unstored []LogRecord `json:"unstored,omitempty"`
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
