package params

import (
	"encoding/json"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/task"
)

// Calls on a user's connection to a model. Juju's API calls a task an action.
var (
	EnqueueOperation = Method[Actions, EnqueuedActions]{"Action", 7, "EnqueueOperation"}
	Exec             = Method[ExecArgs, EnqueuedActions]{"Action", 7, "Run"}
	ExecEverywhere   = Method[ExecArgs, EnqueuedActions]{"Action", 7, "RunOnAllMachines"}
	CancelTasks      = Method[Entities, Results[ActionResult]]{"Action", 7, "Cancel"}
	GetTasks         = Method[Entities, Results[ActionResult]]{"Action", 7, "Actions"}
	GetOperations    = Method[Entities, Operations]{"Action", 7, "Operations"}
	ListOperations   = Method[OperationQuery, Operations]{"Action", 7, "ListOperations"}
	GetCharmActions  = Method[Entities, Results[CharmActions]]{"Action", 7, "ApplicationsCharmsActions"}

	// AwaitTasks waits until one of some tasks has logged more, or has finished.
	AwaitTasks = Method[AwaitTasksArgs, Results[TaskNews]]{"ReeveModel", 1, "AwaitTasks"}
)

// Calls on a machine agent's connection. Each may be repeated without harm.
var (
	StartTask  = Method[StartTaskArgs, TaskStart]{"Agent", 1, "StartTask"}
	LogTask    = Method[LogTaskArgs, None]{"Agent", 1, "LogTask"}
	FinishTask = Method[FinishTaskArgs, None]{"Agent", 1, "FinishTask"}
)

// Action describes a task.
type Action struct {
	Tag string `json:"tag"`
	// Receiver is a unit's or a machine's tag. A request may also say "db/leader".
	Receiver   string         `json:"receiver"`
	Name       string         `json:"name"`
	Parameters map[string]any `json:"parameters,omitempty"`
	// In a request these two take the place of what the charm says.
	Parallel       *bool   `json:"parallel,omitempty"`
	ExecutionGroup *string `json:"execution-group,omitempty"`
}

// Actions asks for one operation.
type Actions struct {
	Actions []Action `json:"actions"`
}

// ExecArgs asks for a command to be run.
type ExecArgs struct {
	Commands        string        `json:"commands"`
	Timeout         time.Duration `json:"timeout"`
	Machines        []string      `json:"machines,omitempty"`
	Applications    []string      `json:"applications,omitempty"`
	Units           []string      `json:"units,omitempty"`
	Parallel        *bool         `json:"parallel,omitempty"`
	ExecutionGroup  *string       `json:"execution-group,omitempty"`
	WorkloadContext bool          `json:"workload-context,omitempty"`
}

// EnqueuedActions gives a new operation's tag, and each task or why there is none.
type EnqueuedActions struct {
	Operation string         `json:"operation"`
	Actions   []ActionResult `json:"actions,omitempty"`
}

// Timing says when a task or an operation reached each stage that it has.
type Timing struct {
	Enqueued  time.Time `json:"enqueued,omitzero"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
}

// ActionResult is a task as it stands.
type ActionResult struct {
	Action *Action `json:"action,omitempty"`
	Timing
	Status  task.Status `json:"status,omitempty"`
	Message string      `json:"message,omitempty"`
	Log     []task.Line `json:"log,omitempty"`
	// Output has the action's results, and "return-code", "stdout" and "stderr".
	Output map[string]any `json:"output,omitempty"`
	Error  *Error         `json:"error,omitempty"`
}

// OperationQuery chooses operations, counting from the newest.
type OperationQuery struct {
	Applications []string      `json:"applications,omitempty"`
	Units        []string      `json:"units,omitempty"`
	Machines     []string      `json:"machines,omitempty"`
	Actions      []string      `json:"actions,omitempty"`
	Status       []task.Status `json:"status,omitempty"`
	Offset       int           `json:"offset,omitempty"`
	Limit        int           `json:"limit,omitempty"`
}

// Operations answers a call about some.
type Operations struct {
	Results []Operation `json:"results,omitempty"`
	// Truncated means that older ones match too.
	Truncated bool `json:"truncated,omitempty"`
}

// Operation is one as it stands.
type Operation struct {
	Tag     string `json:"operation"`
	Summary string `json:"summary"`
	// Fail says why some tasks could not be added.
	Fail string `json:"fail,omitempty"`
	Timing
	Status  task.Status    `json:"status,omitempty"`
	Actions []ActionResult `json:"actions,omitempty"`
	Error   *Error         `json:"error,omitempty"`
}

// CharmActions is what an application can be asked to do.
type CharmActions struct {
	ApplicationTag string                `json:"application-tag,omitempty"`
	Actions        map[string]ActionSpec `json:"actions"`
	Error          *Error                `json:"error,omitempty"`
}

// ActionSpec describes an action. Params is a JSON Schema.
type ActionSpec struct {
	Description string         `json:"description"`
	Params      map[string]any `json:"params"`
}

// AwaitTasksArgs gives, by each task's id, the lines that it is known to have logged.
type AwaitTasksArgs struct {
	Logged map[int]int `json:"logged"`
}

// TaskNews is what has happened to a task.
type TaskNews struct {
	ID int `json:"id"`
	// Log has the new lines, and Logged counts all that there have been.
	Log    []task.Line `json:"log,omitempty"`
	Logged int         `json:"logged"`
	// Result is set once it has finished.
	Result *ActionResult `json:"result,omitempty"`
}

// StartTaskArgs asks to start a task. Only one attempt is ever allowed.
type StartTaskArgs struct {
	ID      int    `json:"id"`
	Attempt string `json:"attempt"`
}

// TaskStart is the answer to that.
type TaskStart struct {
	Allowed bool            `json:"allowed,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
}

// LogTaskArgs adds a line to a task's log. Lines are numbered from 0.
type LogTaskArgs struct {
	ID      int    `json:"id"`
	Number  int    `json:"number"`
	Message string `json:"message"`
}

// FinishTaskArgs ends a task that was started.
type FinishTaskArgs struct {
	ID  int      `json:"id"`
	End task.End `json:"end"`
	// Effects count only if it exited with 0.
	Effects hook.Effects `json:"effects,omitzero"`
}
