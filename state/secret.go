package state

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/vault"
)

const (
	maxRevisions = 100
	// These two are for each owner, so that one charm cannot crowd out another.
	maxSecrets     = 1000
	maxSecretsSize = 32 << 20
)

type secretRecord struct{ vault.Secret }

const allSecrets = "secret/"

func (s secretRecord) key() string { return allSecrets + s.ID }

func (s secretRecord) indexes() []string {
	keys := []string{secretsOf(s.Owner) + s.ID}
	for _, g := range s.Grants {
		if keys = append(keys, secretsFor(g.Subject)+s.ID); s.Owner != "" {
			keys = append(keys, secretsIn(g.Relation)+s.ID)
		}
	}
	if at, ok := s.NextAlarm(); ok {
		keys = append(keys, string(SecretAlarms)+at.UTC().Format("20060102150405.000000000/")+s.ID)
	}
	if len(ownerHooks(s.Secret)) > 0 {
		keys = append(keys, secretsCalling(s.Owner)+s.ID)
	}
	return keys
}

// These have tags in place of names, or an application's prefix would cover its units'.
func secretsOf(owner string) string      { return "secret-of/" + vault.Tag(owner) + "/" }
func secretsCalling(owner string) string { return "secret-calling/" + vault.Tag(owner) + "/" }
func secretsFor(subject string) string   { return "secret-for/" + vault.Tag(subject) + "/" }

func secretsIn(relation int) string { return "secret-in/" + strconv.Itoa(relation) + "/" }

// secretContent is one revision's, as the API server sealed it.
type secretContent struct {
	Secret   string `json:"secret"`
	Revision int    `json:"revision"`
	vault.Sealed
}

func (c secretContent) key() string {
	return "secret-content/" + c.Secret + "/" + strconv.Itoa(c.Revision)
}

// Secret looks a secret up by its bare id.
func (m Model) Secret(id string) (vault.Secret, error) {
	s, ok := get[secretRecord](m.s, allSecrets+id)
	if !ok {
		return s.Secret, vault.NotFound(id)
	}
	return s.Secret, nil
}

// Secrets lists all of the model's.
func (m Model) Secrets() []vault.Secret { return m.secretsUnder(allSecrets) }

func (m Model) secretsUnder(prefix string) (secrets []vault.Secret) {
	for s := range scan[secretRecord](m.s, prefix, "") {
		secrets = append(secrets, s.Secret)
	}
	return secrets
}

// SecretContent returns that of a revision, which is empty if there is no such revision.
func (m Model) SecretContent(id string, revision int) vault.Sealed {
	c, _ := get[secretContent](m.s, secretContent{Secret: id, Revision: revision}.key())
	return c.Sealed
}

// revise gives a secret a new revision, unless the content is that of its latest.
func (tx ModelTx) revise(s vault.Secret, content *vault.Sealed) (vault.Secret, error) {
	if content == nil || len(s.Revisions) > 0 && content.Checksum == tx.SecretContent(s.ID, s.Latest().Number).Checksum {
		return s, nil
	}
	if len(s.Revisions) >= maxRevisions {
		// Many charms ignore secret-remove, and must not come to fail for that.
		i := slices.IndexFunc(s.Revisions, func(r vault.Revision) bool { return r.Unused })
		if i < 0 || s.Owner == "" {
			return s, fault.New(errors.QuotaLimitExceeded, "secret %s has the limit of %d revisions; remove some first", s.ID, maxRevisions)
		}
		s = s.Without(s.Revisions[i].Number)
	}
	s = s.Revised(len(content.Data), tx.t.now)
	tx.t.put(secretContent{Secret: s.ID, Revision: s.Numbered, Sealed: *content})
	return s, nil
}

// putSecret stores a secret with all that follows from it: which revisions are
// unused, and which alarms have rung. One that has no revision left is removed.
func (tx ModelTx) putSecret(s vault.Secret) {
	old, _ := tx.Secret(s.ID)
	s = s.AsOf(tx.t.now)
	for i, r := range s.Revisions {
		r.Unused = r.Number != s.Latest().Number && !tx.isTracked(s, r.Number)
		r.Reported = r.Reported && r.Unused
		s.Revisions[i] = r
	}
	if s.AutoPrune {
		s.Revisions = slices.DeleteFunc(s.Revisions, func(r vault.Revision) bool { return r.Unused })
	}
	// The newest may have come and gone in one change.
	for _, r := range append(slices.Clip(old.Revisions), vault.Revision{Number: s.Numbered}) {
		if !s.Has(r.Number) {
			tx.t.remove(secretContent{Secret: s.ID, Revision: r.Number}.key())
		}
	}
	switch {
	case len(s.Revisions) == 0:
		tx.t.remove(secretRecord{s}.key())
		for _, reader := range list[secretReader](tx.s, readersOf(s.ID)) {
			tx.t.remove(reader.key())
		}
	case !reflect.DeepEqual(s, old):
		tx.t.put(secretRecord{s})
	}
}

func (tx ModelTx) removeSecret(s vault.Secret) {
	s.Revisions = nil
	tx.putSecret(s)
}

// checkSecretQuota is for after a change that added content.
func (m Model) checkSecretQuota(owner string) error {
	count, size := 0, 0
	for s := range scan[secretRecord](m.s, secretsOf(owner), "") {
		count++
		for _, r := range s.Revisions {
			size += r.Size
		}
	}
	if count > maxSecrets || size > maxSecretsSize {
		return fault.New(errors.QuotaLimitExceeded,
			"one owner can have %d secrets, of %d MiB in all; remove some secrets or revisions first", maxSecrets, maxSecretsSize>>20)
	}
	return nil
}

// dropSecretsOf forgets a unit or an application that has gone.
func (tx ModelTx) dropSecretsOf(name string) {
	for _, s := range tx.secretsUnder(secretsOf(name)) {
		tx.removeSecret(s)
	}
	for _, s := range tx.secretsUnder(secretsFor(name)) {
		tx.putSecret(s.Revoked(func(g vault.Grant) bool { return g.Subject == name }))
	}
	for _, reader := range list[secretReader](tx.s, readBy(name)) {
		tx.t.remove(reader.key())
		s, _ := tx.Secret(reader.Secret)
		tx.putSecret(s)
	}
}

// revokeSecretsIn ends the grants of a relation that has gone.
func (tx ModelTx) revokeSecretsIn(relation int) {
	for _, s := range tx.secretsUnder(secretsIn(relation)) {
		tx.putSecret(s.Revoked(func(g vault.Grant) bool { return g.Relation == relation }))
	}
}
