package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/status"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) showStatusLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-status-log UNIT | APP | MACHINE",
		Short: "Show the past statuses of a unit, an application or a machine",
		Long: `Show the past statuses of a unit, an application or a machine, even one that has been removed.
A unit has two types of status, workload and juju-unit (its agent's). A machine has machine (its
instance's) and juju-machine (its agent's).`,
		Example: "  reeve show-status-log db/0\n  reeve show-status-log db/0 --type workload --days 2",
		Args:    between(1, 1),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	out.colorFlags(cmd)
	kind := cmd.Flags().String("type", "", "show only one `type` of status")
	limit := cmd.Flags().IntP("limit", "n", 20, "show the last `N` statuses")
	days := cmd.Flags().Int("days", 0, "show those of the last `N` days")
	date := cmd.Flags().String("from-date", "", "show those since a `date` in UTC, as in 2026-03-04")
	utc := cmd.Flags().Bool("utc", false, "show times in UTC")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter, err := historyFilter(cmd.Flags().Changed, *limit, *days, *date)
		if err != nil {
			return err
		}
		request, err := historyRequest(args[0], *kind, filter)
		if err != nil {
			return err
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.GetStatusHistory, request)
		if err != nil {
			return err
		}
		history := status.History{UTC: *utc}
		for _, result := range reply.Results {
			if result.Error != nil {
				return result.Error
			}
			history.Statuses = append(history.Statuses, result.History.Statuses...)
		}
		slices.SortStableFunc(history.Statuses, func(a, b params.DetailedStatus) int { return a.Since.Compare(b.Since) })
		history.Statuses = history.Statuses[max(0, len(history.Statuses)-filter.Size):]
		switch n := len(history.Statuses); {
		case n == 0 && out.format == formatTabular:
			a.infof("No status of %s is on record for that time.", args[0])
		case n == params.MaxHistory:
			a.warnf("these are only the last %d statuses", n)
		}
		return out.write(history.Document(), func() string { return history.Table(out.color()) })
	}
	return cmd
}

func historyFilter(given func(flag string) bool, limit, days int, date string) (filter params.HistoryFilter, err error) {
	const maxDays = 100 * 365 // More could overflow a duration.
	filter.Size = params.MaxHistory
	switch {
	case given("limit") && given("days") || given("from-date") && (given("limit") || given("days")):
		err = usagef("use only one of -n, --days and --from-date")
	case given("days") && days < 1:
		err = usagef("--days takes a whole number, 1 or more")
	case given("days"):
		filter.Delta = time.Duration(min(days, maxDays)) * 24 * time.Hour
	case given("from-date"):
		if filter.Date, err = time.Parse(time.DateOnly, date); err != nil {
			err = usagef("--from-date takes a date such as 2026-03-04, not %.60q", date)
		}
	case limit < 1:
		err = usagef("-n takes a whole number, 1 or more")
	default:
		filter.Size = min(limit, params.MaxHistory)
	}
	return filter, err
}

// historyRequest asks for one kind of an entity's statuses or, given none, for all.
func historyRequest(name, kind string, filter params.HistoryFilter) (request params.HistoryArgs, _ error) {
	entity, kinds := names.Application, []string{params.ApplicationHistory}
	switch {
	case names.IsUnit(name):
		entity, kinds = names.Unit, []string{params.UnitHistory}
	case names.IsMachine(name):
		entity, kinds = names.Machine, []string{params.InstanceHistory, params.MachineAgentHistory}
	case !names.IsApplication(name):
		return request, usagef("%.80q names no unit, application or machine; `reeve status` lists them", name)
	}
	if kind != "" {
		kinds = []string{kind} // The controller checks it.
	}
	for _, kind := range kinds {
		request.Requests = append(request.Requests, params.HistoryRequest{Kind: kind, Tag: entity.Tag(name), Filter: filter})
	}
	return request, nil
}
