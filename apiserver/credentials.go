package apiserver

import (
	"cmp"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// maxCredentials is for each user.
const maxCredentials = 100

func (s *server) credentialID(tag string) (state.CredentialID, error) {
	id, err := params.ParseCredentialTag(tag)
	return state.CredentialID{Owner: id.Owner, Name: id.Name}, cmp.Or(err, s.checkCloudName(id.Cloud))
}

// ownCredentialID refuses another user's, except to a superuser.
func (c *call) ownCredentialID(tag string) (state.CredentialID, error) {
	id, err := c.credentialID(tag)
	if err == nil && !c.id.actsFor(id.Owner) {
		err = errDenied()
	}
	return id, err
}

// credentialFor chooses a new model's. It is its owner's, unless the caller lends one of their own by name.
func (c *call) credentialFor(controller state.Controller, owner string, named state.CredentialID) (state.CredentialID, error) {
	switch held := controller.Credentials(owner); {
	case named.Owner == owner || named.Owner == c.id.user.Name:
		return named, nil
	case named != state.CredentialID{}:
		return named, errDenied()
	case controller.Info().Credential.Owner == owner:
		return controller.Info().Credential, nil
	case len(held) == 1:
		return held[0].CredentialID, nil
	}
	return named, fault.New(errors.NotValid, "the model needs a credential, and %s has no single one on the controller; name one with --credential", owner)
}

func (s *server) credentialTag(id state.CredentialID) string {
	if id == (state.CredentialID{}) {
		return ""
	}
	return params.CredentialID{Cloud: s.Controller.Cloud.Name, Owner: id.Owner, Name: id.Name}.Tag()
}

// updateCredentials needs no key: made twice, the change is the same.
func (c *call) updateCredentials(args params.UpdateCredentialsArgs) (result params.Results[params.UpdatedCredential], _ error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, err
	}
	for _, tagged := range args.Credentials {
		id, err := c.ownCredentialID(tagged.Tag)
		if err != nil {
			result.Results = append(result.Results, params.UpdatedCredential{Tag: tagged.Tag, Error: params.NewError(err)})
			continue
		}
		credential := cloud.Credential{Name: id.Name, AuthType: tagged.Credential.AuthType, Attributes: tagged.Credential.Attributes}
		err = c.setCredential(controller, id.Owner, credential, args.Force)
		if errors.Is(err, fault.TryAgain) {
			return result, err
		}
		updated := params.UpdatedCredential{Tag: tagged.Tag, Error: params.NewError(err)}
		for _, entry := range controller.Snapshot().ModelsUsing(id) {
			updated.Models = append(updated.Models, params.NamedModel{UUID: entry.UUID, Name: entry.Name})
		}
		result.Results = append(result.Results, updated)
	}
	return result, nil
}

func (c *call) setCredential(controller *state.ControllerScope, owner string, credential cloud.Credential, force bool) error {
	info := controller.Snapshot().Info()
	if info.Credential == (state.CredentialID{}) {
		return fault.New(errors.NotValid, "a %s cloud takes no credential", info.Cloud.Type)
	}
	err := credential.Check(info.Cloud.Type)
	if err == nil && !force {
		err = c.checkReach(info.Cloud, credential)
	}
	if err != nil {
		return err
	}
	return controller.Change(c.ctx, func(tx state.ControllerTx) error {
		err := tx.SetCredential(c.box(), owner, credential)
		if err == nil && len(tx.Credentials(owner)) > maxCredentials {
			return fault.New(errors.QuotaLimitExceeded, "%s has %d credentials, which is the limit; remove one first", owner, maxCredentials)
		}
		return err
	})
}

func (c *call) revokeCredentials(args params.RevokeCredentialsArgs) (params.ErrorResults, error) {
	return changeController(c, func(tx state.ControllerTx) (result params.ErrorResults, _ error) {
		for _, item := range args.Credentials {
			id, err := c.ownCredentialID(item.Tag)
			if err == nil {
				err = tx.RemoveCredential(id, item.Force)
			}
			result.Results = append(result.Results, params.ErrorResult{Error: params.NewError(err)})
		}
		return result, nil
	})
}

// credentialContents shows nobody's credentials but the caller's own.
func (c *call) credentialContents(args params.CredentialContentsArgs) (result params.Results[params.Result[params.CredentialInfo]], _ error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, err
	}
	snapshot := controller.Snapshot()
	if len(args.Credentials) == 0 {
		for _, stored := range snapshot.Credentials(c.id.user.Name) {
			args.Credentials = append(args.Credentials, params.CredentialName{Cloud: c.Controller.Cloud.Name, Name: stored.Name})
		}
	}
	result.Results = make([]params.Result[params.CredentialInfo], len(args.Credentials))
	for i, named := range args.Credentials {
		info, err := c.describeCredential(snapshot, named, args.IncludeSecrets)
		result.Results[i] = params.Result[params.CredentialInfo]{Result: info, Error: params.NewError(err)}
	}
	return result, nil
}

func (c *call) describeCredential(controller state.Controller, named params.CredentialName, withSecrets bool) (*params.CredentialInfo, error) {
	stored, err := controller.Credential(state.CredentialID{Owner: c.id.user.Name, Name: named.Name})
	if err := cmp.Or(c.checkCloudName(named.Cloud), err); err != nil {
		return nil, err
	}
	credential, err := stored.Open(c.box())
	if err != nil {
		return nil, err
	}
	if !withSecrets {
		credential.Attributes = credential.Public()
	}
	info := &params.CredentialInfo{Content: params.CredentialContent{
		Name: named.Name, Cloud: named.Cloud, Credential: params.Credential{AuthType: credential.AuthType, Attributes: credential.Attributes},
	}}
	for _, entry := range controller.ModelsUsing(stored.CredentialID) {
		info.Models = append(info.Models, params.ModelAccess{Model: entry.Name, Access: string(controller.ModelAccess(c.id.user, entry.UUID))})
	}
	return info, nil
}
