package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// newUnits says how many units to add, and where.
type newUnits struct {
	number int
	to     []string
}

func unitFlags(cmd *cobra.Command) *newUnits {
	u := new(newUnits)
	cmd.Flags().IntVarP(&u.number, "num-units", "n", 1, "the `number` of units")
	cmd.Flags().StringSliceVar(&u.to, "to", nil, "a `placement` for each unit, such as 0,lxd:1,zone=a,node-7; further units get new machines")
	return u
}

func (a *app) placement(u *newUnits) ([]params.Placement, error) {
	if u.number < 1 {
		return nil, usagef("--num-units must be 1 or more")
	}
	var placement []params.Placement
	for _, to := range u.to {
		p, err := parsePlacement(strings.TrimSpace(to))
		if err != nil {
			return nil, err
		}
		placement = append(placement, p)
	}
	if len(placement) > u.number {
		a.warnf("--to names %d places for %s; the rest are not used", len(placement), count(u.number, "unit"))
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
		Example: "  reeve add-unit db -n 2\n  reeve add-unit db --to 3\n  reeve add-unit db -n 2 --to zone=a,zone=b",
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
