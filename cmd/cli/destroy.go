package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/bootstrap"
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

func destructionFlags(cmd *cobra.Command, timeoutFlag, shorthand string) *destruction {
	d := &destruction{removal: removalFlags(cmd), cmd: cmd, timeoutFlag: timeoutFlag}
	cmd.Flags().DurationVarP(&d.timeout, timeoutFlag, shorthand, 0, "with --force, how long hooks may run")
	// There is no storage.
	acceptFlag(cmd.Flags(), "destroy-storage", "")
	acceptFlag(cmd.Flags(), "release-storage", "")
	return d
}

// check returns a nil timeout if none was given.
func (d *destruction) check() (force params.Force, timeout *time.Duration, err error) {
	flags := d.cmd.Flags()
	if flags.Changed(d.timeoutFlag) {
		timeout = &d.timeout
	}
	switch {
	case flags.Changed("destroy-storage") && flags.Changed("release-storage"):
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
		Use:     "destroy-model [CONTROLLER:]MODEL",
		Short:   "Destroy a model and all that is in it",
		Long:    "Destroy a model and all that is in it, and wait until it is gone.\nInterrupting the command ends the wait, but not the removal.",
		Example: "  reeve destroy-model web\n  reeve destroy-model web --no-prompt --force --no-wait",
		Args:    between(1, 1),
	}
	flags := destructionFlags(cmd, "timeout", "t")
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
		if !flags.noPrompt {
			warning := fmt.Sprintf("This destroys model %q on controller %q, with its %s and %s.",
				m.Name, c.Name, count(countOf(m, "units"), "unit"), count(countOf(m, "machines"), "machine"))
			if err := a.confirmByName(ctx, warning, "model", m.Name); err != nil {
				return err
			}
		}
		return a.destroyModel(ctx, c, m.ModelDetails, params.DestroyModelArgs{ModelTag: names.Model.Tag(m.UUID), Timeout: timeout, Force: force})
	}
	return cmd
}

func (a *app) destroyModel(ctx context.Context, c *controller, m params.ModelDetails, args params.DestroyModelArgs) error {
	began := time.Now()
	if err := bulkError(rpc.Call(ctx, c.api, params.DestroyModels, params.DestroyModelsArgs{Models: []params.DestroyModelArgs{args}})); err != nil {
		return err
	}
	a.infof("Destroying model %q.", m.Name)
	progress := a.newProgress()
	err := awaitRemoval(ctx, c.api, args.ModelTag, progress)
	progress.Close()
	if err != nil && ctx.Err() != nil {
		return errors.Errorf("interrupted, but model %q is still being destroyed; run the command again to wait for it", m.Name)
	} else if err != nil {
		return err
	}
	a.infof("Model %q is gone, after %s.", m.Name, display.Elapsed(began))
	return c.update(func(latest *clientstore.Controller) { forgetModel(latest, qualifiedName(m), m.UUID) })
}

func (a *app) destroyControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "destroy-controller NAME",
		Short:   "Destroy a controller",
		Long:    "Destroy a controller, and forget it. If the command is interrupted, run it again.",
		Example: "  reeve destroy-controller demo --destroy-all-models",
		Args:    between(1, 1),
	}
	flags := destructionFlags(cmd, "model-timeout", "")
	allModels := cmd.Flags().Bool("destroy-all-models", false, "destroy its models too; without this, it must have none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		force, timeout, err := flags.check()
		if err != nil {
			return err
		}
		if args[0] == "" { // An unset variable must not stand for the current controller.
			return usagef("name the controller to destroy")
		}
		c, err := a.controller(args[0])
		if err != nil {
			return err
		}
		defer c.api.Close()
		if !flags.noPrompt {
			warning := fmt.Sprintf("This destroys controller %q.", c.Name)
			if *allModels {
				warning = fmt.Sprintf("This destroys controller %q, all its models and all their machines.", c.Name)
			}
			if err := a.confirmByName(cmd.Context(), warning, "controller", c.Name); err != nil {
				return err
			}
		}
		return a.destroyController(cmd.Context(), c, params.DestroyControllerArgs{DestroyModels: *allModels, ModelTimeout: timeout, Force: force})
	}
	return cmd
}

func (a *app) destroyController(ctx context.Context, c *controller, args params.DestroyControllerArgs) error {
	began := time.Now()
	err := a.onHost(c.store, func(host *bootstrap.Host, progress *display.Progress) error {
		return host.Destroy(ctx, c.Controller, func() error {
			if _, err := rpc.Call(ctx, c.api, params.DestroyController, args); err != nil {
				return err
			}
			progress.Step("Destroying the models")
			if err := awaitRemoval(ctx, c.api, "", progress); err != nil {
				return err
			}
			progress.Step("Destroying the controller's instance")
			return nil
		})
	})
	if err != nil && ctx.Err() != nil {
		return errors.Errorf("interrupted, and controller %q may be partly destroyed; run the command again to finish", c.Name)
	} else if err != nil {
		return err
	}
	a.infof("Controller %q is gone, after %s.", c.Name, display.Elapsed(began))
	return nil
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
			if busy.Failed && !told[busy] {
				told[busy] = true
				fmt.Fprintln(progress, "WARNING", display.Line(describe(busy)))
			}
		}
		progress.Set("Waiting for " + summarize(activity, 1))
		args.Seen = activity.Digest
	}
}
