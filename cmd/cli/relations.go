package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) integrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "integrate APP[:ENDPOINT] APP[:ENDPOINT]",
		Aliases: []string{"relate"},
		Short:   "Relate two applications",
		Long:    "Relate two applications. Endpoints may be left out if only one pair of them fits.",
		Example: "  reeve integrate web db\n  reeve integrate web:database db",
		Args:    between(2, 2),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkEndpoints(args); err != nil {
			return err
		}
		added, err := callModel(cmd.Context(), a, *ref, params.AddRelation, params.AddRelationArgs{Endpoints: args})
		if err != nil {
			return err
		}
		var chosen []string
		for _, application := range slices.Sorted(maps.Keys(added.Endpoints)) {
			chosen = append(chosen, application+":"+added.Endpoints[application].Name)
		}
		a.infof("Relating %s.", strings.Join(chosen, " and "))
		return nil
	}
	return cmd
}

func checkEndpoints(endpoints []string) error {
	for _, endpoint := range endpoints {
		if strings.Contains(endpoint, ".") {
			return unsupportedf("%.100q is in another model, and relations across models are not supported", endpoint)
		}
		application, name, hasName := strings.Cut(endpoint, ":")
		if !names.IsApplication(application) || hasName && name == "" {
			return usagef("%.100q is not an endpoint; write APP or APP:ENDPOINT", endpoint)
		}
	}
	return nil
}

func (a *app) removeRelationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-relation APP[:ENDPOINT] APP[:ENDPOINT] | ID",
		Short:   "Remove a relation",
		Example: "  reeve remove-relation web db\n  reeve remove-relation 4",
		Args:    between(1, 2),
	}
	ref, flags := modelFlag(cmd), a.removalFlags(cmd)
	cmd.Flags().Lookup("no-prompt").Hidden = true // It never asks.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		force, err := flags.check()
		if err != nil {
			return err
		}
		request := params.DestroyRelationArgs{Force: force}
		if len(args) == 2 {
			request.Endpoints, err = args, checkEndpoints(args)
		} else if request.RelationID, err = strconv.Atoi(args[0]); err != nil || request.RelationID < 0 {
			err = usagef("give the relation's two applications, or its number")
		}
		if err != nil {
			return err
		}
		if flags.dryRun {
			return a.dryRun(cmd.Context(), flags.out, func(ctx context.Context) (params.Plan, error) {
				return callModel(ctx, a, *ref, params.PlanRemoval, params.PlanRemovalArgs{Relation: &request, Force: force.Force})
			})
		}
		if _, err := callModel(cmd.Context(), a, *ref, params.DestroyRelation, request); err != nil {
			return err
		}
		a.infof("Removing relation %s.", strings.Join(args, " "))
		return nil
	}
	return cmd
}
