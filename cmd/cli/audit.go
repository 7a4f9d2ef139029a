package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) auditLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "audit-log",
		Short:   "Show who has changed what, or tried to",
		Long:    "Show the latest requests for changes, oldest first. A superuser sees all; a model's admin names it with -m.",
		Example: "  reeve audit-log -m web --since 24h\n  reeve audit-log --user bob --outcome refused --format json",
		Args:    between(0, 0),
	}
	var q params.AuditQuery
	flags, outcomes := cmd.Flags(), []string{params.AuditDone, params.AuditPartly, params.AuditFailed, params.AuditRefused, params.AuditUnknown}
	controllerName, out := controllerFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON)
	ref := flags.StringP("model", "m", "", "only this `model`, which may have gone")
	flags.StringVar(&q.User, "user", "", "only this `user`")
	flags.StringVar(&q.Outcome, "outcome", "", "only this `outcome`: "+strings.Join(outcomes, ", "))
	since := flags.String("since", "", "only from this `time` on: a date, an RFC 3339 time, or a duration such as 24h")
	limit := flags.UintP("limit", "n", 100, "how many entries to show; 0 for all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if q.Outcome != "" && !slices.Contains(outcomes, q.Outcome) {
			return usagef("%.60q is not an outcome; use one of %s", q.Outcome, strings.Join(outcomes, ", "))
		}
		name, model, err := splitModelOn(*controllerName, *ref)
		if err != nil {
			return err
		}
		if q.Since, err = parseSince(*since); err != nil {
			return err
		}
		c, err := a.controller(name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		entries, err := c.readAudit(cmd.Context(), q, model, *limit)
		if err != nil {
			return err
		}
		if len(entries) == 0 && out.format == formatTabular {
			a.infof("No entries match.")
		}
		return out.write(entries, func() string { return auditTable(c, entries).Render(out.color()) })
	}
	return cmd
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	} else if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, usagef("--since takes a date, an RFC 3339 time or a duration such as 24h, not %.60q", text)
}

func (c *controller) readAudit(ctx context.Context, q params.AuditQuery, model string, limit uint) ([]params.AuditEntry, error) {
	if model != "" {
		m, err := c.findModel(ctx, model)
		if q.Model = m.UUID; errors.Is(err, fault.ModelNotFound) {
			q.Model = c.qualify(model)
		} else if err != nil {
			return nil, err
		}
	}
	entries := []params.AuditEntry{}
	for {
		if q.Limit = params.MaxAuditPage; limit > 0 {
			q.Limit = int(min(params.MaxAuditPage, limit-uint(len(entries))))
		}
		page, err := rpc.Call(ctx, c.api, params.ReadAudit, q)
		if entries = append(entries, page.Results...); err != nil || len(page.Results) < q.Limit || uint(len(entries)) == limit {
			slices.Reverse(entries)
			return entries, err
		}
		q.Before = entries[len(entries)-1].ID
	}
}

func auditTable(c *controller, entries []params.AuditEntry) *display.Table {
	t := display.NewTable("Time", "User", "Model", "Call", "Outcome", "Arguments")
	for _, e := range entries {
		var models []string
		for _, m := range e.Models {
			models = append(models, c.shorten(m.Name))
		}
		if e.ErrorCode != "" {
			e.Outcome += " (" + e.ErrorCode + ")"
		}
		t.Row(e.Time.UTC().Format(time.RFC3339), e.User, strings.Join(models, ","), e.Call, e.Outcome, display.Truncate(string(e.Args), 120))
	}
	return t
}
