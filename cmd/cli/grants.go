package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) grantCommands() []*cobra.Command {
	return []*cobra.Command{
		a.levelCommand("grant", "Give a user access to models or to the controller", ""),
		a.levelCommand("revoke", "Take access from a user, and end their connections", " Revoking a level leaves the one below it."),
		a.cloudAccessCommand("grant", "Let a user add models"),
		a.cloudAccessCommand("revoke", "Stop a user from adding models"),
	}
}

func accessChange(action string, args []string) params.AccessChange {
	return params.AccessChange{Action: action, UserAccess: params.UserAccess{UserTag: names.User.Tag(args[0]), Access: args[1]}}
}

func (a *app) levelCommand(action, short, more string) *cobra.Command {
	return a.runOnController(&cobra.Command{
		Use:     action + " USER LEVEL [MODEL...]",
		Short:   short,
		Long:    short + ". A model's levels are read, write and admin; the controller's are login and superuser." + more,
		Example: "  reeve " + action + " bob write web\n  reeve " + action + " bob superuser",
		Args:    between(2, unlimited),
	}, func(ctx context.Context, c *controller, args []string) error {
		change, models := accessChange(action, args), args[2:]
		switch onModel := slices.Contains([]string{"read", "write", "admin"}, change.Access); {
		case change.Access == "consume":
			return unsupportedf("offers are not supported, and so neither is access to them")
		case onModel && len(models) == 0:
			return usagef("%s is a level of access to a model; name one or more after it", change.Access)
		case len(models) == 0:
			return bulkError(rpc.Call(ctx, c.api, params.ModifyControllerAccess, params.Changes[params.AccessChange]{Changes: []params.AccessChange{change}}))
		}
		var request params.ModelAccessChanges
		for _, name := range models {
			m, err := c.findModel(ctx, name)
			if err != nil {
				return err
			}
			request.Changes = append(request.Changes, params.ModelAccessChange{AccessChange: change, ModelTag: names.Model.Tag(m.UUID)})
		}
		return bulkError(rpc.Call(ctx, c.api, params.ModifyModelAccess, request))
	})
}

func (a *app) cloudAccessCommand(action, short string) *cobra.Command {
	return a.runOnController(&cobra.Command{
		Use: action + "-cloud USER add-model CLOUD", Short: short, Args: between(3, 3),
		Example: "  reeve " + action + "-cloud bob add-model my-maas",
	},
		func(ctx context.Context, c *controller, args []string) error {
			change := params.CloudAccessChange{AccessChange: accessChange(action, args), CloudTag: names.Cloud.Tag(args[2])}
			return bulkError(rpc.Call(ctx, c.api, params.ModifyCloudAccess, params.Changes[params.CloudAccessChange]{Changes: []params.CloudAccessChange{change}}))
		})
}
