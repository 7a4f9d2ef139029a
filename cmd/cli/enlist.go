package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/cloud"
)

func (a *app) adoptMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt-machine INSTANCE-ID",
		Short: "Take a kept instance back into a model",
		Long: `Take a kept instance back into a model, as a new machine with no units. What runs on it is left as
it is. It stays marked kept, so removing the machine again does not destroy it.
` + "`reeve cloud-resources` lists the kept instances.",
		Example: "  reeve adopt-machine local-3f9a1c",
		Args:    between(1, 1),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.enlist(cmd.Context(), *ref, func(ctx context.Context, e bootstrap.Enlister, cloudType string) (string, error) {
			if cloudType == cloud.Local {
				return e.AdoptLocal(ctx, args[0])
			}
			return e.Adopt(ctx, args[0])
		})
	}
	return cmd
}

// enlistHost is add-machine for ssh:[USER@]HOST.
func (a *app) enlistHost(ctx context.Context, ref, host, privateKeyPath, publicKeyPath string) error {
	return a.enlist(ctx, ref, func(ctx context.Context, e bootstrap.Enlister, cloudType string) (string, error) {
		if cloudType == cloud.Local {
			return "", unsupportedf("ssh: is not supported on the local cloud, whose controller no other host can reach; use `reeve bootstrap manual/USER@HOST`")
		}
		return e.Enlist(ctx, host, privateKeyPath, publicKeyPath)
	})
}

// enlist has add make a machine of an existing host, in the model that ref names.
func (a *app) enlist(ctx context.Context, ref string, add func(ctx context.Context, e bootstrap.Enlister, cloudType string) (string, error)) error {
	return a.inModel(ctx, ref, func(ctx context.Context, m *model) error {
		c, err := a.controller(m.controller)
		if err != nil {
			return err
		}
		var machine string
		err = a.inSteps(func(progress bootstrap.Progress) (err error) {
			machine, err = add(ctx, bootstrap.Enlister{Store: c.store, Model: m.api, Progress: progress}, c.CloudType)
			return err
		})
		if err == nil {
			a.infof("created machine %s", machine)
		}
		return err
	})
}
