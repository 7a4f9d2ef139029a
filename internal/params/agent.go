package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

// Calls on a machine agent's connection. Each may be repeated without harm.
var (
	// Hello comes first. From then on the machine counts as connected.
	Hello = Method[HelloArgs, None]{"Agent", 1, "Hello"}
	// NextUpdate waits for a change. The first on a connection holds everything.
	NextUpdate = Method[None, replica.Update]{"Agent", 1, "NextUpdate"}
	ReadCharm  = Method[ReadCharmArgs, Chunk]{"Agent", 1, "ReadCharm"}
	WriteLog   = Method[LogBatch, None]{"Agent", 1, "WriteLog"}

	GetProgress = Method[UnitRef, hook.Progress]{"Agent", 1, "GetProgress"}
	// BeginRun asks to run a hook. It is refused if none is owed any more.
	BeginRun  = Method[BeginRunArgs, Verdict]{"Agent", 1, "BeginRun"}
	CommitRun = Method[CommitRunArgs, Verdict]{"Agent", 1, "CommitRun"}
	// WithdrawRun calls off one that was allowed, and has not started.
	WithdrawRun = Method[UnitRef, None]{"Agent", 1, "WithdrawRun"}

	ClaimPromise      = Method[UnitRef, Promise]{"Agent", 1, "ClaimPromise"}
	SetLeaderSettings = Method[LeaderSettingsArgs, None]{"Agent", 1, "SetLeaderSettings"}
	SetStatus         = Method[SetStatusArgs, None]{"Agent", 1, "SetStatus"}
	GetUnitStatus     = Method[UnitStatusArgs, UnitStatuses]{"Agent", 1, "GetStatus"}
	ReadBag           = Method[ReadBagArgs, hook.Bag]{"Agent", 1, "ReadBag"}
)

// AgentReport is a call that the controller makes to an agent.
var AgentReport = Method[None, EngineReport]{"Machine", 1, "EngineReport"}

// UnitRef names the unit for which an agent acts.
type UnitRef struct {
	Unit string `json:"unit"`
}

// UnitName lets the access check find the unit in any call's arguments.
func (r UnitRef) UnitName() string { return r.Unit }

// HelloArgs describes the machine as it connects.
type HelloArgs struct {
	Hostname string `json:"hostname"`
	// Boot changes when the machine reboots.
	Boot string `json:"boot"`
	// HostKeys are the machine's public ones, as in SSHTarget.
	HostKeys []string `json:"host-keys,omitempty"`
	// Running gives each unit's latest run, which may have outlasted a connection.
	Running map[string]hook.Run `json:"running,omitempty"`
}

// ReadCharmArgs asks for one chunk of the unit's charm, counting from 0.
type ReadCharmArgs struct {
	UnitRef
	URL   string `json:"url"`
	Chunk int    `json:"chunk"`
}

// Chunk is part of an archive.
type Chunk struct {
	Data []byte `json:"data"`
}

// LogBatch is lines for the model's log.
type LogBatch struct {
	Records []LogRecord `json:"records"`
}

// BeginRunArgs names the run that a unit is about to start.
type BeginRunArgs struct {
	UnitRef
	Run hook.Run `json:"run"`
}

// CommitRunArgs ends a run.
type CommitRunArgs struct {
	UnitRef
	Result hook.Result `json:"result"`
	// These spare a BeginRun and a WriteLog, so that a row of hooks costs one call each.
	Next *hook.Run   `json:"next,omitempty"`
	Log  []LogRecord `json:"log,omitempty"`
	// Seen counts the updates on this connection that the choice of Next rests on.
	Seen int `json:"seen,omitempty"`
	// Took is how long the hook ran, if that is known.
	Took time.Duration `json:"took,omitempty"`
}

// Verdict is the controller's answer about a run. A refusal is no error.
type Verdict struct {
	// Refusal, if not empty, says why nothing was recorded.
	Refusal string `json:"refusal,omitempty"`
	// Current, if positive, says that the run changed nothing in the replica but its unit's
	// Seq, once that has had so many updates on this connection. Otherwise one will show it.
	Current int `json:"current,omitempty"`
	// Begun says that the next run may start, and Logged that the lines are stored.
	Begun  bool `json:"begun,omitempty"`
	Logged bool `json:"logged,omitempty"`
}

// Promise tells a unit whether it leads.
type Promise struct {
	// Term is 0 if it does not.
	Term int64 `json:"term"`
	// Lasts is counted from when the unit asked.
	Lasts time.Duration `json:"lasts"`
}

// LeaderSettingsArgs changes the leader's settings.
type LeaderSettingsArgs struct {
	UnitRef
	Term    int64         `json:"term"`
	Changes hook.Settings `json:"changes"`
}

// WorkloadStatus is what a charm says of a unit or an application.
type WorkloadStatus struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// SetStatusArgs sets the unit's status or, with a Term, its application's.
type SetStatusArgs struct {
	UnitRef
	Term int64 `json:"term,omitempty"`
	WorkloadStatus
}

// UnitStatusArgs asks for the unit's status or, with a Term, for those of its
// application and all its units.
type UnitStatusArgs struct {
	UnitRef
	Term int64 `json:"term,omitempty"`
}

// UnitStatuses holds statuses by the name of a unit or application.
type UnitStatuses struct {
	Statuses map[string]WorkloadStatus `json:"statuses"`
}

// ReadBagArgs asks for the bag of another unit in one of the unit's relations.
type ReadBagArgs struct {
	UnitRef
	Relation int    `json:"relation"`
	Owner    string `json:"owner"`
}
