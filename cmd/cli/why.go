package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [APP | UNIT | MACHINE | APP[:ENDPOINT] APP[:ENDPOINT]]",
		Short: "Show what something is waiting for, and how to clear it",
		Long: `Show what the model, or an application, unit, machine or relation in it, is waiting for:
the chain down to whatever blocks it, and the command that clears that.`,
		Example: "  reeve why\n  reeve why db/0\n  reeve why web db",
		Args:    between(0, 2),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 {
			if err := checkEndpoints(args); err != nil {
				return err
			}
		}
		why, err := callModel(cmd.Context(), a, *ref, params.AskWhy, params.WhyArgs{Names: args})
		if err != nil {
			return err
		}
		return out.write(why, func() string { return chain(why, "") })
	}
	return cmd
}

// chain shows each cause under the thing that it holds up.
func chain(why params.Why, indent string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s%s: %s\n", indent, display.Line(why.Entity), display.Line(cmp.Or(why.Reason, "at rest, and waiting for nothing")))
	indent += "  "
	for _, cause := range why.Causes {
		text.WriteString(chain(cause, indent))
	}
	if why.More > 0 {
		fmt.Fprintf(&text, "%sand %d more\n", indent, why.More)
	}
	if why.Remedy != "" {
		fmt.Fprintf(&text, "%sremedy: %s\n", indent, display.Line(why.Remedy))
	}
	return text.String()
}
