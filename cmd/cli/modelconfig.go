package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) modelConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model-config [KEY | KEY=VALUE...]",
		Short: "Show or change a model's settings",
		Example: `  reeve model-config
  reeve model-config update-status-hook-interval=30s
  reeve model-config --reset logging-config`,
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	var flags changeFlags
	flags.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, changes, err := a.readRequest(args, flags, "")
		if err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			current, err := rpc.Call(ctx, m.api, params.ModelGet, params.None{})
			if err != nil {
				return err
			}
			if changes.isEmpty() {
				return writeModelConfig(out, current.Config, key)
			}
			return a.changeModelConfig(ctx, m, current.Config, changes)
		})
	}
	return cmd
}

func (a *app) changeModelConfig(ctx context.Context, m *model, current map[string]params.ConfigValue, c changes) error {
	// Setting and resetting are two calls. The second must not be the one refused.
	for _, key := range c.reset {
		if _, ok := current[key]; !ok {
			return noSuchSetting(key)
		}
	}
	// A file that this command printed also has the settings that cannot change.
	maps.DeleteFunc(c.set, func(key, value string) bool {
		old, ok := current[key]
		return ok && !modelconfig.Known(key) && textOf(old.Value) == value
	})
	if len(c.set) > 0 {
		if _, err := rpc.Call(ctx, m.api, params.ModelSet, params.ModelSetArgs{Config: anyValues(c.set)}); err != nil {
			return err
		}
		a.warnOfUnknownKeys(c.set)
	}
	if len(c.reset) == 0 {
		return nil
	}
	_, err := rpc.Call(ctx, m.api, params.ModelUnset, params.ModelUnsetArgs{Keys: c.reset})
	return err
}

func noSuchSetting(key string) error {
	return refusef(errors.NotFound, "there is no model setting %.60q; `reeve model-config` lists them", key)
}

func (a *app) warnOfUnknownKeys(settings map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if modelconfig.Known(key) {
			continue
		}
		var advice string
		if meant := modelconfig.Nearest(key); meant != "" {
			advice = "; did you mean " + meant + "?"
		}
		a.warnf("%.60q is not a model setting that Reeve knows; it is kept, but has no effect%s", key, advice)
	}
}

func anyValues(settings map[string]string) map[string]any {
	values := map[string]any{}
	for key, value := range settings {
		values[key] = value
	}
	return values
}

// writeModelConfig outputs one key or, given none, all.
func writeModelConfig(out *output, config map[string]params.ConfigValue, key string) error {
	if key != "" {
		one, ok := config[key]
		if !ok {
			return noSuchSetting(key)
		}
		if out.format == formatTabular {
			return out.writeValue(one.Value)
		}
		config = map[string]params.ConfigValue{key: one}
	}
	// As in Juju, the keys have capitals in JSON and none in YAML.
	type entry struct {
		Value  setting `json:"Value" yaml:"value"`
		Source string  `json:"Source" yaml:"source"`
	}
	doc := map[string]entry{}
	table := display.NewTable("Attribute", "From", "Value")
	for _, key := range slices.Sorted(maps.Keys(config)) {
		value := config[key]
		doc[key] = entry{setting{value.Value}, value.Source}
		if value.Value == "" {
			value.Value = `""`
		}
		table.Row(key, value.Source, textOf(value.Value))
	}
	return out.write(doc, func() string { return table.Render(out.color()) })
}
