package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) diffBundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff-bundle BUNDLE",
		Short:   "Show how a model differs from a bundle",
		Long:    "Show, as YAML, how a model differs from a bundle. With no difference, that is {}.",
		Example: "  reeve diff-bundle ./site.yaml --overlay ./lab.yaml",
		Args:    between(1, 1),
	}
	modelFlag(cmd)
	releaseFlags(cmd)
	flags := addBundleFlags(cmd)
	annotations := cmd.Flags().Bool("annotations", false, "compare annotations too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, isBundle, err := a.findBundle(cmd, args[0])
		if err != nil {
			return err
		} else if !isBundle {
			return usagef("%.100s is not a bundle; give a .yaml file, a folder with a %s, or a bundle's name in the store", args[0], bundleFileName)
		}
		return a.useBundle(cmd, source, flags, func(ctx context.Context, m *model, o *openedBundle) error {
			result, err := rpc.Call(ctx, m.api, params.DiffBundle, params.DiffBundleArgs{Bundle: o.Bundle, Annotations: *annotations})
			if err := cmp.Or(err, o.failures(result.Faults).err()); err != nil {
				return err
			}
			return writeFor(a.stdout, result.Diff)
		})
	}
	return cmd
}
