// Package cli is the operator's command line. Its commands, flags and JSON are
// those of Juju 3.6, with a few commands of Reeve's own.
//
// A command's result goes to stdout, and all else to stderr.
package cli

import (
	"context"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
)

// Main runs the command in args, which start with the program's name, and
// returns its exit code: 0, 2 for a usage error, or else 1.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// The first signal lets the command tidy up. A second one kills it.
	context.AfterFunc(ctx, stop)
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	return a.run(ctx, args[1:])
}

// app is what the commands of one run share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	quiet          bool

	// dialled names the local controller in use, for the error if it is down.
	dialled string
	// accounts is the file that the login came from, for the error if it is refused.
	accounts string
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	if first(args) == cobra.ShellCompRequestCmd || first(args) == cobra.ShellCompNoDescRequestCmd {
		a.teachCompletion(root)
	}
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	return a.report(root.ExecuteContext(ctx))
}

// Commands returns the tree of them, for the manual.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:     "reeve",
		Long:    "Reeve deploys charms to machines, relates them, and looks after their whole life.",
		Short:   "Deploy charms to machines, and look after their whole life",
		Example: "  reeve bootstrap local\n  reeve add-model demo\n  reeve init-charm hello\n  reeve deploy ./hello -n 3\n  reeve status --watch",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0:
				return unknownCommand(cmd, args[0])
			case showVersion:
				_, err := fmt.Fprintln(a.stdout, binaryVersion())
				return err
			}
			return cmd.Help()
		},
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		CompletionOptions:          cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	// What follows an unknown command is not the root's to parse.
	root.Flags().SetInterspersed(false)
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.PersistentFlags().BoolVarP(&a.quiet, "quiet", "q", false, "print only results, warnings and errors")
	acceptFlag(root.PersistentFlags(), "no-browser-login", "B") // No login opens a browser.
	root.SetFlagErrorFunc(flagError)
	root.SetHelpCommand(helpCommand())

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Controllers",
		a.bootstrapCommand(), a.controllersCommand(), a.showControllerCommand(), a.enableHACommand(), a.upgradeControllerCommand(), a.startControllerCommand(),
		a.createBackupCommand(), a.restoreCommand(),
		a.destroyControllerCommand(), a.killControllerCommand(), a.unregisterCommand())
	group("Models", a.addModelCommand(), a.modelsCommand(), a.switchCommand(), a.modelConfigCommand(), a.upgradeModelCommand(), a.destroyModelCommand())
	group("Applications and machines",
		a.withBundles(a.deployCommand()), a.configCommand(), a.addUnitCommand(), a.addMachineCommand(), a.integrateCommand(),
		a.resolvedCommand(), a.retryProvisioningCommand(),
		a.removeRelationCommand(), a.removeUnitCommand(), a.removeApplicationCommand(), a.removeMachineCommand())
	group("Bundles", a.bundleCommands()...)
	group("Charms and stores", append(a.storeCommands(), a.initCharmCommand())...)
	group("Upgrades and resources", a.refreshCommands()...)
	group("Actions", a.actionCommands()...)
	group("Secrets and trust", append(a.secretCommands(), a.trustCommand())...)
	group("Storage", a.storageCommands()...)
	group("Constraints and networks", slices.Concat(a.constraintCommands(), a.networkCommands())...)
	group("Access to machines", a.sshCommands()...)
	group("Users and safeguards", a.userCommands()...)
	group("Clouds and credentials", a.cloudCommands()...)
	group("What is in the cloud", a.cloudResourcesCommand(), a.removeCloudResourceCommand(), a.adoptMachineCommand())
	group("Watching", append(a.showCommands(), a.statusCommand(), a.waitCommand(), a.dashboardCommand())...)
	group("Finding what is wrong", a.whyCommand(), a.debugLogCommand(), a.doctorCommand(), a.engineReportCommand(), a.crashdumpCommand())
	group("Reeve itself", a.versionCommand(), a.completionCommand())
	root.SetHelpCommandGroupID("Reeve itself")
	return root
}

// helpCommand replaces cobra's, which succeeds for a command that is not there.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Show how to use a command",
		Args:  between(0, 1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
			for _, topic := range cmd.Root().Commands() {
				if !topic.Hidden && strings.HasPrefix(topic.Name(), typed) {
					found = append(found, topic.Name())
				}
			}
			return found, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return unknownCommand(cmd.Root(), args[0])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// newProgress starts to show a long command's progress, until its Close.
func (a *app) newProgress() *display.Progress { return display.NewProgress(a.stderr, a.quiet) }

// infof tells the operator what was done.
func (a *app) infof(format string, args ...any) {
	if !a.quiet {
		fmt.Fprintln(a.stderr, display.Line(fmt.Sprintf(format, args...)))
	}
}

func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.stderr, "WARNING", display.Line(fmt.Sprintf(format, args...)))
}

// count reads as "1 unit" or "3 units".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// first returns the first item, if there is one.
func first(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}
