package apiserver

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/yamlfile"
	"github.com/reeve-project/reeve/state"
)

func (c *call) getApplication(args params.GetApplicationArgs) (params.ApplicationConfig, error) {
	model := c.model.Snapshot()
	app, err := model.Application(args.Application)
	if err != nil {
		return params.ApplicationConfig{}, err
	}
	meta, trustSource := model.CharmOf(app).Meta, "default"
	if app.Trust {
		trustSource = "user"
	}
	result := params.ApplicationConfig{
		Application: app.Name, Charm: meta.Name, Channel: app.Channel, Base: params.Base(app.Base), Constraints: app.Constraints, Config: map[string]params.Option{},
		ApplicationConfig: map[string]params.Option{"trust": {
			Type: "boolean", Description: "Whether the application may use the cloud's credential", Source: trustSource, Default: false, Value: app.Trust,
		}},
	}
	for name, option := range meta.Options {
		o := params.Option{Type: option.Type, Description: option.Description, Source: "unset"}
		if option.Default != nil {
			o.Source, o.Default = "default", option.Value(*option.Default)
			o.Value = o.Default
		}
		if text, ok := app.Config[name]; ok {
			o.Source, o.Value = "user", option.Value(text)
		}
		result.Config[name] = o
	}
	return result, nil
}

func (c *call) setConfigs(args params.SetConfigsArgs) (params.ErrorResults, error) {
	return changeEach(c, args.Args, func(tx state.ModelTx, a params.SetConfig) error {
		set, unset, err := mergeOptions(a.Application, a.ConfigYAML, a.Config)
		if err != nil {
			return err
		}
		return configure(tx, a.Application, set, unset)
	})
}

func (c *call) unsetConfigs(args params.UnsetConfigsArgs) (params.ErrorResults, error) {
	return changeEach(c, args.Args, func(tx state.ModelTx, a params.UnsetConfig) error {
		return configure(tx, a.Application, nil, a.Options)
	})
}

// trustKey comes among an application's options, but is not its charm's.
const trustKey = "trust"

func configure(tx state.ModelTx, app string, set map[string]string, unset []string) error {
	trust, named, err := takeTrust(set)
	if err == nil && (named || slices.Contains(unset, trustKey)) {
		err = tx.SetTrust(app, trust)
	}
	if err != nil {
		return err
	}
	return tx.ConfigureApplication(app, set, slices.DeleteFunc(slices.Clone(unset), func(name string) bool { return name == trustKey })...)
}

// takeTrust takes that key out of some options.
func takeTrust(set map[string]string) (trust, named bool, _ error) {
	text, named := set[trustKey]
	if delete(set, trustKey); !named {
		return false, false, nil
	}
	canonical, err := charm.Option{Type: "boolean"}.Parse(text)
	return canonical == "true", true, errors.Annotate(err, trustKey)
}

// mergeOptions joins the two forms in which clients send an application's
// options. A null in the YAML asks for the default.
func mergeOptions(app, yaml string, overrides map[string]string) (set map[string]string, unset []string, err error) {
	set = map[string]string{}
	if yaml != "" {
		var byApp map[string]map[string]yamlfile.Text
		if err := yamlfile.Decode([]byte(yaml), &byApp); err != nil {
			return nil, nil, errors.Annotate(err, "cannot read the options")
		}
		options, ok := byApp[app]
		if !ok && len(byApp) > 0 {
			return nil, nil, fault.New(errors.NotValid, "the options have no section for %.100q; put them under the application's name", app)
		}
		for name, text := range options {
			if text.Null {
				unset = append(unset, name)
			} else {
				set[name] = text.Value
			}
		}
	}
	maps.Copy(set, overrides)
	return set, unset, nil
}
