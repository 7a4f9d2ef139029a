package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

const commandSets = `The sets are:
  destroy-model  destroying the model, or its controller
  remove-object  those, and removing anything from the model
  all            every change to the model, actions and exec included`

func (a *app) blockCommands() []*cobra.Command {
	disable := &cobra.Command{
		Use: "disable-command SET [MESSAGE...]", Short: "Disable a set of commands in a model", Args: between(1, unlimited),
		Long:    "Disable a set of commands in a model, for every user and client. --force does not override it.\n\n" + commandSets,
		Example: "  reeve disable-command destroy-model 'This is production'",
	}
	enable := &cobra.Command{
		Use: "enable-command SET", Short: "Enable a set of commands again", Args: between(1, 1),
		Long:    "Enable a set of commands in a model again.\n\n" + commandSets,
		Example: "  reeve enable-command destroy-model",
	}
	enableAll := a.runOnController(&cobra.Command{
		Use: "enable-destroy-controller", Short: "Enable all commands in all of a controller's models", Args: between(0, 0),
		Example: "  reeve enable-destroy-controller -c prod",
	},
		func(ctx context.Context, c *controller, _ []string) error {
			_, err := rpc.Call(ctx, c.api, params.RemoveBlocks, params.RemoveBlocksArgs{All: true})
			return err
		})
	return []*cobra.Command{a.switchBlock(disable, params.SwitchBlockOn), a.switchBlock(enable, params.SwitchBlockOff), a.disabledCommandsCommand(), enableAll}
}

func (a *app) switchBlock(cmd *cobra.Command, method params.Method[params.BlockSwitch, params.ErrorResult]) *cobra.Command {
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, kind := range params.BlockTypes() {
			if kind.CommandSet() == args[0] {
				result, err := callModel(cmd.Context(), a, *ref, method, params.BlockSwitch{Type: kind, Message: strings.Join(args[1:], " ")})
				return bulkError(params.ErrorResults{Results: []params.ErrorResult{result}}, err)
			}
		}
		return usagef("%.60q is not a set of commands; use destroy-model, remove-object or all", args[0])
	}
	return cmd
}

type blockEntry struct {
	Model   string `json:"model,omitempty" yaml:"model,omitempty"`
	Set     string `json:"command-set" yaml:"command-set"`
	Message string `json:"message,omitempty" yaml:"message,omitempty"`
}

func (a *app) disabledCommandsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "disabled-commands", Aliases: []string{"list-disabled-commands"}, Short: "List the sets of commands that are disabled", Args: between(0, 0),
		Example: "  reeve disabled-commands --all",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	all := cmd.Flags().Bool("all", false, "list those of all the controller's models")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list := a.blocksOfModel
		if *all {
			list = a.blocksOfController
		}
		entries, err := list(cmd.Context(), *ref)
		if err != nil {
			return err
		}
		if len(entries) == 0 && out.format == formatTabular {
			a.infof("No commands are disabled.")
		}
		return out.write(append([]blockEntry{}, entries...), func() string {
			t := display.NewTable("Model", "Disabled commands", "Message")
			for _, e := range entries {
				t.Row(e.Model, e.Set, e.Message)
			}
			return t.Render(out.color())
		})
	}
	return cmd
}

func (a *app) blocksOfModel(ctx context.Context, ref string) (entries []blockEntry, _ error) {
	reply, err := callModel(ctx, a, ref, params.ListBlocks, params.None{})
	for _, item := range reply.Results {
		if item.Result != nil {
			entries = append(entries, blockEntry{Set: item.Result.Type.CommandSet(), Message: item.Result.Message})
		}
	}
	return entries, err
}

func (a *app) blocksOfController(ctx context.Context, ref string) (entries []blockEntry, _ error) {
	name, _ := splitModel(ref)
	c, err := a.controller(name)
	if err != nil {
		return nil, err
	}
	defer c.api.Close()
	reply, err := rpc.Call(ctx, c.api, params.ListBlockedModels, params.None{})
	for _, m := range reply.Models {
		owner, _ := names.User.Parse(m.OwnerTag)
		for _, kind := range m.Blocks {
			entries = append(entries, blockEntry{Model: owner + "/" + m.Name, Set: kind.CommandSet()})
		}
	}
	return entries, err
}
