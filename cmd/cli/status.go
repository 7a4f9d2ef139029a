package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/cmd/cli/status"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/worker"
)

// statusRun is one run of status.
type statusRun struct {
	*app
	out    *output
	extras status.Extras
	utc    bool
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PATTERN...]",
		Short: "Show a model's applications, units and machines",
		Long: `Show a model's applications, units and machines, or those whose names match a pattern.
In a pattern, * stands for anything. In the table, it marks each application's leader.`,
		Example: "  reeve status --relations\n  reeve status --watch db 3\n  reeve status 'db/*' --format json",
	}
	ref, s, f := modelFlag(cmd), statusRun{app: a, out: a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)}, cmd.Flags()
	s.out.colorFlags(cmd)
	f.BoolVar(&s.extras.Relations, "relations", false, "show the relations too")
	f.BoolVar(&s.extras.Relations, "integrations", false, "the same as --relations")
	f.BoolVar(&s.extras.Storage, "storage", false, "show the storage too")
	f.BoolVar(&s.utc, "utc", false, "show times in UTC")
	every := f.Duration("watch", 0, "show it again whenever it changes, at most once in this `interval`")
	f.Lookup("watch").NoOptDefVal = "100ms"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		watch := f.Changed("watch")
		// Juju's form is `--watch 5s`, and no name looks like that.
		if i := slices.IndexFunc(args, isInterval); watch && i >= 0 {
			*every, _ = time.ParseDuration(args[i])
			args = slices.Delete(args, i, i+1)
		}
		request := params.StatusArgs{Patterns: args, IncludeStorage: s.extras.Storage || s.out.format != formatTabular}
		err := a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			if watch {
				return s.watch(ctx, m, request, *every)
			}
			return s.once(ctx, m, request)
		})
		if watch && errors.Is(err, context.Canceled) {
			return nil // That is how watching ends.
		}
		return err
	}
	return cmd
}

func isInterval(word string) bool {
	_, err := time.ParseDuration(word)
	return err == nil && strings.ContainsFunc(word, unicode.IsLetter)
}

func (s statusRun) write(m *model, full params.FullStatus) error {
	report := status.Report{FullStatus: full, Controller: m.controller, UTC: s.utc}
	return s.out.write(report.Document(), func() string { return report.Tables(s.extras, s.out.color()) })
}

func (s statusRun) once(ctx context.Context, m *model, request params.StatusArgs) error {
	full, err := rpc.Call(ctx, m.api, params.GetStatus, request)
	if err != nil {
		return err
	} else if err := s.write(m, full); err != nil {
		return err
	}
	switch {
	case len(full.Applications)+len(full.Machines) > 0 || s.out.format != formatTabular:
	case len(request.Patterns) > 0:
		known, _ := rpc.Call(ctx, m.api, params.ListNames, params.None{}) // It is only for the hint.
		hint := spelling.Hint(request.Patterns[0], slices.Concat(known.Applications, known.Units), "`reeve status` lists all.")
		s.infof("Nothing matches %s; %s", strings.Join(request.Patterns, " or "), hint)
	default:
		s.infof("Model %q is empty.", m.name)
	}
	return nil
}

// watch redraws a terminal's tables, and elsewhere writes one status after another. It outlasts any outage.
func (s statusRun) watch(ctx context.Context, m *model, request params.StatusArgs, every time.Duration) error {
	var screen *display.Screen
	if s.out.isTerminal() && s.out.format == formatTabular {
		screen = display.NewScreen(s.stdout)
		defer screen.Close()
	}
	args := params.NextStatusArgs{StatusArgs: request}
	for n := 0; ; n++ {
		view, err := rpc.Call(ctx, m.api, params.NextStatus, args)
		switch {
		case api.IsOutage(err) && screen != nil:
			screen.Warn(fmt.Sprintf("Out of date: %v", err))
			args.Seen, err = "", nil
		case api.IsOutage(err):
			s.warnf("%v; still watching", err)
			err = nil
		case err != nil || view.Digest == args.Seen:
		case screen != nil:
			screen.Draw(status.Report{FullStatus: view.Data, Controller: m.controller, UTC: s.utc}.Tables(s.extras, s.out.color()))
			args.Seen = view.Digest
		default:
			if n > 0 && s.out.path == "" {
				fmt.Fprint(s.stdout, map[string]string{formatTabular: "\n", formatYAML: "---\n"}[s.out.format])
			}
			args.Seen, err = view.Digest, s.write(m, view.Data)
		}
		if err != nil {
			return err
		} else if err := worker.Sleep(ctx, max(view.Rest, every)); err != nil {
			return err
		}
	}
}
