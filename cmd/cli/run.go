package cli

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/task"
)

const aUnitOrLeader = "a unit's name; write it as in db/0 or db/leader"

func isUnitOrLeader(name string) bool {
	app, leader := strings.CutSuffix(name, "/leader")
	return names.IsUnit(name) || leader && names.IsApplication(app)
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run UNIT... ACTION [KEY[.KEY...]=VALUE...]",
		Short: "Run an action on some units, and wait for its results",
		Long: `Run an action on some units, and wait for its results. A unit may be named as APP/leader.
Each value is read as YAML, unless the action wants text, and takes the place of any in the --params file.
The action runs on if the wait ends first.`,
		Example: "  reeve run db/leader backup\n  reeve run db/0 db/1 backup file.name=today level=9 --wait 10m",
		Args:    between(2, unlimited),
	}
	launch := a.launchFlags(cmd, time.Minute)
	file := cmd.Flags().String("params", "", "a YAML `file` of parameters, or - for standard input")
	asText := cmd.Flags().Bool("string-args", false, "take each value as text, not as YAML")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		n := slices.IndexFunc(args, func(arg string) bool { return !isUnitOrLeader(arg) })
		switch {
		case n < 0:
			return usagef("no action was named; `reeve actions %s` lists them", names.ApplicationOf(args[0]))
		case n == 0 || strings.Contains(args[n], "/"):
			return checkNames(isUnitOrLeader, aUnitOrLeader, args[n])
		case !task.IsName(args[n]):
			return usagef("%.64q is not an action's name; `reeve actions %s` lists them", args[n], names.ApplicationOf(args[0]))
		}
		values, typed, err := a.readParams(*file, args[n+1:], *asText)
		if err != nil {
			return err
		}
		var request params.Actions
		for i, unit := range args[:n] {
			if slices.Contains(args[:i], unit) {
				continue
			}
			if names.IsUnit(unit) {
				unit = names.Unit.Tag(unit)
			}
			request.Actions = append(request.Actions, params.Action{Receiver: unit, Name: args[n], Parameters: values})
		}
		return launch.run(cmd, func(ctx context.Context, m *model) (params.EnqueuedActions, error) {
			if !reflect.DeepEqual(values, typed) {
				keepText(ctx, m, request.Actions, typed)
			}
			return rpc.Call(ctx, m.api, params.EnqueueOperation, request)
		})
	}
	return cmd
}

func (a *app) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec (--unit UNIT | --application APP | --machine ID | --all) [--] COMMAND...",
		Short: "Run a shell command on some units or machines",
		Long: `Run a shell command on some units or machines. On a unit it runs in the charm's folder, with
the hook tools. A command that outlasts --wait is ended; with --background it has no limit.`,
		Example: "  reeve exec --unit db/leader -- config-get\n  reeve exec --all 'df -h | head -3'",
		Args:    between(1, unlimited),
	}
	launch, flags := a.launchFlags(cmd, 5*time.Minute), cmd.Flags()
	launch.commands = true
	var request params.ExecArgs
	flags.StringSliceVarP(&request.Units, "unit", "u", nil, "run on these `units`, each as in db/0 or db/leader")
	flags.StringSliceVarP(&request.Applications, "application", "a", nil, "run on every unit of these `applications`")
	flags.StringSliceVar(&request.Machines, "machine", nil, "run on these `machines`")
	all := flags.Bool("all", false, "run on every machine")
	request.Parallel = flags.Bool("parallel", true, "run at once; with --parallel=false, take turns with the machine's hooks")
	request.ExecutionGroup = flags.String("execution-group", "", "take turns with the machine's other tasks in this `group`")
	flags.SetNormalizeFunc(flagAlias("app", "application"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if named := len(request.Units)+len(request.Applications)+len(request.Machines) > 0; named == *all {
			return usagef("say where to run it: use either --all, or any of --unit, --application and --machine")
		}
		for _, err := range []error{
			checkNames(isUnitOrLeader, aUnitOrLeader, request.Units...),
			checkNames(names.IsApplication, anApplication, request.Applications...),
			checkNames(names.IsMachine, aMachine, request.Machines...),
		} {
			if err != nil {
				return err
			}
		}
		if request.Commands = shellCommand(args); !utf8.ValidString(request.Commands) {
			return usagef("the command is not UTF-8 text; write other bytes as in $'\\xff'")
		}
		method := params.Exec
		if *all {
			method = params.ExecEverywhere
		}
		if !launch.background {
			request.Timeout = max(0, launch.wait)
		}
		return launch.run(cmd, func(ctx context.Context, m *model) (params.EnqueuedActions, error) {
			return rpc.Call(ctx, m.api, method, request)
		})
	}
	return cmd
}

// shellCommand takes one word as a whole script. Of several, each stays one
// word; as in Juju, a plain one such as | or $HOME is still the shell's to read.
func shellCommand(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n'\"\\") {
			quoted[i] = shell.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
