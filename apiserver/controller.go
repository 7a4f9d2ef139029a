package apiserver

import (
	"net"
	"slices"
	"strconv"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

func (c *call) allModels(params.None) (result params.UserModels, _ error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, err
	}
	for _, entry := range controller.Snapshot().Models() {
		if !entry.Gone() {
			model := params.ModelName{Name: entry.Name, UUID: entry.UUID, Type: modelType, OwnerTag: names.User.Tag(entry.Owner)}
			result.Models = append(result.Models, params.UserModel{Model: model})
		}
	}
	return result, nil
}

// apiInfo gives the same answer for any model, and so does not tell which exist.
func (c *call) apiInfo(args params.Entities) (params.Results[params.APIInfo], error) {
	own := params.APIInfo{CACert: c.Controller.CA.Cert}
	for _, at := range slices.Concat(c.servers()...) {
		own.Addresses = append(own.Addresses, net.JoinHostPort(at.Value, strconv.Itoa(at.Port)))
	}
	results := make([]params.APIInfo, len(args.Entities))
	for i, entity := range args.Entities {
		results[i] = own
		if _, err := names.Model.Parse(entity.Tag); err != nil {
			results[i] = params.APIInfo{Error: params.NewError(err)}
		}
	}
	return params.Results[params.APIInfo]{Results: results}, nil
}

func (c *call) controllerConfig(params.None) (params.ControllerConfig, error) {
	return params.ControllerConfig{Config: map[string]any{
		"controller-uuid": c.Controller.UUID, "api-port": c.Controller.APIPort, "ca-cert": c.Controller.CA.Cert,
	}}, nil
}

func (c *call) controllerVersion(params.None) (params.ControllerVersion, error) {
	return params.ControllerVersion{Version: version.Juju}, nil
}

func (c *call) controllerModelConfig(params.None) (params.ModelConfig, error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return params.ModelConfig{}, err
	}
	entries := controller.Snapshot().Models()
	own := entries[slices.IndexFunc(entries, func(e state.ModelEntry) bool { return e.Host != nil })]
	model, err := c.server.model(c.ctx, own.UUID)
	if err != nil {
		return params.ModelConfig{}, err
	}
	return c.settingsOf(model.Snapshot().Info()), nil
}
