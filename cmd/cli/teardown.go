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
	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) destroyControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-controller NAME",
		Short: "Destroy a controller",
		Long: `Destroy a controller, and forget it. Each model's harvest mode decides the fate of its instances,
and kept instances stay. If the command is interrupted, run it again.`,
		Example: "  reeve destroy-controller demo --destroy-all-models\n  reeve destroy-controller demo --destroy-all-models --dry-run",
		Args:    between(1, 1),
	}
	flags := a.destructionFlags(cmd, "model-timeout", "")
	allModels := cmd.Flags().Bool("destroy-all-models", false, "destroy its models too; without this, it must have none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		force, timeout, err := flags.check()
		if err != nil {
			return err
		}
		warning := "This destroys controller %q."
		if *allModels {
			warning = "This destroys controller %q and all its models."
		}
		return withKillHint(args[0], a.tearDown(cmd.Context(), args[0], flags.preview, teardown{
			warning: warning,
			plan: func(ctx context.Context, job *killswitch.Job) (params.Plan, error) {
				return job.PlanDestroy(ctx, *allModels)
			},
			run: func(ctx context.Context, job *killswitch.Job) (killswitch.Report, error) {
				return job.Destroy(ctx, params.DestroyControllerArgs{DestroyModels: *allModels, ModelTimeout: timeout, Force: force})
			},
		}))
	}
	return cmd
}

func withKillHint(name string, err error) error {
	if api.IsOutage(err) {
		return fmt.Errorf("%w; `reeve kill-controller %s` needs no answer from it", err, name)
	}
	return err
}

func (a *app) killControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill-controller NAME",
		Short: "Destroy a controller and its models, even if it does not answer",
		Long: `Destroy a controller and its models, even if it does not answer. The controller is given until the
timeout to remove its models by force, and the rest is done straight on the cloud. Each model's
harvest mode still decides the fate of its instances, and kept instances stay.

If anything cannot be removed, the exit code is 1 and the command can be run again.`,
		Example: "  reeve kill-controller demo --dry-run\n  reeve kill-controller demo -t 30s",
		Args:    between(1, 1),
	}
	flags := a.previewFlags(cmd)
	timeout := cmd.Flags().DurationP("timeout", "t", 5*time.Minute, "how long to wait for the controller; 0 to go straight to the cloud")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout < 0 {
			return usagef("--timeout cannot be negative")
		}
		return a.tearDown(cmd.Context(), args[0], flags, teardown{
			warning: "This destroys controller %q and all its models, by force.",
			plan: func(ctx context.Context, job *killswitch.Job) (params.Plan, error) {
				return job.PlanKill(ctx, *timeout)
			},
			run: func(ctx context.Context, job *killswitch.Job) (killswitch.Report, error) {
				return job.Kill(ctx, *timeout)
			},
		})
	}
	return cmd
}

// teardown is one way to end a controller.
type teardown struct {
	// warning has a place for the controller's name.
	warning string
	plan    func(context.Context, *killswitch.Job) (params.Plan, error)
	run     func(context.Context, *killswitch.Job) (killswitch.Report, error)
}

func (a *app) tearDown(ctx context.Context, name string, flags *preview, how teardown) error {
	c, err := a.namedController(name)
	if err != nil {
		return err
	}
	defer c.api.Close()
	cloud, where, err := bootstrap.OpenCloud(c.store, c.Controller)
	if err != nil {
		return err
	}
	a.infof("Searching %s.", where)
	progress := a.newProgress()
	job := &killswitch.Job{
		Controller: c.Controller, Store: c.store, Cloud: cloud, API: c.api, Progress: progress,
		AwaitModels: func(ctx context.Context) error { return awaitRemoval(ctx, c.api, "", progress) },
	}
	planOf := func(ctx context.Context) (params.Plan, error) { return how.plan(ctx, job) }
	if proceed, err := a.previewDestruction(ctx, flags, planOf, fmt.Sprintf(how.warning, c.Name), "controller", c.Name); !proceed {
		progress.Close()
		return err
	}

	began := time.Now()
	report, err := how.run(ctx, job)
	if err == nil {
		progress.Step("")
	}
	progress.Close()
	a.listUnder("Kept or left in the cloud", planTable(report.Spared))
	a.listUnder("Not done", planTable(report.Failed))
	switch {
	case err == nil:
		a.infof("Controller %q is gone, after %s.", c.Name, display.Elapsed(began))
	case ctx.Err() != nil:
		return errors.Errorf("interrupted, and controller %q may be partly destroyed; run the command again to finish", c.Name)
	case errors.Is(err, killswitch.ErrUnfinished):
		return fmt.Errorf("%w; controller %q is not forgotten, so mend the cause and run the command again", err, c.Name)
	}
	return err
}

func (a *app) unregisterCommand() *cobra.Command {
	var noPrompt bool
	cmd := &cobra.Command{
		Use:     "unregister NAME",
		Short:   "Forget a controller, and leave it running",
		Long:    "Remove a controller, and the password for it, from this client's files. Nothing is destroyed.",
		Example: "  reeve unregister old",
		Args:    between(1, 1),
	}
	noPromptFlag(cmd, &noPrompt)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.namedController(args[0])
		if err != nil {
			return err
		}
		if !noPrompt {
			warning := fmt.Sprintf("This forgets controller %q and the password for it. Its instances run on, and this client can no longer destroy them.", c.Name)
			if err := a.confirmByName(cmd.Context(), warning, "controller", c.Name); err != nil {
				return err
			}
		}
		if err := c.store.Remove(c.Controller); err != nil {
			return err
		}
		a.infof("Controller %q is forgotten.", c.Name)
		return nil
	}
	return cmd
}

// namedController does not let an unset variable stand for the current controller.
func (a *app) namedController(name string) (*controller, error) {
	if name == "" {
		return nil, usagef("name the controller")
	}
	return a.controller(name)
}
