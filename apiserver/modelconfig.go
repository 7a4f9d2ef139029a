package apiserver

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

func (c *call) modelGet(params.None) (params.ModelConfig, error) {
	info := c.model.Snapshot().Info()
	if !c.id.mayOn(c.id.model, state.Write) {
		info.Config = info.Config.Masked()
	}
	return c.settingsOf(info), nil
}

func (s *server) settingsOf(info state.ModelInfo) params.ModelConfig {
	config := map[string]params.ConfigValue{
		"name":          {Value: info.Name, Source: "model"},
		"uuid":          {Value: info.UUID, Source: "model"},
		"type":          {Value: s.Controller.Cloud.Type, Source: "model"},
		"agent-version": {Value: version.Juju, Source: "model"},
	}
	for name, value := range info.Config.Values() {
		source := "default"
		if _, set := info.Config[name]; set {
			source = "model"
		}
		config[name] = params.ConfigValue{Value: value, Source: source}
	}
	return params.ModelConfig{Config: config}
}

func (c *call) modelSet(args params.ModelSetArgs) (params.None, error) {
	settings, err := c.checkSettings(args.Config)
	if err != nil {
		return params.None{}, err
	}
	return params.None{}, c.configureModel(settings)
}

func (c *call) modelUnset(args params.ModelUnsetArgs) (params.None, error) {
	return params.None{}, c.configureModel(nil, args.Keys...)
}

func (c *call) configureModel(set map[string]string, unset ...string) error {
	_, err := changeOnly(c, func(tx state.ModelTx) error { return tx.Configure(set, unset...) })
	if _, named := set[modelconfig.HarvestModeKey]; err == nil && (named || slices.Contains(unset, modelconfig.HarvestModeKey)) {
		_, err = c.awaitMarks(params.None{})
	}
	return err
}

// checkSettings returns settings as text, having checked those that name something
// in the cloud. The others are checked as they are stored.
func (c *call) checkSettings(values map[string]any) (map[string]string, error) {
	settings, err := settingsAsText(values)
	return settings, cmp.Or(err, c.spaces().check(settings[modelconfig.DefaultSpaceKey]))
}

func settingsAsText(values map[string]any) (map[string]string, error) {
	settings := map[string]string{}
	for name, value := range values {
		switch value := value.(type) {
		case nil:
		case string:
			settings[name] = value
		case bool:
			settings[name] = strconv.FormatBool(value)
		case json.Number:
			settings[name] = value.String()
		default:
			return nil, fault.New(errors.NotValid, "cannot set %.100q to a list or a map; use text, a number or a boolean", name)
		}
	}
	return settings, nil
}
