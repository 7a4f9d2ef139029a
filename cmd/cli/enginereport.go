package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

func (a *app) engineReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "engine-report [MACHINE]",
		Short:   "Show the workers of the controller, or of a machine's agent",
		Long:    "Show each worker's state, restarts and last error, for the controller or for a machine's agent.\nThe controller answers even while its database is down.",
		Example: "  reeve engine-report\n  reeve engine-report 0 --format yaml",
		Args:    between(0, 1),
	}
	ref, controllerName := modelFlag(cmd), controllerFlag(cmd)
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsMachine, aMachine, args...); err != nil {
			return err
		}
		name, model, err := splitModelOn(*controllerName, *ref)
		if err != nil {
			return err
		}
		report, err := a.engineReport(cmd.Context(), name, model, first(args))
		if err != nil {
			return err
		}
		return out.write(report, func() string { return workersTable(report, time.Now()).Render(out.color()) })
	}
	return cmd
}

func (a *app) engineReport(ctx context.Context, controllerName, model, machine string) (params.EngineReport, error) {
	if machine != "" {
		return callModel(ctx, a, joinModel(controllerName, model), params.MachineReport, params.Entity{Tag: names.Machine.Tag(machine)})
	}
	c, err := a.controller(controllerName)
	if err != nil {
		return params.EngineReport{}, err
	}
	defer c.api.Close()
	return rpc.Call(ctx, c.api, params.ControllerReport, params.None{})
}

// workersTable shows each worker under its supervisor.
func workersTable(report params.EngineReport, now time.Time) *display.Table {
	t := display.NewTable("Worker", "State", "Restarts", "Up for", "Notes", "Last error")
	var add func(indent string, workers map[string]worker.Report)
	add = func(indent string, workers map[string]worker.Report) {
		for _, name := range slices.SortedFunc(maps.Keys(workers), names.Compare) {
			w := workers[name]
			state, upFor, lastError := display.Cell{Text: w.State, Color: display.Yellow}, "", "-"
			if w.State == worker.StateStarted {
				state.Color = display.Green
				if !w.StartedAt.IsZero() {
					upFor = interval(w.StartedAt, now)
				}
			}
			if w.LastError != "" {
				lastError = fmt.Sprintf("%s ago: %s", interval(w.LastErrorAt, now), w.LastError)
			}
			t.Row(indent+name, state, max(w.StartCount-1, 0), upFor, workerNotes(w, now), lastError)
			add(indent+"  ", w.Workers)
		}
	}
	add("", report.Workers)
	return t
}

// workerNotes says why a worker is not running, and what it says of itself.
func workerNotes(w worker.Report, now time.Time) string {
	var notes []string
	if len(w.MissingInputs) > 0 {
		notes = append(notes, "needs "+strings.Join(w.MissingInputs, ", "))
	}
	if !w.NextRetry.IsZero() {
		notes = append(notes, "retry in "+interval(now, w.NextRetry))
	}
	for _, key := range slices.Sorted(maps.Keys(w.Details)) {
		notes = append(notes, key+"="+w.Details[key])
	}
	return display.Truncate(strings.Join(notes, " "), 40)
}

func interval(from, to time.Time) string { return max(to.Sub(from), 0).Round(time.Second).String() }
