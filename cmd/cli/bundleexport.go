package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) exportBundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export-bundle",
		Short:   "Write a model as a bundle",
		Long:    "Write a model's applications, their machines and their relations as a bundle.",
		Example: "  reeve export-bundle --filename site.yaml",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), &output{stdout: a.stdout}
	var request params.ExportBundleArgs
	cmd.Flags().StringVar(&out.path, "filename", "", "write the bundle to a `file`")
	cmd.Flags().BoolVar(&request.IncludeCharmDefaults, "include-charm-defaults", false, "list the options that have their defaults too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		exported, err := callModel(cmd.Context(), a, *ref, params.ExportBundle, request)
		if err != nil {
			return err
		}
		return out.stream(func(w io.Writer) error { return writeFor(w, exported.Result) })
	}
	return cmd
}
