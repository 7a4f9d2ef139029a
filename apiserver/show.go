package apiserver

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// describeEach answers a bulk call that names entities of one kind.
func describeEach[T any](args params.Entities, kind names.Kind, describe func(name string) (T, error)) params.Results[params.Result[T]] {
	results := make([]params.Result[T], len(args.Entities))
	for i, entity := range args.Entities {
		var info T
		name, err := kind.Parse(entity.Tag)
		if err == nil {
			info, err = describe(name)
		}
		if results[i].Error = params.NewError(err); err == nil {
			results[i].Result = &info
		}
	}
	return params.Results[params.Result[T]]{Results: results}
}

func (c *call) unitsInfo(args params.Entities) (params.Results[params.Result[params.UnitInfo]], error) {
	model := c.model.Snapshot()
	return describeEach(args, names.Unit, func(name string) (params.UnitInfo, error) {
		unit, err := model.Unit(name)
		if err != nil {
			return params.UnitInfo{}, err
		}
		machine, _ := model.Machine(unit.Machine)
		info := params.UnitInfo{
			Tag: names.Unit.Tag(name), WorkloadVersion: unit.WorkloadVersion, Life: string(unit.Life),
			Machine: unit.Machine, PublicAddress: machine.OutsideAddress(), OpenedPorts: asText(unit.Ports.Ranges()),
			Charm: cmp.Or(model.UpgradingFrom(unit), model.ApplicationFor(unit).CharmURL), Leader: model.Leadership(unit.Application()).Holder == name,
		}
		for _, r := range model.RelationsOf(unit.Application()) {
			if hook.Enters(r.Sides, unit.Application(), unit.Principal) {
				info.Relations = append(info.Relations, relationData(model, r, unit))
			}
		}
		return info, nil
	}), nil
}

func relationData(model state.Model, r state.Relation, unit state.Unit) params.RelationData {
	own, _ := hook.RelationOf(unit.Application(), r.ID, r.Sides)
	related, _ := hook.RelationOf(own.RemoteApp, r.ID, r.Sides)
	data := params.RelationData{
		ID: r.ID, Endpoint: own.Endpoint, RelatedEndpoint: related.Endpoint, Application: map[string]any{}, Units: map[string]params.UnitData{},
	}
	for _, bag := range model.BagsSeenBy(unit, r) {
		values := make(map[string]any, len(bag.Settings))
		for key, value := range bag.Settings {
			values[key] = value
		}
		if bag.Owner == own.RemoteApp {
			data.Application = values
		} else if _, err := model.Unit(bag.Owner); err == nil {
			data.Units[bag.Owner] = params.UnitData{InScope: bag.InScope, Data: values}
		}
	}
	return data
}

func (c *call) applicationsInfo(args params.Entities) (params.Results[params.Result[params.ApplicationInfo]], error) {
	model := c.model.Snapshot()
	return describeEach(args, names.Application, func(name string) (params.ApplicationInfo, error) {
		app, err := model.Application(name)
		if err != nil {
			return params.ApplicationInfo{}, err
		}
		return params.ApplicationInfo{
			Tag: names.Application.Tag(name), Charm: model.CharmOf(app).Meta.Name, Base: params.Base(app.Base), Constraints: app.Constraints,
			Channel: app.Channel, Principal: !app.Subordinate, Life: string(app.Life), EndpointBindings: shownBindings(model, app),
			Exposed: len(app.Exposed) > 0, ExposedEndpoints: exposedEndpoints(app),
		}, nil
	}), nil
}

func (c *call) modelInfo(args params.Entities) (params.Results[params.Result[params.ModelInfo]], error) {
	if _, err := c.controller(c.ctx); err != nil {
		return params.Results[params.Result[params.ModelInfo]]{}, err
	}
	return describeEach(args, names.Model, func(uuid string) (params.ModelInfo, error) {
		entry, err := c.entry(c.ctx, uuid)
		if err != nil {
			return params.ModelInfo{}, err
		}
		model, err := c.server.model(c.ctx, uuid)
		if err != nil {
			return params.ModelInfo{}, err
		}
		info, snapshot := c.infoOf(entry), model.Snapshot()
		if info.CredentialTag != "" {
			info.CredentialValid = new(!snapshot.Ledger().Survey().Rejected)
		}
		for _, m := range snapshot.Machines() {
			status := snapshot.MachineAgentStatus(m, model.Agents)
			info.Machines = append(info.Machines, params.ModelMachine{
				ID: m.ID, InstanceID: m.InstanceID, DisplayName: m.InstanceName, Status: status.Value, Message: status.Message,
				Hardware: hardwareOf(m), HasVote: snapshot.Member(m.ID).Votes, WantsVote: m.WantsVote(),
			})
		}
		return info, nil
	}), nil
}

func hardwareOf(m state.Machine) params.MachineHardware {
	hardware := params.MachineHardware{Zone: m.Zone}
	for pair := range strings.FieldsSeq(m.Hardware) {
		key, value, _ := strings.Cut(pair, "=")
		number, _ := strconv.ParseUint(strings.TrimSuffix(value, "M"), 10, 64)
		switch key {
		case "arch":
			hardware.Arch = value
		case "cores":
			hardware.Cores = number
		case "mem":
			hardware.Mem = number
		case "root-disk":
			hardware.RootDisk = number
		}
	}
	return hardware
}

func (c *call) leader(args params.Entity) (params.Result[string], error) {
	model := c.model.Snapshot()
	found := describeEach(params.Entities{Entities: []params.Entity{args}}, names.Application, func(name string) (string, error) {
		if _, err := model.Application(name); err != nil {
			return "", err
		}
		unit, err := model.Unit(model.Leadership(name).Holder)
		if err != nil {
			err = fault.New(errors.NotFound, "application %s has no leader at present; wait for one with `reeve wait %[1]s`", name)
		}
		return unit.Name, err
	}).Results[0]
	if found.Result == nil {
		found.Result = new("")
	}
	return found, nil
}
