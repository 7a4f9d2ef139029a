package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

func (a *app) actionCommands() []*cobra.Command {
	return []*cobra.Command{
		a.actionsCommand(), a.showActionCommand(), a.runCommand(), a.execCommand(),
		a.operationsCommand(), a.showOperationCommand(), a.showTaskCommand(), a.cancelTaskCommand(),
	}
}

func (a *app) actionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "actions APP",
		Aliases: []string{"list-actions"},
		Short:   "List the actions of an application",
		Example: "  reeve actions db\n  reeve actions db --schema",
		Args:    between(1, 1),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	withSchema := cmd.Flags().Bool("schema", false, "show the JSON Schema of each action's parameters")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		actions, err := a.charmActions(cmd.Context(), *ref, args[0])
		if err != nil {
			return err
		}
		if *withSchema && out.format == formatTabular {
			out.format = formatYAML
		}
		listed, table := map[string]any{}, display.NewTable("Action", "Description")
		for _, name := range slices.SortedFunc(maps.Keys(actions), names.Compare) {
			if listed[name] = actions[name].Description; *withSchema {
				listed[name] = typed(actions[name].Params)
			}
			table.Row(name, strings.Join(strings.Fields(actions[name].Description), " "))
		}
		if len(actions) == 0 && out.format == formatTabular {
			a.infof("No actions defined for %s.", args[0])
		}
		return out.write(listed, func() string { return table.Render(out.color()) })
	}
	return cmd
}

func (a *app) showActionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-action APP ACTION",
		Short:   "Describe an action and its parameters",
		Example: "  reeve show-action db backup",
		Args:    between(2, 2),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatPlain, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		actions, err := a.charmActions(cmd.Context(), *ref, args[0])
		if err != nil {
			return err
		}
		action, ok := actions[args[1]]
		if !ok {
			return refusef(errors.NotFound, "unknown action %.64q; `reeve actions %s` lists them", args[1], args[0])
		}
		return out.write(typed(action.Params), func() string { return display.Text(describeAction(action)) })
	}
	return cmd
}

func describeAction(action params.ActionSpec) string {
	text := strings.TrimSpace(action.Description) + "\n"
	arguments, _ := typed(action.Params["properties"]).(map[string]any)
	if len(arguments) == 0 {
		return text
	}
	required, _ := action.Params["required"].([]any)
	for name, argument := range arguments {
		if argument, ok := argument.(map[string]any); ok && slices.Contains(required, any(name)) && argument["required"] == nil {
			argument["required"] = true
		}
	}
	return text + "\nArguments\n" + yamlText(arguments)
}

func (a *app) charmActions(ctx context.Context, ref, application string) (map[string]params.ActionSpec, error) {
	if err := checkNames(names.IsApplication, anApplication, application); err != nil {
		return nil, err
	}
	reply, err := callModel(ctx, a, ref, params.GetCharmActions, params.Entities{Entities: []params.Entity{{Tag: names.Application.Tag(application)}}})
	result, err := sole(reply.Results, err)
	if result.Error != nil {
		return nil, result.Error
	}
	return result.Actions, err
}

// typed returns a copy of decoded JSON whose numbers are numbers in YAML too.
func typed(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = typed(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = typed(item)
		}
		return copied
	}
	if scalar, err := (setting{value}).MarshalYAML(); err == nil {
		return scalar
	}
	return value
}

// yamlText is for values that came as JSON, which cannot fail.
func yamlText(value any) string {
	data, _ := yamlfile.Encode(value)
	return string(data)
}
