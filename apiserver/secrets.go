package apiserver

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/state"
)

func (c *call) keeper() vault.Keeper { return vault.Keeper{Box: c.box(), ModelUUID: c.id.model} }

func (c *call) readSecret(args params.ReadSecretArgs) (params.SecretReading, error) {
	r, err := c.model.Snapshot().ReadSecret(args.Unit, args.Query)
	if err == nil && r.Unrecorded {
		err = c.model.Change(c.ctx, func(tx state.ModelTx) (err error) {
			r, err = tx.TrackSecret(args.Unit, args.Query)
			return err
		})
	}
	if err != nil {
		return params.SecretReading{}, err
	}
	content, err := c.keeper().Open(r.ID, r.Content)
	return params.SecretReading{ID: r.ID, Content: content, First: r.First}, err
}

func (c *call) ownedSecrets(args params.OwnedSecretsArgs) (params.Results[vault.Secret], error) {
	if args.ID == "" {
		return params.Results[vault.Secret]{Results: c.model.Snapshot().OwnedSecrets(args.Unit, args.Label)}, nil
	}
	s, err := c.model.Snapshot().OwnedSecret(args.Unit, args.ID)
	return params.Results[vault.Secret]{Results: []vault.Secret{s}}, err
}

// sealSecret withholds the checksum, by which any unit could test guesses at any secret.
func (c *call) sealSecret(args params.SealSecretArgs) (vault.Sealed, error) {
	sealed, err := c.keeper().Seal(args.ID, args.Content)
	return vault.Sealed{Data: sealed.Data}, err
}

// verifySecrets refuses content that sealSecret did not make for that secret, and
// gives the rest, in place, the checksum that was withheld.
func (c *call) verifySecrets(changes []hook.SecretChange) error {
	for _, change := range changes {
		if change.Content == nil {
			continue
		}
		content, err := c.keeper().Open(change.ID, *change.Content)
		if err == nil {
			*change.Content, err = c.keeper().Seal(change.ID, content)
		}
		if err != nil {
			return errors.WithType(err, state.ErrRefused)
		}
	}
	return nil
}

// secretUpdate turns what a user sent for a secret into what may be stored.
func (c *call) secretUpdate(id string, f params.SecretFields) (state.SecretUpdate, error) {
	u := state.SecretUpdate{Description: f.Description}
	if f.ExpireTime != "" || f.RotatePolicy != "" && f.RotatePolicy != string(vault.Never) {
		return u, fault.New(errors.NotSupported, "rotation and expiry are not supported for a user's secret; leave them out")
	}
	if f.Label != "" {
		u.Name = &f.Label
	}
	content, err := vault.FromBase64(f.Content.Data)
	if err != nil || len(content) == 0 {
		return u, err
	}
	sealed, err := c.keeper().Seal(id, content)
	u.Content = &sealed
	return u, err
}

func (c *call) createSecrets(args params.SecretArgs[params.CreateSecretArg]) (params.Results[params.SecretURIResult], error) {
	return change(c, func(tx state.ModelTx) (params.Results[params.SecretURIResult], error) {
		results := make([]params.SecretURIResult, len(args.Args))
		for i, arg := range args.Args {
			id := vault.NewID()
			if results[i].Error = params.NewError(c.createSecret(tx, id, arg)); results[i].Error == nil {
				results[i].Result = vault.Scheme + id
			}
		}
		return params.Results[params.SecretURIResult]{Results: results}, nil
	})
}

func (c *call) createSecret(tx state.ModelTx, id string, arg params.CreateSecretArg) error {
	if arg.URI != "" {
		return fault.New(errors.NotSupported, "choosing a secret's URI is not supported; leave it out")
	}
	u, err := c.secretUpdate(id, arg.SecretFields)
	if err != nil {
		return err
	}
	return tx.Try(func(tx state.ModelTx) error { return tx.AddSecret(id, u) })
}

func (c *call) updateSecrets(args params.SecretArgs[params.UpdateSecretArg]) (params.ErrorResults, error) {
	return changeEach(c, args.Args, func(tx state.ModelTx, arg params.UpdateSecretArg) error {
		// Content is sealed for an id, and only the change knows which one has the name.
		s, err := tx.UserSecret(cmp.Or(arg.URI, arg.ExistingLabel))
		if err != nil {
			return err
		}
		u, err := c.secretUpdate(s.ID, arg.SecretFields)
		if err != nil {
			return err
		}
		u.AutoPrune = arg.AutoPrune
		return tx.UpdateSecret(vault.Scheme+s.ID, u)
	})
}

