package cli

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/task"
)

const formatPlain = "plain"

// taskView shows tasks and operations, in Juju's shapes.
type taskView struct {
	*app
	out *output
	utc bool
}

func (a *app) taskViewFlags(cmd *cobra.Command, formats ...string) *taskView {
	v := &taskView{app: a, out: a.outputFlags(cmd, formats...)}
	v.out.colorFlags(cmd)
	cmd.Flags().BoolVar(&v.utc, "utc", false, "show times in UTC")
	return v
}

type timingDocument struct {
	Enqueued  string `json:"enqueued,omitempty" yaml:"enqueued,omitempty"`
	Started   string `json:"started,omitempty" yaml:"started,omitempty"`
	Completed string `json:"completed,omitempty" yaml:"completed,omitempty"`
}

// taskDocument has an ID, and a Unit or Machine, by itself. In an operation it
// has a Host, and a Name if the tasks differ in theirs.
type taskDocument struct {
	ID      string         `json:"id,omitempty" yaml:"id,omitempty"`
	Name    string         `json:"name,omitempty" yaml:"name,omitempty"`
	Unit    string         `json:"unit,omitempty" yaml:"unit,omitempty"`
	Machine string         `json:"machine,omitempty" yaml:"machine,omitempty"`
	Host    string         `json:"host,omitempty" yaml:"host,omitempty"`
	Status  task.Status    `json:"status" yaml:"status"`
	Message string         `json:"message,omitempty" yaml:"message,omitempty"`
	Timing  timingDocument `json:"timing" yaml:"timing"`
	Log     []string       `json:"log,omitempty" yaml:"log,omitempty"`
	Results map[string]any `json:"results,omitempty" yaml:"results,omitempty"`
}

type actionDocument struct {
	Name       string `json:"name" yaml:"name"`
	Parameters any    `json:"parameters" yaml:"parameters"`
}

type operationDocument struct {
	Summary string                  `json:"summary" yaml:"summary"`
	Status  task.Status             `json:"status" yaml:"status"`
	Fail    string                  `json:"fail,omitempty" yaml:"fail,omitempty"`
	Action  *actionDocument         `json:"action,omitempty" yaml:"action,omitempty"`
	Timing  timingDocument          `json:"timing" yaml:"timing"`
	Tasks   map[string]taskDocument `json:"tasks,omitempty" yaml:"tasks,omitempty"`
}

func (v *taskView) local(t time.Time) time.Time {
	if v.utc {
		return t.UTC()
	}
	return t.Local()
}

// stamp returns nothing for a time that has not come.
func (v *taskView) stamp(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return v.local(t).Format(layout)
}

const documentTime = "2006-01-02 15:04:05 -0700 MST"

func (v *taskView) timing(t params.Timing) timingDocument {
	return timingDocument{v.stamp(t.Enqueued, documentTime), v.stamp(t.Started, documentTime), v.stamp(t.Completed, documentTime)}
}

func (v *taskView) document(t params.ActionResult) taskDocument {
	d := taskDocument{ID: strconv.Itoa(idOf(t)), Unit: receiverOf(t), Status: t.Status, Message: t.Message, Timing: v.timing(t.Timing)}
	if !names.IsUnit(d.Unit) {
		d.Unit, d.Machine = "", d.Unit
	}
	d.Results, _ = typed(t.Output).(map[string]any)
	for _, line := range t.Log {
		d.Log = append(d.Log, v.stamp(line.Time, documentTime)+" "+line.Message)
	}
	return d
}

func (v *taskView) operationDocument(o params.Operation) operationDocument {
	d := operationDocument{Summary: o.Summary, Status: o.Status, Fail: o.Fail, Timing: v.timing(o.Timing), Tasks: map[string]taskDocument{}}
	tasks := slices.DeleteFunc(slices.Clone(o.Actions), func(t params.ActionResult) bool { return t.Action == nil })
	mixed := slices.ContainsFunc(tasks, func(t params.ActionResult) bool { return t.Action.Name != tasks[0].Action.Name })
	if len(tasks) > 0 && !mixed {
		d.Action = &actionDocument{tasks[0].Action.Name, typed(tasks[0].Action.Parameters)}
	}
	for _, t := range tasks {
		entry := v.document(t)
		if entry.ID, entry.Unit, entry.Machine, entry.Host = "", "", "", receiverOf(t); mixed {
			entry.Name = t.Action.Name
		}
		d.Tasks[strconv.Itoa(idOf(t))] = entry
	}
	return d
}

// printPlain shows each task's results and output. With one task, its stdout
// and stderr go to the command's own, so that they can be piped.
func (v *taskView) printPlain(tasks []params.ActionResult) error {
	return v.out.stream(func(w io.Writer) error {
		if len(tasks) == 1 {
			t := tasks[0]
			err := writeFor(w, resultsText(t)+streamOf(t, "stdout"))
			_ = writeFor(v.stderr, endLine(streamOf(t, "stderr"))) // There is nowhere to report it.
			return err
		}
		for _, t := range tasks {
			if err := writeFor(w, receiverOf(t)+":\n"+resultsText(t)+endLine(streamOf(t, "stdout"))+endLine(streamOf(t, "stderr"))+"\n"); err != nil {
				return err
			}
		}
		return nil
	})
}

// resultsText returns how an action stands, unless it simply succeeded, and what it set.
func resultsText(t params.ActionResult) string {
	var text string
	// A command's exit code is in the error that follows.
	if _, exited := t.Output["return-code"]; t.Status != task.Completed && (!exited || t.Action.Name != task.Exec) {
		text = strings.TrimSuffix(fmt.Sprintf("Task %d %s: %s", idOf(t), t.Status, t.Message), ": ") + "\n"
	}
	results := maps.Clone(t.Output)
	for _, key := range []string{"return-code", "stdout", "stdout-encoding", "stderr", "stderr-encoding"} {
		delete(results, key)
	}
	if len(results) > 0 {
		text += yamlText(results)
	}
	return text
}

// streamOf returns "stdout" or "stderr" as the process wrote it.
func streamOf(t params.ActionResult, name string) string {
	text, _ := t.Output[name].(string)
	if data, err := base64.StdEncoding.DecodeString(text); t.Output[name+"-encoding"] == "base64" && err == nil {
		return string(data)
	}
	return text
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
