package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
)

// adviceTimeout bounds a question whose answer a removal can do without.
const adviceTimeout = 30 * time.Second

// preview holds the flags that say whether a removal's plan is shown, and how.
type preview struct {
	noPrompt, dryRun bool
	out              *output
	// releaseStorage has the plan searched for storage that would be lost.
	releaseStorage bool
}

func (a *app) previewFlags(cmd *cobra.Command) *preview {
	p := &preview{out: a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)}
	noPromptFlag(cmd, &p.noPrompt)
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "list what would be removed and what kept, and change nothing")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, flag := range []string{"format", "output"} {
			// Whoever gave it alone most likely meant only to look.
			if cmd.Flags().Changed(flag) && !p.dryRun {
				return usagef("--%s needs --dry-run", flag)
			}
		}
		return p.out.check()
	}
	return p
}

func noPromptFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "no-prompt", false, "do not ask for confirmation")
}

// planner works out a removal's plan.
type planner func(context.Context) (params.Plan, error)

// dryRun outputs a plan.
func (a *app) dryRun(ctx context.Context, out *output, planOf planner) error {
	plan, err := planOf(ctx)
	if err != nil {
		return err
	}
	a.warnIfUnchecked(plan.Unchecked)
	return out.write(orEmpty(plan.Items), func() string { return planTable(plan.Items).Render(out.color()) })
}

// advise returns the plan of a real run. Only a refusal stops the run: a
// removal is needed most when things are broken.
func (a *app) advise(ctx context.Context, planOf planner) (params.Plan, error) {
	limited, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	plan, err := planOf(limited)
	if err == nil || ctx.Err() != nil || isRefusal(err) || errors.Is(err, api.ErrUnreachable) {
		return plan, err
	}
	a.warnf("cannot list what will be removed and what kept: %v", err)
	return params.Plan{}, nil
}

// isRefusal reports whether the controller would not make the removal itself.
func isRefusal(err error) bool {
	wire, ok := errors.AsType[*params.Error](err)
	return ok && wire.Code != "" && !errors.Is(err, fault.TryAgain) && !errors.Is(err, errors.NotImplemented)
}

// showPlan puts a plan before the operator, who is about to be asked.
func (a *app) showPlan(plan params.Plan) {
	if len(plan.Items) > 0 {
		fmt.Fprintln(a.stderr, planTable(plan.Items).Render(false))
	}
	a.warnIfUnchecked(plan.Unchecked)
}

func (a *app) warnIfUnchecked(why string) {
	if why != "" {
		a.warnf("the cloud could not be checked, so this rests on the controller's records alone: %s", why)
	}
}

func planTable(items []params.PlanItem) *display.Table {
	t := display.NewTable("Model", "Kind", "ID", "Machine", "Fate", "Reason")
	for _, item := range items {
		fate := display.Cell{Text: item.Fate, Color: display.Red}
		if isSpared(item) {
			fate.Color = display.Green
		}
		t.Row(item.Model, item.Kind, item.ID, item.Machine, fate, item.Reason)
	}
	return t
}

func isSpared(item params.PlanItem) bool {
	return item.Fate == string(harvest.Keep) || item.Fate == string(harvest.Leave)
}

// listUnder outputs a table and its heading, unless it has no rows.
func (a *app) listUnder(heading string, t *display.Table) {
	if text := t.Render(false); text != "" {
		fmt.Fprintf(a.stdout, "%s:\n%s", heading, text)
	}
}

// orEmpty keeps a list with nothing in it from being encoded as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
