package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
)

// completionPatience keeps a controller that is down from freezing a shell.
const completionPatience = 2 * time.Second

// completions says which kinds of name complete a command's first argument, and its
// further ones. Those of any other command complete as files.
var completions = [...]struct{ first, further, commands string }{
	{"app", "", `actions add-unit config constraints expose refresh set-constraints show-action trust unexpose`},
	{"app", "file", "attach-resource"},
	{"app", "app", "integrate remove-application remove-relation show-application wait"},
	{"app unit", "", "resources"},
	{"app unit machine", "", "show-status-log"},
	{"app unit machine", "app", "why"},
	{"app unit machine", "app unit machine", "status"},
	{"unit", "", "add-storage"},
	{"unit", "unit", "remove-unit resolved run show-unit"},
	{"unit machine", "", "ssh"},
	{"machine", "", "engine-report"},
	{"machine", "machine", "remove-machine retry-provisioning show-machine storage"},
	{"model", "", "destroy-model show-model users"},
	{"model controller", "", "switch"},
	{"controller", "", "destroy-controller kill-controller show-controller start-controller unregister"},
	{"cloud", "", "bootstrap credentials default-credential default-region regions remove-cloud remove-credential show-cloud update-cloud update-credential add-credential"},
	{"", "model", "grant revoke"},
	{"", "app", "grant-secret revoke-secret"},
}

// flagCompletions does the same for flags' values, in any command.
var flagCompletions = [...]struct{ flag, kinds string }{
	{"model", "model"}, {"controller", "controller"}, {"to", "machine"}, {"machine", "machine"},
	{"unit", "unit"}, {"application", "app"}, {"include", "app unit machine"}, {"exclude", "app unit machine"},
}

// teachCompletion is only for a run that completes, since the rest have no use for it.
func (a *app) teachCompletion(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		for _, row := range completions {
			if listed(row.commands, cmd.Name()) {
				cmd.ValidArgsFunction = a.completer(row.first, row.further)
			}
		}
		for _, row := range flagCompletions {
			_ = cmd.RegisterFlagCompletionFunc(row.flag, a.completer(row.kinds, row.kinds)) // It may have no such flag.
		}
	}
}

func (a *app) completer(first, further string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		kinds := first
		if len(args) > 0 {
			kinds = further
		}
		if kinds == "file" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		flag := func(name string) string {
			value, _ := cmd.Flags().GetString(name)
			return value
		}
		return slices.DeleteFunc(a.namesOf(ctx, kinds, flag("controller"), flag("model"), typed), func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(args, name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// namesOf gives what it can: a completion has nowhere to report an error.
func (a *app) namesOf(ctx context.Context, kinds, controllerName, model, typed string) (all []string) {
	var inModel params.Names
	if listed(kinds, "app") || listed(kinds, "unit") || listed(kinds, "machine") {
		name, model, _ := splitModelOn(controllerName, model)
		inModel, _ = callModel(ctx, a, joinModel(name, model), params.ListNames, params.None{})
	}
	store, err := clientstore.Open()
	if err != nil {
		return nil
	}
	for kind := range strings.FieldsSeq(kinds) {
		switch kind {
		case "app":
			all = append(all, inModel.Applications...)
		case "unit":
			all = append(all, inModel.Units...)
		case "machine":
			all = append(all, inModel.Machines...)
		case "model":
			all = append(all, a.modelNames(ctx, controllerName, typed)...)
		case "controller":
			controllers, _, _ := store.Controllers()
			for _, c := range controllers {
				all = append(all, c.Name)
			}
		case "cloud":
			clouds, _ := store.Clouds()
			for _, c := range clouds {
				all = append(all, c.Name)
			}
		}
	}
	return all
}

// modelNames falls back on those last seen.
func (a *app) modelNames(ctx context.Context, controllerName, typed string) (all []string) {
	prefix, _ := splitModel(typed)
	if prefix != "" {
		controllerName = prefix
	}
	c, err := a.controller(controllerName)
	if err != nil {
		return nil
	}
	defer c.api.Close()
	_, _ = c.listModels(ctx)
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		all = append(all, joinModel(prefix, c.shorten(name)))
	}
	return all
}

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish",
		Short:     "Print the script that teaches a shell to complete commands and names",
		Long:      "Print the script that teaches a shell to complete commands, flags, and the names of models,\napplications, units and machines. The package and `make install` put these in place.",
		Example:   "  source <(reeve completion bash)\n  reeve completion fish > ~/.config/fish/completions/reeve.fish",
		Args:      between(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, true)
			}
			return usagef("there is no completion for %.60q; use bash, zsh or fish", args[0])
		},
	}
}
