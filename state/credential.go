package state

import (
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/secret"
)

const maxCredentialSize = 64 << 10

// CredentialID names one of a user's credentials for the controller's cloud. The
// zero value names none.
type CredentialID struct {
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

// Topic is the credential's record.
func (id CredentialID) Topic() Topic { return Topic(Credential{CredentialID: id}.key()) }

// Credential is a stored one. Its key is kept outside the database.
type Credential struct {
	CredentialID
	AuthType string `json:"auth-type"`
	// Sealed is its attributes, and is different after each update.
	Sealed []byte `json:"sealed"`
}

func (c Credential) key() string { return credentialsOf(c.Owner) + c.Name }

func credentialsOf(owner string) string { return "credential/" + owner + "/" }

// Open decrypts the credential.
func (c Credential) Open(box secret.Box) (cloud.Credential, error) {
	opened := cloud.Credential{Name: c.Name, AuthType: c.AuthType}
	text, err := box.Open(c.key(), c.Sealed)
	if err == nil {
		err = json.Unmarshal(text, &opened.Attributes)
	}
	return opened, errors.Annotatef(err, "cannot read credential %q", c.Name)
}

// Credential looks a credential up.
func (c Controller) Credential(id CredentialID) (Credential, error) {
	stored, ok := get[Credential](c.s, Credential{CredentialID: id}.key())
	if !ok {
		return stored, fault.New(errors.NotFound, "the controller has no credential %.100q; add it with `reeve add-credential --controller`", id.Name)
	}
	return stored, nil
}

// Credentials lists a user's.
func (c Controller) Credentials(owner string) []Credential {
	return list[Credential](c.s, credentialsOf(owner))
}

// ModelsUsing lists the models that have a credential.
func (c Controller) ModelsUsing(id CredentialID) []ModelEntry {
	return slices.DeleteFunc(c.Models(), func(entry ModelEntry) bool { return entry.Credential != id || entry.Gone() })
}

// SetCredential adds or replaces one.
func (tx ControllerTx) SetCredential(box secret.Box, owner string, credential cloud.Credential) error {
	if _, ok := tx.User(owner); !ok {
		return fault.New(errors.NotFound, "user %.100q not found", owner)
	}
	stored := Credential{CredentialID: CredentialID{owner, credential.Name}, AuthType: credential.AuthType}
	text, err := json.Marshal(credential.Attributes)
	if err != nil {
		return err
	} else if len(text) > maxCredentialSize {
		return fault.New(errors.QuotaLimitExceeded, "credential %q is larger than the limit of %d KiB; check its attributes", credential.Name, maxCredentialSize>>10)
	}
	if stored.Sealed, err = box.Seal(stored.key(), text); err == nil {
		tx.t.put(stored)
	}
	return err
}

// RemoveCredential removes one. Only force takes it from a model, whose cloud work
// then waits for another of that name.
func (tx ControllerTx) RemoveCredential(id CredentialID, force bool) error {
	stored, err := tx.Credential(id)
	if err != nil {
		return fault.New(errors.NotFound, "the controller has no credential %.100q; `reeve credentials` lists them", id.Name)
	}
	if users := tx.ModelsUsing(id); len(users) > 0 && !force {
		return fault.New(errors.NotValid, "cannot remove credential %q: model %s uses it; replace it with `reeve update-credential`, or use --force", id.Name, users[0].Label())
	}
	tx.t.remove(stored.key())
	return nil
}

// UseCredential gives a model another credential than the controller's.
func (tx ControllerTx) UseCredential(entry ModelEntry, id CredentialID) (ModelEntry, error) {
	_, err := tx.Credential(id)
	if entry.Credential = id; err == nil {
		tx.t.put(entry)
	}
	return entry, err
}

// SetCloud replaces the way to the controller's cloud.
func (tx ControllerTx) SetCloud(site cloud.Site) {
	info := tx.Info()
	info.Cloud = site
	tx.t.put(info)
}
