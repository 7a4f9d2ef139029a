package cli

import (
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config APP [KEY | KEY=VALUE...]",
		Short: "Show or change an application's settings",
		Example: `  reeve config db
  reeve config db port
  reeve config db port=5433 certificate=@server.pem
  reeve config db --reset port`,
		Args: between(1, unlimited),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	var flags changeFlags
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		application := args[0]
		if err := checkNames(names.IsApplication, anApplication, application); err != nil {
			return err
		}
		key, changes, err := a.readRequest(args[1:], flags, application)
		if err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			config, err := rpc.Call(ctx, m.api, params.GetApplication, params.GetApplicationArgs{Application: application})
			switch {
			case err != nil:
				return err
			case !changes.isEmpty():
				return changeConfig(ctx, m, config, changes)
			case key != "":
				return writeOption(out, config, key)
			}
			return out.write(configDocument(config), nil)
		})
	}
	return cmd
}

func changeConfig(ctx context.Context, m *model, config params.ApplicationConfig, c changes) error {
	// Setting and resetting are two calls. The second must not be the one refused.
	for _, key := range c.reset {
		if _, err := findOption(config, key); err != nil {
			return err
		}
	}
	if len(c.set) > 0 {
		args := params.SetConfigsArgs{Args: []params.SetConfig{{Application: config.Application, Config: c.set}}}
		if err := bulkError(rpc.Call(ctx, m.api, params.SetConfigs, args)); err != nil {
			return err
		}
	}
	if len(c.reset) == 0 {
		return nil
	}
	args := params.UnsetConfigsArgs{Args: []params.UnsetConfig{{Application: config.Application, Options: c.reset}}}
	return bulkError(rpc.Call(ctx, m.api, params.UnsetConfigs, args))
}

func findOption(config params.ApplicationConfig, key string) (params.Option, error) {
	for _, options := range []map[string]params.Option{config.Config, config.ApplicationConfig} {
		if option, ok := options[key]; ok {
			return option, nil
		}
	}
	return params.Option{}, refusef(errors.NotFound, "unknown option %.60q; `reeve config %s` lists them", key, config.Application)
}

func writeOption(out *output, config params.ApplicationConfig, key string) error {
	option, err := findOption(config, key)
	if err != nil {
		return err
	}
	if out.format == formatJSON {
		return out.write(option.Value, nil)
	}
	return out.writeValue(option.Value)
}

func configDocument(config params.ApplicationConfig) any {
	type option struct {
		Default     setting `json:"default,omitzero" yaml:"default,omitempty"`
		Description string  `json:"description" yaml:"description"`
		Source      string  `json:"source" yaml:"source"`
		Type        string  `json:"type" yaml:"type"`
		Value       setting `json:"value,omitzero" yaml:"value,omitempty"`
	}
	convert := func(options map[string]params.Option) map[string]option {
		all := map[string]option{}
		for key, o := range options {
			all[key] = option{setting{o.Default}, o.Description, o.Source, o.Type, setting{o.Value}}
		}
		return all
	}
	return map[string]any{
		"application":        config.Application,
		"application-config": convert(config.ApplicationConfig),
		"charm":              config.Charm,
		"settings":           convert(config.Config),
	}
}
