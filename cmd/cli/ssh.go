package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/sshkey"
)

func (a *app) sshCommands() []*cobra.Command {
	return []*cobra.Command{a.sshCommand(), a.scpCommand(), a.addSSHKeyCommand(), a.sshKeysCommand(), a.removeSSHKeyCommand()}
}

func (a *app) sshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ssh [USER@]TARGET [SSH OPTIONS] [COMMAND...]",
		Short: "Log in to a machine, or run a command there",
		Long: `Log in to a machine, or run a command there. TARGET is a machine's number, a unit, or APP/leader.
Reeve's flags go before it, and all that follows it is given to ssh. The exit code is that of ssh.
On the local cloud the command runs on this host, as you, in the machine's home folder.`,
		Example: "  reeve ssh 0\n  reeve ssh db/leader sudo journalctl -u reeve-agent\n  reeve ssh web/0 -L 8080:localhost:80",
		Args:    between(1, unlimited),
	}
	client := a.sshFlags(cmd, "ssh")
	pty := cmd.Flags().Bool("pty", false, "force a terminal on the machine, or with --pty=false have none")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, err := parseLogin(args[0])
		if err != nil {
			return err
		}
		var options []string
		if *pty {
			options = []string{"-tt"}
		} else if cmd.Flags().Changed("pty") {
			options = []string{"-T"}
		}
		return client.reach(cmd.Context(), []string{to.target}, func(addresses map[string]string) []string {
			return slices.Concat(options, []string{to.user + "@" + addresses[to.target]}, args[1:])
		}, func(homes map[string]string) ([]string, error) {
			return hostShell(homes[to.target], args[1:])
		})
	}
	return cmd
}

func (a *app) scpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scp [-- SCP OPTIONS] SOURCE... DESTINATION",
		Short: "Copy files to or from a machine",
		Long: `Copy files to or from a machine. A path there is [USER@]TARGET:PATH, where TARGET is a machine's
number, a unit, or APP/leader. Start a local path with ./ if it has a colon.`,
		Example: "  reeve scp db/0:/var/log/syslog .\n  reeve scp -- -r site 0:",
		Args:    between(2, unlimited),
	}
	client := a.sshFlags(cmd, "scp")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return copyFiles(cmd.Context(), client, args) }
	return cmd
}

func copyFiles(ctx context.Context, client *openSSH, args []string) error {
	options, paths := splitOptions(args, "cDFiJloPSX")
	var targets []string
	logins := map[int]login{}
	for i, path := range paths {
		host, file, isRemote := strings.Cut(path, ":")
		// A unit's name has a slash too, so scp's own rule is not enough.
		if !isRemote || host == "" || strings.Contains(host, "/") && !isSSHTarget(host[strings.LastIndex(host, "@")+1:]) {
			continue
		}
		to, err := parseLogin(host)
		if err != nil {
			return err
		}
		logins[i], paths[i], targets = to, file, append(targets, to.target)
	}
	if len(paths) < 2 || len(targets) == 0 {
		return usagef("give a source and a destination, one of them on a machine, as in `reeve scp FILE db/0:PATH`")
	}
	return client.reach(ctx, targets, func(addresses map[string]string) []string {
		for i, to := range logins {
			address := addresses[to.target]
			if strings.Contains(address, ":") {
				address = "[" + address + "]"
			}
			paths[i] = to.user + "@" + address + ":" + paths[i]
		}
		return slices.Concat(options, []string{"--"}, paths)
	}, func(homes map[string]string) ([]string, error) {
		args := slices.Concat([]string{"scp"}, options, []string{"--"})
		for i, path := range paths {
			if to, isRemote := logins[i]; isRemote {
				args = append(args, hostPaths(homes[to.target], path, i < len(paths)-1)...)
			} else {
				args = append(args, path)
			}
		}
		return args, nil // It copies local files by itself.
	})
}

// splitOptions finds where the options of ssh or scp end, as they would.
func splitOptions(args []string, takeValues string) (options, rest []string) {
	i := 0
	for ; i < len(args) && len(args[i]) > 1 && args[i][0] == '-'; i++ {
		if args[i] == "--" {
			return args[:i], args[i+1:]
		}
		if strings.IndexAny(args[i], takeValues) == len(args[i])-1 && i+1 < len(args) {
			i++
		}
	}
	return args[:i], args[i:]
}

// login is a user on the machine that target names.
type login struct{ user, target string }

func parseLogin(text string) (login, error) {
	at := strings.LastIndex(text, "@")
	user, target := text[:max(at, 0)], text[at+1:]
	if strings.HasPrefix(user, "-") || strings.ContainsAny(user, "/:") {
		return login{}, usagef("%.80q is not a user's name", user)
	}
	return login{cmp.Or(user, sshkey.User), target},
		checkNames(isSSHTarget, "a machine's number or a unit; write it as in 0, db/0 or db/leader", target)
}

func isSSHTarget(name string) bool {
	return names.IsMachine(name) || isUnitOrLeader(name)
}
