// Package task holds what the controller, the agents and the command line all
// know of tasks. A task is one run of an action or a command on one unit or
// machine, and an operation is the tasks that were asked for together.
package task

import (
	"maps"
	"strings"
	"time"
)

// Exec is the name of the built-in action that runs a command.
const Exec = "juju-exec"

// Command is the parameters of Exec.
type Command struct {
	Command string `json:"command"`
	// Timeout is how long it may run, or 0 for as long as it takes.
	Timeout time.Duration `json:"timeout"`
}

// These keep a task within one API frame and one database document.
const (
	// MaxParams and MaxResults are sizes as JSON.
	MaxParams  = 256 << 10
	MaxResults = 1 << 20
	// MaxOutput is what is kept of stdout, and of stderr.
	MaxOutput = 1 << 20
	// MaxMessage bounds the message of a failure, and each line of the log.
	MaxMessage  = 2 << 10
	MaxLogLines = 500
)

// Status is how far a task or an operation has come.
type Status string

// The statuses, as Juju names them.
const (
	Pending Status = "pending"
	Running Status = "running"
	// Aborting means that a running task has been cancelled, and has yet to end.
	Aborting  Status = "aborting"
	Completed Status = "completed"
	Failed    Status = "failed"
	// Cancelled means that the task never ran.
	Cancelled Status = "cancelled"
	Aborted   Status = "aborted"
	// Error is only for an operation, some of whose tasks could not be added.
	Error Status = "error"
)

// Statuses lists them all. An operation has the first that any of its tasks has.
func Statuses() []Status {
	return []Status{Running, Aborting, Pending, Error, Failed, Aborted, Cancelled, Completed}
}

// Finished reports whether s is final.
func (s Status) Finished() bool { return s != Pending && s != Running && s != Aborting }

// Line is one message in a task's log.
type Line struct {
	Time    time.Time `json:"timestamp"`
	Message string    `json:"message"`
}

// Output is what a task's process has produced.
type Output struct {
	// Code is nil unless the process ended by itself.
	Code *int `json:"code,omitempty"`
	// Results has strings, and maps like itself.
	Results map[string]any `json:"results,omitempty"`
	Stdout  []byte         `json:"stdout,omitempty"`
	Stderr  []byte         `json:"stderr,omitempty"`
}

// End is an agent's account of how a task ended.
type End struct {
	Output
	// Failure is empty if it succeeded.
	Failure string `json:"failure,omitempty"`
}

// Refused returns the end of a task whose effects cannot be stored. It has no
// exit code, which would read as success.
func (e End) Refused(cause error) End {
	e.Code, e.Failure = nil, "none of its changes were stored: "+cause.Error()
	return e
}

// Clip cuts a message to MaxMessage.
func Clip(message string) string {
	if len(message) <= MaxMessage {
		return message
	}
	const mark = "…"
	return strings.ToValidUTF8(message[:MaxMessage-len(mark)], "") + mark
}

// IsName reports whether s can name an action, or be a part of a result's key.
func IsName(s string) bool {
	return s != "" && s[0] != '-' && s[len(s)-1] != '-' && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// With returns a copy of values that has value at a key such as "a.b.c".
func With(values map[string]any, key string, value any) map[string]any {
	first, rest, nested := strings.Cut(key, ".")
	if nested {
		inner, _ := values[first].(map[string]any)
		value = With(inner, rest, value)
	}
	next := make(map[string]any, len(values)+1)
	maps.Copy(next, values)
	next[first] = value
	return next
}
