package apiserver

import (
	"cmp"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

// What Juju's clients expect of every model.
const (
	modelType = "iaas"
	slaLevel  = "unsupported"
)

// changeController makes a user's change to the controller's scope, once.
func changeController[R any](c *call, f func(state.ControllerTx) (R, error)) (R, error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return *new(R), err
	}
	return state.Once(c.ctx, controller, c.key, f)
}

// modelOrAll returns the UUID in a model's tag. No tag, and no UUID, stands for
// every model.
func modelOrAll(tag string) (string, error) {
	if tag == "" {
		return "", nil
	}
	return names.Model.Parse(tag)
}

func (c *call) createModel(args params.CreateModelArgs) (params.ModelInfo, error) {
	cloud := c.Controller.Cloud
	if args.CloudTag != "" && args.CloudTag != names.Cloud.Tag(cloud.Name) || args.Region != "" && args.Region != cloud.Region {
		return params.ModelInfo{}, fault.New(errors.NotFound, "this controller has only the cloud %s/%s; use that, or name none", cloud.Name, cloud.Region)
	}
	owner, errOwner := parseUser(cmp.Or(args.OwnerTag, names.User.Tag(c.id.user.Name)))
	if errOwner == nil && !c.id.actsFor(owner) {
		return params.ModelInfo{}, errDenied()
	}
	settings, errSettings := c.checkSettings(args.Config)
	var credential state.CredentialID
	var errCredential error
	if args.Credential != "" {
		credential, errCredential = c.credentialID(args.Credential)
	}
	if err := cmp.Or(errOwner, errSettings, errCredential); err != nil {
		return params.ModelInfo{}, err
	}
	newUUID := uuid.NewString()
	entry, err := changeController(c, func(tx state.ControllerTx) (state.ModelEntry, error) {
		entry, err := tx.AddModel(newUUID, args.Name, owner, settings)
		if err != nil || args.Credential == "" && entry.Credential == (state.CredentialID{}) {
			return entry, err
		}
		credential, err := c.credentialFor(tx.Controller, owner, credential)
		if err != nil {
			return entry, err
		}
		return tx.UseCredential(entry, credential)
	})
	if err != nil {
		return params.ModelInfo{}, err
	}
	// The model exists whatever this says; waiting only spares the next call.
	_, _ = c.server.model(c.ctx, entry.UUID)
	if id, err := c.renew(c.ctx, c.id); err == nil {
		c.id = id
	}
	return c.infoOf(entry), nil
}

// infoOf describes a model as far as its entry does.
func (c *call) infoOf(entry state.ModelEntry) params.ModelInfo {
	return params.ModelInfo{
		ModelDetails:   c.details(entry),
		Users:          c.usersOf(entry.UUID),
		Machines:       []params.ModelMachine{},
		SecretBackends: []params.None{},
	}
}

func (c *call) listModels(args params.ModelSummariesArgs) (result params.Results[params.Result[params.ModelSummary]], _ error) {
	name, err := parseUser(cmp.Or(args.UserTag, names.User.Tag(c.id.user.Name)))
	if err != nil {
		return result, err
	} else if !c.id.actsFor(name) {
		return result, errDenied()
	}
	user, ok := c.id.view.User(name)
	if !ok {
		return result, state.ErrNoUser(name)
	}
	result.Results = []params.Result[params.ModelSummary]{}
	for _, entry := range c.id.view.Models() {
		level := c.id.view.ModelAccess(user, entry.UUID)
		if level == "" && (!args.All || !c.id.user.Superuser) {
			continue
		}
		summary := &params.ModelSummary{ModelDetails: c.details(entry), UserAccess: string(level), Counts: []params.EntityCount{}}
		// One model whose state is down must not hold up the list.
		if model, ok := c.Sources.Models.Get(entry.UUID); ok {
			snapshot := model.Snapshot()
			summary.Counts = []params.EntityCount{{Entity: "machines", Count: len(snapshot.Machines())}, {Entity: "units", Count: len(snapshot.Units())}}
		}
		result.Results = append(result.Results, params.Result[params.ModelSummary]{Result: summary})
	}
	return result, nil
}

func (s *server) details(entry state.ModelEntry) params.ModelDetails {
	cloud, status := s.Controller.Cloud, s.modelStatus(entry)
	return params.ModelDetails{
		Name: entry.Name, UUID: entry.UUID, Type: modelType, Life: string(entry.Life),
		ControllerUUID: s.Controller.UUID, IsController: entry.Host != nil, OwnerTag: names.User.Tag(entry.Owner),
		CloudTag: names.Cloud.Tag(cloud.Name), CloudRegion: cloud.Region, ProviderType: cloud.Type, CredentialTag: s.credentialTag(entry.Credential),
		Status:       params.EntityStatus{Status: status.Value, Info: status.Message, Since: status.Since},
		AgentVersion: version.Juju, SLA: params.SLA{Level: slaLevel},
	}
}

func (s *server) modelStatus(entry state.ModelEntry) (status state.Status) {
	if model, ok := s.Sources.Models.Get(entry.UUID); ok {
		status = model.Snapshot().CloudStatus()
	}
	if status.Value, status.Since = cmp.Or(status.Value, "available"), entry.Since; entry.Life != state.Alive {
		status.Value = "destroying"
	}
	return status
}
