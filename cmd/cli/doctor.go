package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the controller's health, and say how to mend what is wrong",
		Long: `Check the controllers' disks, workers, replica set and certificates, the stored records, and the
ledger against the cloud. It changes nothing, says what it can while the database is down, and
exits with 1 if anything is wrong or could not be checked.`,
		Example: "  reeve doctor\n  reeve doctor -c prod --format json",
		Args:    between(0, 0),
	}
	name, out := controllerFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.controller(*name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		diagnosis, err := rpc.Call(cmd.Context(), c.api, params.Diagnose, params.None{})
		if err != nil {
			return err
		}
		if err := out.write(diagnosis, func() string { return diagnosisText(diagnosis, out.color()) }); err != nil || diagnosis.Healthy {
			return err
		}
		return exitStatus(1)
	}
	return cmd
}

// diagnosisText puts the findings under the table, since each is too long for a row.
func diagnosisText(diagnosis params.Diagnosis, color bool) string {
	t, findings := display.NewTable("Check", "Result", "Detail"), ""
	colors := map[string]display.Color{params.CheckOK: display.Green, params.CheckUnknown: display.Yellow, params.CheckWrong: display.Red}
	for _, check := range diagnosis.Checks {
		t.Row(check.Name, display.Cell{Text: check.Result, Color: colors[check.Result]}, check.Detail)
		for _, f := range check.Findings {
			findings += fmt.Sprintf("\n%s: %s\n  Remedy: %s\n", display.Line(f.Subject), display.Line(f.Cause), display.Line(f.Remedy))
		}
	}
	return t.Render(color) + findings
}
