package cli

import (
	"context"
	"strconv"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust APP",
		Short: "Let an application's hooks read the model's cloud credential",
		Example: `  reeve trust integrator
  reeve trust integrator --remove`,
		Args: between(1, 1),
	}
	ref := modelFlag(cmd)
	remove := cmd.Flags().Bool("remove", false, "withdraw the trust; a credential that the charm has already read stays valid")
	scope := cmd.Flags().String("scope", "", "accepted as cluster, for scripts written for Kubernetes; it changes nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args[0]); err != nil {
			return err
		}
		if *scope != "" && *scope != "cluster" {
			return refusef(errors.NotValid, "unknown scope %.60q; leave --scope out", *scope)
		}
		set := params.SetConfig{Application: args[0], Config: withTrust(nil, !*remove)}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			return bulkError(rpc.Call(ctx, m.api, params.SetConfigs, params.SetConfigsArgs{Args: []params.SetConfig{set}}))
		})
	}
	return cmd
}

// trustOption is the setting that --trust stands for, on the wire and in --config.
const trustOption = "trust"

func withTrust(config map[string]string, trust bool) map[string]string {
	if config == nil {
		config = map[string]string{}
	}
	config[trustOption] = strconv.FormatBool(trust)
	return config
}
