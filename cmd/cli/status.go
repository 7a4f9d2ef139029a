package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/status"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) statusCommand() *cobra.Command {
	var extras status.Extras
	var utc bool
	cmd := &cobra.Command{
		Use:     "status [PATTERN...]",
		Short:   "Show a model's applications, units and machines",
		Long:    "Show a model's applications, units and machines, or those whose names match a pattern.\nIn a pattern, * stands for anything. In the table, it marks each application's leader.",
		Example: "  reeve status --relations\n  reeve status 'db/*' --format json",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	out.colorFlags(cmd)
	cmd.Flags().BoolVar(&extras.Relations, "relations", false, "show the relations too")
	cmd.Flags().BoolVar(&extras.Relations, "integrations", false, "the same as --relations")
	cmd.Flags().BoolVar(&extras.Storage, "storage", false, "show the storage too")
	cmd.Flags().BoolVar(&utc, "utc", false, "show times in UTC")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			request := params.StatusArgs{Patterns: args, IncludeStorage: extras.Storage || out.format != formatTabular}
			full, err := rpc.Call(ctx, m.api, params.GetStatus, request)
			if err != nil {
				return err
			}
			report := status.Report{FullStatus: full, Controller: m.controller, UTC: utc}
			if err := out.write(report.Document(), func() string { return report.Tables(extras, out.color()) }); err != nil {
				return err
			}
			switch {
			case len(full.Applications)+len(full.Machines) > 0 || out.format != formatTabular:
			case len(args) > 0:
				a.infof("Nothing matches %s.", strings.Join(args, " or "))
			default:
				a.infof("Model %q is empty.", m.name)
			}
			return nil
		})
	}
	return cmd
}
