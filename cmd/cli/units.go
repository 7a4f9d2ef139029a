package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// maxAtOnce keeps a slip of the finger from becoming a huge request.
const maxAtOnce = 10000

// newUnits says how many units to add, and where.
type newUnits struct {
	number int
	to     []string
}

func unitFlags(cmd *cobra.Command) *newUnits {
	u := new(newUnits)
	cmd.Flags().IntVarP(&u.number, "num-units", "n", 1, "the `number` of units")
	cmd.Flags().StringSliceVar(&u.to, "to", nil, "existing `machines` for the units, such as 0,3; further units get new ones")
	return u
}

func (a *app) placement(u *newUnits) ([]params.Placement, error) {
	if u.number < 1 {
		return nil, usagef("--num-units must be 1 or more")
	}
	var placement []params.Placement
	for _, to := range u.to {
		if !names.IsMachine(to) {
			return nil, unsupportedf("placement %.60q is not supported; give the number of an existing machine", to)
		}
		placement = append(placement, params.Placement{Scope: params.MachineScope, Directive: to})
	}
	if len(placement) > u.number {
		a.warnf("--to names %d machines for %s; the rest are not used", len(placement), count(u.number, "unit"))
		placement = placement[:u.number]
	}
	return placement, nil
}

func baseFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("base", "", "the operating `system`, such as ubuntu@24.04")
}

// parseBase returns the zero Base for no text, which lets the controller choose.
func parseBase(text string) (params.Base, error) {
	if text == "" {
		return params.Base{}, nil
	}
	base, err := charm.ParseBase(text)
	if err != nil {
		return params.Base{}, usagef("%v", err)
	}
	return params.Base(base), nil
}

func (a *app) addUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add-unit APP",
		Short:   "Add units to an application",
		Example: "  reeve add-unit db -n 2\n  reeve add-unit db --to 3",
		Args:    between(1, 1),
	}
	ref, units := modelFlag(cmd), unitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		placement, err := a.placement(units)
		if err != nil {
			return err
		}
		added, err := callModel(cmd.Context(), a, *ref, params.AddUnits, params.AddUnitsArgs{
			Application: args[0], NumUnits: units.number, Placement: placement,
		})
		if err == nil {
			a.infof("Adding %s.", strings.Join(added.Units, ", "))
		}
		return err
	}
	return cmd
}

func (a *app) addMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-machine",
		Short: "Add empty machines, on which units can be placed with --to",
		Args:  between(0, 1),
	}
	ref, baseText := modelFlag(cmd), baseFlag(cmd)
	number := cmd.Flags().IntP("num-machines", "n", 1, "the `number` of machines")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return unsupportedf("placement %.60q is not supported; leave it out for a new machine, or use -n for several", args[0])
		}
		if *number < 1 || *number > maxAtOnce {
			return usagef("-n must be from 1 to %d", maxAtOnce)
		}
		base, err := parseBase(*baseText)
		if err != nil {
			return err
		}
		machines := make([]params.AddMachine, *number)
		if base != (params.Base{}) {
			for i := range machines {
				machines[i].Base = &base
			}
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.AddMachines, params.AddMachinesArgs{Params: machines})
		if err != nil {
			return err
		}
		var failed failures
		for _, result := range reply.Machines {
			if failed.add(result.Error) {
				a.infof("created machine %s", result.Machine) // Juju's words, which scripts look for.
			}
		}
		return failed.err()
	}
	return cmd
}

func (a *app) retryProvisioningCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "retry-provisioning [MACHINE...]",
		Short:   "Try again to start the instances of machines that failed",
		Long:    "Try again to start the instances of machines that failed. Each keeps its number and its units.",
		Example: "  reeve retry-provisioning 3\n  reeve retry-provisioning --all",
	}
	ref := modelFlag(cmd)
	all := cmd.Flags().Bool("all", false, "retry every machine that has failed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usagef("give either machines or --all")
		}
		if err := checkNames(names.IsMachine, aMachine, args...); err != nil {
			return err
		}
		request := params.RetryProvisioningArgs{Machines: tagsOf(names.Machine, args...), All: *all}
		reply, err := callModel(cmd.Context(), a, *ref, params.RetryProvisioning, request)
		retried := 0
		for _, result := range reply.Results {
			if result.Error == nil {
				retried++
			}
		}
		if retried > 0 {
			a.infof("Trying again to start %s.", count(retried, "machine"))
		} else if err == nil && len(reply.Results) == 0 {
			a.infof("No machine has a failed start to retry.")
		}
		return bulkError(reply, err)
	}
	return cmd
}

func (a *app) resolvedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resolved [UNIT...]",
		Aliases: []string{"resolve"},
		Short:   "Run a unit's failed hook again, or skip it",
		Example: "  reeve resolved db/0\n  reeve resolved --all --no-retry",
	}
	ref := modelFlag(cmd)
	all := cmd.Flags().Bool("all", false, "resolve every unit that is in error")
	noRetry := cmd.Flags().Bool("no-retry", false, "skip the failed hook")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usagef("give either units or --all")
		}
		if err := checkNames(names.IsUnit, aUnit, args...); err != nil {
			return err
		}
		request := params.ResolveArgs{All: *all, Retry: !*noRetry}
		for _, unit := range args {
			request.Tags.Entities = append(request.Tags.Entities, params.Entity{Tag: names.Unit.Tag(unit)})
		}
		return bulkError(callModel(cmd.Context(), a, *ref, params.ResolveUnitErrors, request))
	}
	return cmd
}
