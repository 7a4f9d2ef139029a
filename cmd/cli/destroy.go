package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// destruction holds the flags of destroy-model and destroy-controller.
type destruction struct {
	*removal
	cmd         *cobra.Command
	timeoutFlag string
	timeout     time.Duration
}

func (a *app) destructionFlags(cmd *cobra.Command, timeoutFlag, shorthand string) *destruction {
	d := &destruction{removal: a.removalFlags(cmd), cmd: cmd, timeoutFlag: timeoutFlag}
	cmd.Flags().DurationVarP(&d.timeout, timeoutFlag, shorthand, 0, "with --force, how long hooks may run")
	acceptFlag(cmd.Flags(), "destroy-storage", "") // Storage always goes with its unit.
	cmd.Flags().BoolVar(&d.releaseStorage, "release-storage", false, "refuse if there is storage, none of which can be kept")
	return d
}

// check returns a nil timeout if none was given.
func (d *destruction) check() (force params.Force, timeout *time.Duration, err error) {
	flags := d.cmd.Flags()
	if flags.Changed(d.timeoutFlag) {
		timeout = &d.timeout
	}
	switch {
	case flags.Changed("destroy-storage") && d.releaseStorage:
		return force, nil, usagef("use either --destroy-storage or --release-storage")
	case timeout != nil && !d.force:
		return force, nil, usagef("--%s needs --force", d.timeoutFlag)
	case d.timeout < 0:
		return force, nil, usagef("--%s cannot be negative", d.timeoutFlag)
	}
	force, err = d.removal.check()
	return force, timeout, err
}

func (a *app) destroyModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-model [CONTROLLER:]MODEL",
		Short: "Destroy a model and all that is in it",
		Long: `Destroy a model and all that is in it, and wait until it is gone. Its harvest mode decides the fate of
its instances. Interrupting the command ends the wait, but not the removal; run it again to wait on.`,
		Example: "  reeve destroy-model web --dry-run\n  reeve destroy-model web\n  reeve destroy-model web --no-prompt --force --no-wait",
		Args:    between(1, 1),
	}
	flags := a.destructionFlags(cmd, "timeout", "t")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		force, timeout, err := flags.check()
		if err != nil {
			return err
		}
		controllerName, name := splitModel(args[0])
		if name == "" {
			return usagef("name the model to destroy")
		}
		c, err := a.controller(controllerName)
		if err != nil {
			return err
		}
		defer c.api.Close()
		m, err := c.findModel(ctx, name)
		if err != nil {
			return err
		}
		if m.IsController {
			return errors.Errorf("model %q is the controller's own; it goes with `reeve destroy-controller %s`", m.Name, c.Name)
		}
		tag := names.Model.Tag(m.UUID)
		if m.Life != "alive" && !force.Force && !flags.dryRun {
			a.infof("Model %q is already being destroyed.", m.Name)
			return a.seeModelOut(ctx, c, m.ModelDetails)
		}
		planOf := func(ctx context.Context) (params.Plan, error) {
			return rpc.Call(ctx, c.api, params.PlanDestruction, params.PlanDestructionArgs{ModelTag: tag})
		}
		warning := fmt.Sprintf("This destroys model %q on controller %q, with its %s and %s.",
			m.Name, c.Name, count(countOf(m, "units"), "unit"), count(countOf(m, "machines"), "machine"))
		if proceed, err := a.previewDestruction(ctx, flags.preview, planOf, warning, "model", m.Name); !proceed {
			return err
		}
		request := params.DestroyModelsArgs{Models: []params.DestroyModelArgs{{ModelTag: tag, Timeout: timeout, Force: force}}}
		if err := bulkError(rpc.Call(ctx, c.api, params.DestroyModels, request)); err != nil && ctx.Err() != nil {
			return errors.Errorf("interrupted, but the removal of model %q may have begun; `reeve models` shows whether it has", m.Name)
		} else if err != nil {
			return err
		}
		a.infof("Destroying model %q.", m.Name)
		return a.seeModelOut(ctx, c, m.ModelDetails)
	}
	return cmd
}

// previewDestruction does a dry run, or has the operator agree to the plan by
// typing a name. It reports whether to go ahead.
func (a *app) previewDestruction(ctx context.Context, flags *preview, planOf planner, warning, kind, name string) (bool, error) {
	if flags.releaseStorage {
		if err := checkNoStorage(ctx, planOf); err != nil {
			return false, err
		}
	}
	switch {
	case flags.dryRun:
		return false, a.dryRun(ctx, flags.out, planOf)
	case flags.noPrompt:
		return true, nil
	}
	plan, err := a.advise(ctx, planOf)
	if err == nil {
		a.showPlan(plan)
		err = a.confirmByName(ctx, warning, kind, name)
	}
	return err == nil, err
}

// checkNoStorage is for an operator who has asked to keep it. Unlike other uses
// of a plan, it stops the removal if there is none to be had.
func checkNoStorage(ctx context.Context, planOf planner) error {
	plan, err := planOf(ctx)
	for _, item := range plan.Items {
		if item.Kind == "storage" {
			return unsupportedf("--release-storage cannot keep storage %s of model %s, which goes with its unit; copy off what you need, then use --destroy-storage", item.ID, item.Model)
		}
	}
	return err
}

// seeModelOut waits for a dying model to go, and lists what it has left.
func (a *app) seeModelOut(ctx context.Context, c *controller, m params.ModelDetails) error {
	began, tag := time.Now(), names.Model.Tag(m.UUID)
	progress := a.newProgress()
	err := awaitRemoval(ctx, c.api, tag, progress)
	progress.Close()
	if err != nil && ctx.Err() != nil {
		return errors.Errorf("interrupted, but model %q is still being destroyed; run the command again to wait for it", m.Name)
	} else if err != nil {
		return err
	}
	a.infof("Model %q is gone, after %s.", m.Name, display.Elapsed(began))

	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	left, err := rpc.Call(ctx, c.api, params.ListCloudResources, params.CloudResourcesArgs{ModelTag: tag})
	if err != nil {
		a.warnf("cannot list what was kept or left: %v; try `reeve cloud-resources --all-models`", err)
	}
	a.warnIfUnchecked(left.Unchecked)
	a.listUnder("Kept or left in the cloud", resourcesTable(slices.DeleteFunc(left.Resources, func(r params.CloudResource) bool { return r.State == "missing" })))
	return c.update(func(latest *clientstore.Controller) { forgetModel(latest, qualifiedName(m), m.UUID) })
}

// awaitRemoval waits until a dying model has gone or, given no tag, all have.
func awaitRemoval(ctx context.Context, client *api.Client, modelTag string, progress *display.Progress) error {
	args := params.AwaitRemovalArgs{ModelTag: modelTag}
	told := map[params.Busy]bool{}
	for {
		activity, err := rpc.Call(ctx, client, params.AwaitRemoval, args)
		switch {
		case isPassingOutage(err):
			progress.Set("Waiting for the controller: " + err.Error())
			args.Seen = ""
			continue
		case err != nil || activity.Done:
			return err
		}
		for _, busy := range activity.Busy {
			// A blocker's reason may change with each retry, but is not news again.
			if key := (params.Busy{Entity: busy.Entity, Remedy: busy.Remedy}); (busy.Failed || busy.Remedy != "") && !told[key] {
				told[key] = true
				fmt.Fprintln(progress, "WARNING", display.Line(describe(busy)))
			}
		}
		progress.Set("Waiting for " + summarize(activity, 1))
		args.Seen = activity.Digest
	}
}