func (c *call) removeSecrets(args params.SecretArgs[params.RemoveSecretArg]) (params.ErrorResults, error) {
	return changeEach(c, args.Args, func(tx state.ModelTx, arg params.RemoveSecretArg) error {
		return tx.RemoveSecret(cmp.Or(arg.URI, arg.Label), arg.Revisions...)
	})
}

func (c *call) grantSecret(args params.GrantSecretArgs) (params.ErrorResults, error) {
	return c.changeAccess(args, state.ModelTx.GrantSecret)
}

func (c *call) revokeSecret(args params.GrantSecretArgs) (params.ErrorResults, error) {
	return c.changeAccess(args, state.ModelTx.RevokeSecret)
}

func (c *call) changeAccess(args params.GrantSecretArgs, apply func(tx state.ModelTx, ref, application string) error) (params.ErrorResults, error) {
	return change(c, func(tx state.ModelTx) (params.ErrorResults, error) {
		ref, results := cmp.Or(args.URI, args.Label), make([]params.ErrorResult, len(args.Applications))
		if _, err := tx.UserSecret(ref); err != nil {
			return params.ErrorResults{}, err
		}
		for i, application := range args.Applications {
			results[i].Error = params.NewError(apply(tx, ref, application))
		}
		return params.ErrorResults{Results: results}, nil
	})
}

func (c *call) listSecrets(args params.ListSecretsArgs) (params.Results[params.SecretDetails], error) {
	reply := params.Results[params.SecretDetails]{Results: []params.SecretDetails{}}
	if args.ShowSecrets && !c.id.mayOn(c.id.model, state.Admin) {
		return reply, errDenied()
	}
	model, filter := c.model.Snapshot(), args.Filter
	for _, s := range matchSecrets(model, cmp.Or(filter.URI, filter.Label)) {
		details := describeSecret(model, s)
		if filter.OwnerTag != "" && filter.OwnerTag != details.OwnerTag {
			continue
		}
		if args.ShowSecrets {
			details.Value = c.reveal(model, s, cmp.Or(filter.Revision, details.LatestRevision))
		}
		reply.Results = append(reply.Results, details)
	}
	return reply, nil
}

// matchSecrets returns the one that ref names, or else those of charms with that label.
func matchSecrets(model state.Model, ref string) []vault.Secret {
	if s, err := model.FindSecret(ref); err == nil {
		return []vault.Secret{s}
	}
	return slices.DeleteFunc(model.Secrets(), func(s vault.Secret) bool { return ref != "" && s.Label != ref })
}

func (c *call) reveal(model state.Model, s vault.Secret, revision int) *params.SecretValue {
	if err := state.CheckSecretRevision(s, revision); err != nil {
		return &params.SecretValue{Error: params.NewError(err)}
	}
	content, err := c.keeper().Open(s.ID, model.SecretContent(s.ID, revision))
	return &params.SecretValue{SecretData: params.SecretData{Data: content.Base64()}, Error: params.NewError(err)}
}

func describeSecret(model state.Model, s vault.Secret) params.SecretDetails {
	latest, modelTag := s.Latest(), names.Model.Tag(model.Info().UUID)
	d := params.SecretDetails{
		URI: vault.Scheme + s.ID, Version: 1, OwnerTag: modelTag, Label: s.Label, Description: s.Description,
		RotatePolicy: string(s.Rotation), NextRotateTime: s.Rotate.At, CreateTime: s.Created, UpdateTime: s.Updated,
		LatestRevision: latest.Number, LatestExpireTime: latest.Expires, LatestChecksum: model.SecretContent(s.ID, latest.Number).Checksum,
	}
	if s.Owner != "" {
		d.OwnerTag = vault.Tag(s.Owner)
	}
	for _, r := range s.Revisions {
		d.Revisions = append(d.Revisions, params.SecretRevision{
			Revision: r.Number, BackendName: "internal", CreateTime: r.Created, UpdateTime: r.Updated, ExpireTime: r.Expires,
		})
	}
	for _, g := range s.Grants {
		scope := modelTag
		if r, _ := model.Relation(g.Relation); s.Owner != "" {
			scope = hook.GrantScope(r.Sides)
		}
		d.Access = append(d.Access, params.SecretAccess{TargetTag: vault.Tag(g.Subject), ScopeTag: scope, Role: "view"})
	}
	return d
}
