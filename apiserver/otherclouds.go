package apiserver

import (
	"cmp"
	"encoding/json"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// otherCloud checks a definition as far as its text shows. The cloud is never called.
func otherCloud(named params.NamedCloud) (state.OtherCloud, error) {
	wire := named.Cloud
	def := cloud.Cloud{Name: named.Name, Type: wire.Type, AuthTypes: wire.AuthTypes, Endpoint: wire.Endpoint, CACertificates: wire.CACertificates}
	for _, r := range wire.Regions {
		def.Regions = append(def.Regions, cloud.Region{Name: r.Name, Endpoint: r.Endpoint})
	}
	_, errCheck := def.Check()
	data, err := json.Marshal(wire)
	return state.OtherCloud{Name: named.Name, Definition: data}, cmp.Or(errCheck, err)
}

func (c *call) putOtherCloud(named params.NamedCloud, put func(state.ControllerTx, state.OtherCloud) error) error {
	other, errOther := otherCloud(named)
	controller, err := c.controller(c.ctx)
	if err := cmp.Or(errOther, err); err != nil {
		return err
	}
	return controller.Change(c.ctx, func(tx state.ControllerTx) error { return put(tx, other) })
}

// addCloud needs no key: made twice, the change is the same.
func (c *call) addCloud(named params.NamedCloud) (params.None, error) {
	return params.None{}, c.putOtherCloud(named, state.ControllerTx.AddOtherCloud)
}

func (c *call) removeClouds(args params.Entities) (params.ErrorResults, error) {
	return changeController(c, func(tx state.ControllerTx) (result params.ErrorResults, _ error) {
		for _, entity := range args.Entities {
			name, err := names.Cloud.Parse(entity.Tag)
			if err == nil {
				err = tx.RemoveOtherCloud(name)
			}
			result.Results = append(result.Results, params.ErrorResult{Error: params.NewError(err)})
		}
		return result, nil
	})
}

// withOtherClouds adds to the controller's own.
func withOtherClouds(own params.Clouds, controller state.Controller) (params.Clouds, error) {
	for _, other := range controller.OtherClouds() {
		var wire params.Cloud
		if err := json.Unmarshal(other.Definition, &wire); err != nil {
			return own, err
		}
		own.Clouds[names.Cloud.Tag(other.Name)] = wire
	}
	return own, nil
}
