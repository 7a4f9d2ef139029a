package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// upgradeFlags are those that both commands have.
type upgradeFlags struct {
	params.UpgradeArgs
	binary string
}

func addUpgradeFlags(cmd *cobra.Command) *upgradeFlags {
	f := new(upgradeFlags)
	cmd.Flags().StringVar(&f.binary, "agent-binary", "", "use this `file` in place of the running Reeve")
	cmd.Flags().BoolVar(&f.DryRun, "dry-run", false, "check the binary and say what would change, but change nothing")
	cmd.Flags().DurationVar(&f.Patience, "start-timeout", 2*time.Minute, "how long the new binary has to get in touch before a machine goes back to the old")
	return f
}

// beginUpgrade asks for an upgrade, and uploads the binary only if the controller lacks it.
func (a *app) beginUpgrade(ctx context.Context, f *upgradeFlags, modelRef string, ask func(params.UpgradeArgs) (params.UpgradePlan, error)) (plan params.UpgradePlan, _ error) {
	args, path := f.UpgradeArgs, cmp.Or(f.binary, builds.Running)
	args.Downgrade = f.binary != ""
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > builds.MaxSize) {
		return plan, errors.Errorf("%s is not Reeve's binary; give that with --agent-binary", path)
	}
	binary, err := os.Open(path)
	if err == nil {
		defer binary.Close()
		args.Build.SHA256, args.Build.Size, err = builds.Sum(binary)
	}
	if err != nil {
		return plan, errors.Errorf("cannot read %s: %v; give Reeve's binary with --agent-binary", path, fault.Root(err))
	}
	if plan, err = ask(args); !errors.Is(err, errors.NotFound) {
		return plan, err
	}
	err = a.inModel(ctx, modelRef, func(ctx context.Context, m *model) (err error) {
		args.Build, err = m.api.UploadBuild(ctx, io.NewSectionReader(binary, 0, args.Build.Size), args.Build.SHA256, args.DryRun)
		return err
	})
	if errors.Is(err, errors.Unauthorized) {
		return plan, errors.New("the controller lacks this binary, and only its administrators may upload one; ask one of them, or use --match-controller")
	} else if err != nil {
		return plan, err
	}
	return ask(args)
}

func (a *app) upgradeControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-controller",
		Short: "Move the controllers to this build of Reeve",
		Long: `Upload the running Reeve, or another binary, and move the controllers to it one at a time. If one cannot
start on it, they all go back. Models stay on the build that they have, until ` + "`reeve upgrade-model`" + `.
The upgrade goes on if this command is interrupted; run it again to follow it.`,
		Example: "  reeve upgrade-controller --dry-run\n  reeve upgrade-controller --agent-binary ./reeve",
		Args:    between(0, 0),
	}
	name, flags := controllerFlag(cmd), addUpgradeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.controller(*name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		ctx := cmd.Context()
		plan, err := a.beginUpgrade(ctx, flags, joinModel(c.Name, "admin/controller"), func(args params.UpgradeArgs) (params.UpgradePlan, error) {
			return rpc.Call(ctx, c.api, params.UpgradeController, args)
		})
		if err != nil {
			return err
		} else if len(plan.Machines) == 0 {
			fmt.Fprintf(a.stdout, "controller %s already runs Reeve %s\n", c.Name, plan.To)
			return nil
		}
		a.printPlan("controller "+c.Name, plan, flags.DryRun)
		if plan.To.Format > plan.Format {
			fmt.Fprintf(a.stdout, "database: from format %d to %d, after which there is no going back\n", plan.Format, plan.To.Format)
		}
		if flags.DryRun {
			return nil
		}
		if err := a.followUpgrade(ctx, c, plan.To); err != nil {
			return err
		}
		a.infof("Controller %s runs Reeve %s. Its models stay as they are until `reeve upgrade-model`.", c.Name, plan.To)
		return nil
	}
	return cmd
}

func (a *app) printPlan(subject string, plan params.UpgradePlan, dryRun bool) {
	verb := "upgrading"
	if dryRun {
		verb = "would upgrade"
	}
	fmt.Fprintf(a.stdout, "%s %s from Reeve %s to %s\nmachines: %s\n", verb, subject, plan.From, plan.To, cmp.Or(strings.Join(plan.Machines, ", "), "none"))
}

func (a *app) followUpgrade(ctx context.Context, c *controller, to builds.Build) error {
	progress := a.newProgress()
	defer progress.Close()
	var seen params.UpgradeProgress
	for step := ""; !seen.Done; {
		now, err := rpc.Call(ctx, c.api, params.AwaitUpgrade, seen)
		// A lone controller is away for as long as its new binary is being tried.
		if api.IsOutage(err) {
			now, err = seen, worker.Sleep(ctx, time.Second)
		}
		if err != nil {
			return errors.Annotate(err, "the upgrade goes on, and this command will follow it again")
		}
		if seen = now; now.Step != "" && now.Step != step {
			step = now.Step
			progress.Step(step)
		}
	}
	if seen.Failure != "" || seen.Running != to {
		return errors.Errorf("%s; the upgrade has stopped, and the controllers are back on Reeve %s", cmp.Or(seen.Failure, "it was called off"), seen.Running)
	}
	progress.Step("")
	return nil
}

func (a *app) upgradeModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade-model",
		Short: "Move a model's agents to this build of Reeve",
		Long: `Have each of a model's agents fetch the running Reeve, or another binary, and restart on it between hooks.
One that cannot start on it goes back, and one that is down catches up when it returns. Upgrade the controller first.`,
		Example: "  reeve upgrade-model -m shop\n  reeve upgrade-model --match-controller --dry-run\n  reeve wait",
		Args:    between(0, 0),
	}
	ref, flags := modelFlag(cmd), addUpgradeFlags(cmd)
	match := cmd.Flags().Bool("match-controller", false, "use the build that the controllers run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *match && flags.binary != "" {
			return usagef("--match-controller and --agent-binary each choose the build; give one of them")
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) (err error) {
			name := joinModel(m.controller, m.name)
			ask := func(args params.UpgradeArgs) (params.UpgradePlan, error) {
				return rpc.Call(ctx, m.api, params.UpgradeModel, args)
			}
			var plan params.UpgradePlan
			if *match {
				plan, err = ask(flags.UpgradeArgs)
			} else {
				plan, err = a.beginUpgrade(ctx, flags, name, ask)
			}
			if err != nil {
				return err
			} else if plan.From == plan.To && len(plan.Machines) == 0 {
				fmt.Fprintf(a.stdout, "model %s already runs Reeve %s\n", m.name, plan.To)
				return nil
			}
			if a.printPlan("model "+m.name, plan, flags.DryRun); !flags.DryRun {
				a.infof("`reeve wait -m %s` returns once every agent runs it.", name)
			}
			return nil
		})
	}
	return cmd
}
