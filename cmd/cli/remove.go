package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// removal holds the flags of every command that removes something.
type removal struct {
	*preview
	force, noWait bool
}

func (a *app) removalFlags(cmd *cobra.Command) *removal {
	r := &removal{preview: a.previewFlags(cmd)}
	cmd.Flags().BoolVar(&r.force, "force", false, "go on even if hooks fail or agents are down")
	cmd.Flags().BoolVar(&r.noWait, "no-wait", false, "with --force, give hooks no time to run")
	return r
}

func (r *removal) check() (params.Force, error) {
	force := params.Force{Force: r.force}
	if r.noWait {
		if !r.force {
			return force, usagef("--no-wait needs --force")
		}
		force.MaxWait = new(time.Duration)
	}
	return force, nil
}

// removable describes a kind of thing that is removed by name.
type removable struct {
	kind  names.Kind
	valid func(string) bool
	// expected ends the error for a name that is not valid.
	expected string
	// remove returns an outcome for each tag.
	remove func(ctx context.Context, m *model, tags []string, force params.Force, keep bool) ([]removed, error)
}

type removed = params.InfoResult[params.Destroyed]

// removeCommand completes a command that removes the things it is given.
func (a *app) removeCommand(cmd *cobra.Command, what removable) *cobra.Command {
	ref, flags := modelFlag(cmd), a.removalFlags(cmd)
	var keep bool
	if what.kind == names.Machine {
		cmd.Flags().BoolVar(&keep, "keep-instance", false, "leave the instances running, whatever the harvest mode")
	}
	cmd.Args = between(1, unlimited)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		force, err := flags.check()
		if err != nil {
			return err
		}
		if err := checkNames(what.valid, what.expected, args...); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			b := &batch{removable: what, model: m, names: args, force: force, keep: keep}
			if flags.dryRun {
				err = a.dryRun(ctx, flags.out, b.plan)
			} else {
				err = a.removeBatch(ctx, b, flags.noPrompt)
			}
			return b.refused.and(err)
		})
	}
	return cmd
}

func (a *app) removeUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-unit UNIT...",
		Short:   "Remove units",
		Long:    "Remove units, and delete their storage. A unit whose hook has failed stays until it is resolved, or\nremoved with --force.",
		Example: "  reeve remove-unit kv/2\n  reeve remove-unit kv/2 --force --no-wait",
	}
	acceptFlag(cmd.Flags(), "destroy-storage", "") // Storage always goes with its unit.
	return a.removeCommand(cmd, removable{names.Unit, names.IsUnit, aUnit, removeUnits})
}

func removeUnits(ctx context.Context, m *model, tags []string, force params.Force, _ bool) ([]removed, error) {
	var args params.DestroyUnitsArgs
	for _, tag := range tags {
		args.Units = append(args.Units, params.DestroyUnitArgs{UnitTag: tag, Force: force})
	}
	reply, err := rpc.Call(ctx, m.api, params.DestroyUnit, args)
	results := make([]removed, len(reply.Results))
	for i, result := range reply.Results {
		results[i].Error = result.Error
	}
	return results, err
}

func (a *app) removeApplicationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-application APP...",
		Short:   "Remove applications, with their units, storage and relations",
		Example: "  reeve remove-application web --dry-run\n  reeve remove-application web kv --no-prompt",
	}
	acceptFlag(cmd.Flags(), "destroy-storage", "") // Storage always goes with its unit.
	return a.removeCommand(cmd, removable{names.Application, names.IsApplication, anApplication, removeApplications})
}

func removeApplications(ctx context.Context, m *model, tags []string, force params.Force, _ bool) ([]removed, error) {
	var args params.DestroyApplicationsArgs
	for _, tag := range tags {
		args.Applications = append(args.Applications, params.DestroyApplicationArgs{ApplicationTag: tag, Force: force})
	}
	reply, err := rpc.Call(ctx, m.api, params.DestroyApplication, args)
	return reply.Results, err
}

func (a *app) removeMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-machine MACHINE...",
		Short: "Remove machines",
		Long: `Remove machines. Their instances are destroyed, unless the model's harvest mode or --keep-instance
keeps them. A machine that has units needs --force, which removes them too.`,
		Example: "  reeve remove-machine 3 --dry-run\n  reeve remove-machine 3 --keep-instance",
	}
	return a.removeCommand(cmd, removable{names.Machine, names.IsMachine, aMachine, removeMachines})
}

func removeMachines(ctx context.Context, m *model, tags []string, force params.Force, keep bool) ([]removed, error) {
	reply, err := rpc.Call(ctx, m.api, params.DestroyMachines, params.DestroyMachinesArgs{MachineTags: tags, Keep: keep, Force: force})
	return reply.Results, err
}
