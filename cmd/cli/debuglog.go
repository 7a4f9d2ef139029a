package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// logSelection is which lines debug-log asks for.
type logSelection struct {
	lines, limit                 uint
	hasLines, hasLimit           bool
	replay, tail, noTail         bool
	level                        string
	include, exclude             []string
	includeModule, excludeModule []string
}

// logStyle is how it prints them.
type logStyle struct {
	date, ms, utc, location, color bool
}

func (a *app) debugLogCommand() *cobra.Command {
	var (
		s     logSelection
		style logStyle
	)
	cmd := &cobra.Command{
		Use:     "debug-log",
		Short:   "Show a model's log",
		Long:    "Show the end of a model's log. On a terminal, or with --tail, go on showing new lines.",
		Example: "  reeve debug-log --include db --level WARNING\n  reeve debug-log --replay --no-tail",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, "text", formatJSON)
	out.colorFlags(cmd)
	f := cmd.Flags()
	f.UintVarP(&s.lines, "lines", "n", 10, "start this `number` of lines from the end")
	f.UintVar(&s.limit, "limit", 0, "show this `number` of lines, 0 for all, and exit")
	f.BoolVar(&s.replay, "replay", false, "start from the beginning")
	f.BoolVar(&s.tail, "tail", false, "wait for new lines")
	f.BoolVar(&s.noTail, "no-tail", false, "do not wait for new lines")
	f.StringVarP(&s.level, "level", "l", "", "the lowest `level` to show: TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL")
	f.StringArrayVarP(&s.include, "include", "i", nil, "show only this `name` of a unit, application or machine; may repeat")
	f.StringArrayVarP(&s.exclude, "exclude", "x", nil, "leave out this `name` of a unit, application or machine; may repeat")
	f.StringArrayVar(&s.includeModule, "include-module", nil, "show only this `module`; may repeat")
	f.StringArrayVar(&s.excludeModule, "exclude-module", nil, "leave out this `module`; may repeat")
	f.BoolVar(&style.date, "date", false, "show dates as well as times")
	f.BoolVar(&style.ms, "ms", false, "show milliseconds")
	f.BoolVar(&style.utc, "utc", false, "show times in UTC")
	f.BoolVar(&style.location, "location", false, "show the file and line that logged")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.hasLines, s.hasLimit, style.color = f.Changed("lines"), f.Changed("limit"), out.color()
		query, err := s.query(out.isTerminal())
		if err != nil {
			return err
		}
		err = a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			return out.stream(func(w io.Writer) error {
				return m.api.StreamLog(ctx, query, func(r params.LogRecord) error {
					if out.format == formatJSON {
						return writeLogJSON(w, m.uuid, r)
					}
					_, err := io.WriteString(w, style.format(r))
					return err
				})
			})
		})
		if errors.Is(err, context.Canceled) && !query.Has("noTail") {
			return nil // That is how following ends.
		}
		return err
	}
	return cmd
}

func (s logSelection) query(terminal bool) (url.Values, error) {
	switch {
	case s.tail && (s.noTail || s.hasLimit):
		return nil, usagef("--tail cannot be used with --no-tail or --limit")
	case s.hasLines && (s.replay || s.hasLimit):
		return nil, usagef("--lines cannot be used with --replay or --limit")
	}
	q := url.Values{}
	switch {
	case s.replay || s.hasLimit && s.limit == 0:
		q.Set("replay", "true")
		if s.limit > 0 {
			q.Set("maxLines", fmt.Sprint(s.limit))
		}
	case s.hasLimit:
		q.Set("backlog", fmt.Sprint(s.limit))
	default:
		q.Set("backlog", fmt.Sprint(s.lines))
	}
	if s.noTail || s.hasLimit || !terminal && !s.tail {
		q.Set("noTail", "true")
	}
	if s.level != "" {
		level, ok := loggo.ParseLevel(s.level)
		if !ok || level == loggo.UNSPECIFIED {
			return nil, usagef("%.60q is not a level; use TRACE, DEBUG, INFO, WARNING, ERROR or CRITICAL", s.level)
		}
		q.Set("level", level.String())
	}
	for key, entities := range map[string][]string{"includeEntity": s.include, "excludeEntity": s.exclude} {
		for _, entity := range entities {
			tags := entityTags(entity)
			if tags == nil {
				return nil, usagef("%.80q is not the name of a unit, an application or a machine", entity)
			}
			q[key] = append(q[key], tags...)
		}
	}
	q["includeModule"], q["excludeModule"] = s.includeModule, s.excludeModule
	return q, nil
}

// entityTags returns the patterns of the tags that a name, a tag or a pattern
// stands for.
func entityTags(entity string) []string {
	kind, rest, _ := strings.Cut(entity, "-")
	_, errUnitTag := names.Unit.Parse(entity)
	isPattern := strings.Contains(entity, "*")
	application := strings.TrimSuffix(entity, "/*")
	switch {
	case names.IsMachine(entity):
		return []string{names.Machine.Tag(entity)}
	case errUnitTag == nil, entity == "*",
		(kind == "machine" || kind == "controller") && names.IsMachine(strings.ReplaceAll(rest, "-", "/")),
		(kind == "machine" || kind == "controller" || kind == "unit") && isPattern && !strings.Contains(entity, "/"):
		return []string{entity}
	case names.IsApplication(application):
		// "unit-db-*" would also match the units of db-proxy.
		var tags []string
		for digit := range 10 {
			tags = append(tags, names.Unit.Tag(fmt.Sprintf("%s/%d*", application, digit)))
		}
		return tags
	case names.IsUnit(entity), isPattern:
		return []string{names.Unit.Tag(entity)}
	}
	return nil
}

func (s logStyle) format(r params.LogRecord) string {
	layout, at := time.TimeOnly, r.Time.Local()
	if s.date {
		layout = time.DateTime
	}
	if s.ms {
		layout += ".000"
	}
	if s.utc {
		at = at.UTC()
	}
	level, source := display.Line(r.Level), r.Module
	if s.color {
		level = levelColor(r.Level).Paint(level)
	}
	if s.location && r.Location != "" {
		source += " " + r.Location
	}
	// Indented, a message's further lines cannot pass for another entity's.
	message := strings.ReplaceAll(display.Text(strings.TrimRight(r.Message, "\r\n")), "\n", "\n  ")
	return fmt.Sprintf("%s: %s %s %s %s\n", display.Line(r.Entity), at.Format(layout), level, display.Line(source), message)
}

func levelColor(level string) display.Color {
	switch level {
	case "ERROR", "CRITICAL":
		return display.Red
	case "WARNING":
		return display.Yellow
	case "INFO":
		return display.Green
	}
	return ""
}

func writeLogJSON(w io.Writer, modelUUID string, r params.LogRecord) error {
	line, err := encodeJSON(struct {
		Model    string    `json:"model-uuid"`
		Time     time.Time `json:"timestamp"`
		Entity   string    `json:"entity"`
		Level    string    `json:"level"`
		Module   string    `json:"module"`
		Location string    `json:"location"`
		Message  string    `json:"message"`
	}{modelUUID, r.Time.UTC(), r.Entity, r.Level, r.Module, r.Location, r.Message})
	if err == nil {
		_, err = w.Write(line)
	}
	return err
}
