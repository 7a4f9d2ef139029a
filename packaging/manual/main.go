// Command manual writes what the command line says of itself: man pages and completion
// scripts into a share folder or, given none, the command reference to stdout.
package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/cmd/cli"
)

func main() {
	if root := cli.Commands(); len(os.Args) == 1 {
		fmt.Print(reference(root))
	} else if err := writeShare(root, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func writeShare(root *cobra.Command, share string) error {
	var bash, zsh, fish strings.Builder
	err := cmp.Or(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files := map[string]string{
		"bash-completion/completions/reeve": bash.String(), "zsh/site-functions/_reeve": zsh.String(), "fish/vendor_completions.d/reeve.fish": fish.String(),
		"man/man1/reeve.1": manPage(root),
	}
	for _, cmd := range runnable(root, "") {
		files["man/man1/"+pageName(cmd)+".1"] = manPage(cmd)
	}
	for name, text := range files {
		path := filepath.Join(share, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	return err
}

// runnable lists the commands of a group, or of all. One that has its own stands for those.
func runnable(root *cobra.Command, group string) (all []*cobra.Command) {
	for _, cmd := range root.Commands() {
		switch {
		case cmd.Hidden || cmp.Or(group, cmd.GroupID) != cmd.GroupID:
		case cmd.HasSubCommands():
			all = append(all, cmd.Commands()...)
		default:
			all = append(all, cmd)
		}
	}
	return all
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func usage(cmd *cobra.Command) string {
	return cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
}

func description(cmd *cobra.Command) string {
	text := cmp.Or(cmd.Long, cmd.Short+".")
	if len(cmd.Aliases) > 0 {
		text += "\n\nAlso called `" + strings.Join(cmd.Aliases, "` or `") + "`."
	}
	return text
}

func examples(cmd *cobra.Command) []string {
	lines := strings.Split(cmd.Example, "\n")
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], "  ")
	}
	return lines
}

type flag struct{ form, meaning string }

func flagsOf(cmd *cobra.Command) (all []flag) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		form := "--" + f.Name
		if f.Shorthand != "" {
			form = "-" + f.Shorthand + ", " + form
		}
		if value != "" && f.NoOptDefVal != "" {
			form += "[=" + strings.ToUpper(value) + "]"
		} else if value != "" {
			form += " " + strings.ToUpper(value)
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			meaning += " (default " + f.DefValue + ")"
		}
		if !f.Hidden {
			all = append(all, flag{form, meaning})
		}
	})
	return all
}
