package state

import (
	"cmp"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/vault"
)

// FindSecret returns the secret with a URI or a bare id, or a user's by its name.
func (m Model) FindSecret(ref string) (vault.Secret, error) {
	if s, ok := m.secretNamed(ref); ok {
		return s, nil
	}
	id, err := vault.ParseURI(ref, m.Info().UUID)
	if err != nil && strings.HasPrefix(ref, vault.Scheme) {
		return vault.Secret{}, err
	}
	s, err := m.Secret(id)
	if err != nil {
		// What follows a "=" may be content, given where the name belongs.
		name, _, _ := strings.Cut(ref, "=")
		return s, fault.New(errors.NotFound, "secret %.256q not found; `reeve secrets` lists them", name)
	}
	return s, nil
}

func (m Model) secretNamed(name string) (vault.Secret, bool) {
	for s := range scan[secretRecord](m.s, secretsOf(""), "") {
		if s.Label == name {
			return s.Secret, true
		}
	}
	return vault.Secret{}, false
}

// UserSecret is FindSecret for one that users may change.
func (m Model) UserSecret(ref string) (vault.Secret, error) {
	s, err := m.FindSecret(ref)
	if err == nil && s.Owner != "" {
		return vault.Secret{}, fault.New(errors.NotValid, "secret %s belongs to %s, and only its charm can change it", s.ID, s.Owner)
	}
	return s, err
}

// SecretUpdate is a user's change to a secret. What is nil stays as it was.
type SecretUpdate struct {
	Name, Description *string
	AutoPrune         *bool
	Content           *vault.Sealed
}

// AddSecret stores a user's new secret.
func (tx ModelTx) AddSecret(id string, u SecretUpdate) error {
	if u.Name == nil || u.Content == nil {
		return fault.New(errors.NotValid, "a secret needs a name, and at least one key=value")
	}
	if err := tx.mustLive(); err != nil {
		return err
	}
	return tx.updateSecret(vault.Secret{ID: id, Created: tx.t.now}, u)
}

// UpdateSecret changes a user's secret.
func (tx ModelTx) UpdateSecret(ref string, u SecretUpdate) error {
	s, err := tx.UserSecret(ref)
	if err != nil {
		return err
	}
	return tx.updateSecret(s, u)
}

func (tx ModelTx) updateSecret(s vault.Secret, u SecretUpdate) error {
	update := vault.Update{Label: u.Name, Description: u.Description}
	err := update.Check()
	if u.Name != nil {
		err = cmp.Or(err, tx.checkSecretName(*u.Name, s.ID))
	}
	if err != nil {
		return err
	}
	if u.AutoPrune != nil && *u.AutoPrune != s.AutoPrune {
		// Pruned first, to make room for the new revision.
		s.AutoPrune, s.Updated = *u.AutoPrune, tx.t.now
		if len(s.Revisions) > 0 {
			tx.putSecret(s)
			s, _ = tx.Secret(s.ID)
		}
	}
	if s, err = tx.revise(s, u.Content); err != nil {
		return err
	}
	tx.putSecret(s.With(update, tx.t.now))
	return tx.checkSecretQuota("")
}

func (m Model) checkSecretName(name, id string) error {
	if name == "" || strings.HasPrefix(name, vault.Scheme) || strings.Contains(name, "=") {
		return fault.New(errors.NotValid, `a secret needs a name, which has no "=" and does not begin with %q`, vault.Scheme)
	}
	// Nor may it be another's id, or commands that name that one would act on this.
	if other, err := m.FindSecret(name); err == nil && other.ID != id {
		return fault.New(errors.AlreadyExists, "secret %q already exists; choose another name, or change that one with `reeve update-secret`", name)
	}
	return nil
}

// RemoveSecret removes some revisions of a user's secret or, given none, all of it.
func (tx ModelTx) RemoveSecret(ref string, revisions ...int) error {
	s, err := tx.UserSecret(ref)
	if err != nil {
		return err
	}
	for _, revision := range revisions {
		if err := CheckSecretRevision(s, revision); err != nil {
			return err
		}
	}
	if len(revisions) == 0 {
		tx.removeSecret(s)
	} else {
		tx.putSecret(s.Without(revisions...))
	}
	return nil
}

// CheckSecretRevision fails unless a secret has a revision that a user has named.
func CheckSecretRevision(s vault.Secret, revision int) error {
	if !s.Has(revision) {
		return fault.New(errors.NotFound, "revision %d of secret %s not found; `reeve show-secret --revisions %[2]s` lists them", revision, s.ID)
	}
	return nil
}

// GrantSecret lets an application's units read a user's secret.
func (tx ModelTx) GrantSecret(ref, application string) error {
	s, err := tx.UserSecret(ref)
	_, missing := tx.Application(application)
	if err = cmp.Or(err, missing); err == nil {
		tx.putSecret(s.Granted(vault.Grant{Subject: application}))
	}
	return err
}

// RevokeSecret undoes GrantSecret. Juju's clients expect no error where there is no grant.
func (tx ModelTx) RevokeSecret(ref, application string) error {
	s, err := tx.UserSecret(ref)
	if err == nil {
		tx.putSecret(s.Revoked(func(g vault.Grant) bool { return g.Subject == application }))
	}
	return err
}
