package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

const workloadStatuses = "active blocked error maintenance terminated unknown waiting"

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [APP...]",
		Short: "Wait until the model, or some applications, have settled",
		Long: `Wait until the model, or some applications, have settled: no machine is pending, and no hook is
running or owed. A failed hook or machine ends the wait at once, with exit code 1.`,
		Example: "  reeve wait\n  reeve wait db web --status active --timeout 2m",
	}
	ref := modelFlag(cmd)
	status := cmd.Flags().String("status", "", "also wait until every unit has this workload `status`")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		if *status != "" && !listed(workloadStatuses, *status) {
			return usagef("cannot wait for status %.60q; use one of %s", *status, strings.ReplaceAll(workloadStatuses, " ", ", "))
		}
		if *timeout < 0 {
			return usagef("--timeout cannot be negative")
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		began := time.Now()
		w := waiter{progress: a.newProgress(), pending: "the controller to answer"}
		err := w.wait(ctx, a, *ref, params.WaitArgs{Applications: args, Status: *status})
		w.progress.Close()
		if deadline, ok := ctx.Deadline(); err != nil && ok && !time.Now().Before(deadline) {
			return errors.Errorf("timed out after %v, still waiting for %s", *timeout, w.pending)
		} else if err != nil {
			return err
		}
		a.infof("Settled after %s.", display.Elapsed(began))
		return nil
	}
	return cmd
}

// waiter follows a model until it settles.
type waiter struct {
	progress *display.Progress
	// pending is what was last being waited for.
	pending string
}

func (w *waiter) wait(ctx context.Context, a *app, ref string, args params.WaitArgs) error {
	m, err := a.connect(ctx, ref)
	for isPassingOutage(err) {
		w.lost(err)
		m, err = a.connect(ctx, ref)
	}
	if err != nil {
		return err
	}
	defer m.api.Close()
	for {
		// The client itself spaces out its tries during an outage.
		activity, err := rpc.Call(ctx, m.api, params.Wait, args)
		switch {
		case api.IsOutage(err):
			w.lost(err)
			args.Seen = ""
			continue
		case err != nil || activity.Done:
			return err
		case len(activity.Busy) > 0 && activity.Busy[0].Failed:
			return errors.New(describe(activity.Busy[0]))
		}
		w.pending = summarize(activity, 5)
		w.progress.Set("Waiting for " + summarize(activity, 1))
		args.Seen = activity.Digest
	}
}

func (w *waiter) lost(err error) {
	w.pending = "the controller: " + err.Error()
	w.progress.Set("Waiting for " + w.pending)
}

// isPassingOutage reports whether the controller is there, but could not answer.
func isPassingOutage(err error) bool {
	return errors.Is(err, fault.TryAgain) || errors.Is(err, rpc.ErrClosed)
}

// describe says what something is waiting for, and any command that clears it.
func describe(busy params.Busy) string {
	return strings.TrimSuffix(busy.Entity+": "+busy.Reason+"; "+busy.Remedy, "; ")
}

// summarize describes at most so many of the busy things, and counts the rest.
func summarize(activity params.Activity, most int) string {
	var parts []string
	for _, busy := range activity.Busy[:min(most, len(activity.Busy))] {
		parts = append(parts, describe(busy))
	}
	if len(parts) == 0 {
		return "the controller"
	}
	if rest := activity.Total - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(parts, "; ")
}
