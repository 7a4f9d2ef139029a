package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/vault"
)

// SecretAlarms covers the secrets that are yet to rotate or expire, soonest first.
const SecretAlarms Topic = "secret-alarm/"

// NextSecretAlarm returns when RingSecretAlarms will next have work, if ever.
func (m Model) NextSecretAlarm() (time.Time, bool) {
	for s := range scan[secretRecord](m.s, string(SecretAlarms), "") {
		return s.NextAlarm()
	}
	return time.Time{}, false
}

// RingSecretAlarms owes their hooks to the owners of all that is due by now.
func (tx ModelTx) RingSecretAlarms(now time.Time) {
	for _, s := range tx.secretsUnder(string(SecretAlarms)) {
		if at, _ := s.NextAlarm(); at.After(now) {
			return
		}
		tx.putSecret(s.AsOf(now))
	}
}

// ownerHooks lists those that a secret's owner owes. A user runs none.
func ownerHooks(s vault.Secret) (hooks []hook.Hook) {
	owe := func(owed bool, kind hook.Kind, revision int) {
		if owed && s.Owner != "" {
			hooks = append(hooks, hook.Hook{Kind: kind, Secret: hook.Secret{ID: s.ID, Label: s.Label, Revision: revision}})
		}
	}
	owe(s.Rotate.Rung, hook.SecretRotate, 0)
	for _, r := range s.Revisions {
		owe(r.Expiry.Rung, hook.SecretExpired, r.Number)
		owe(r.Unused && !r.Reported, hook.SecretRemove, r.Number)
	}
	return hooks
}

func (m Model) actsForOwner(unit string, s vault.Secret) bool {
	return s.Owner == unit || s.BelongsTo(unit) && m.Leadership(s.Owner).Holder == unit
}

// secretHooks lists those that a unit owes.
func (m Model) secretHooks(unit Unit) (hooks []hook.Hook) {
	if unit.Life != Alive || !m.s.has(allSecrets) {
		return nil
	}
	for _, owner := range []string{unit.Name, unit.Application()} {
		for s := range scan[secretRecord](m.s, secretsCalling(owner), "") {
			if m.actsForOwner(unit.Name, s.Secret) {
				hooks = append(hooks, ownerHooks(s.Secret)...)
			}
		}
	}
	for reader := range scan[secretReader](m.s, readBy(unit.Name), "") {
		s, _ := m.Secret(reader.Secret)
		if reader.Told == s.Latest().Number || !s.ReadableBy(unit.Name) {
			continue
		}
		if s.BelongsTo(unit.Name) {
			reader.Label = cmp.Or(reader.Label, s.Label)
		}
		hooks = append(hooks, hook.Hook{Kind: hook.SecretChanged, Secret: hook.Secret{ID: s.ID, Label: reader.Label, Revision: s.Latest().Number}})
	}
	return hooks
}

// secretTopics covers all that secretHooks reads, apart from the unit and its leadership.
func (m Model) secretTopics(unit Unit) []Topic {
	topics := []Topic{Topic(secretsCalling(unit.Name)), Topic(secretsCalling(unit.Application())), Topic(readBy(unit.Name))}
	for reader := range scan[secretReader](m.s, readBy(unit.Name), "") {
		topics = append(topics, Topic(allSecrets+reader.Secret))
	}
	return topics
}

// secretHookRan takes a hook off that list. It may have been skipped.
func (tx ModelTx) secretHookRan(unit Unit, h hook.Hook) {
	s, err := tx.Secret(h.Secret.ID)
	switch {
	case err != nil:
	case h.Kind == hook.SecretChanged:
		// The hook's revision, and not the latest: one that came meanwhile is still news.
		if reader, exists := tx.readerOf(s, unit.Name); exists {
			reader.Told = h.Secret.Revision
			tx.t.put(reader)
		}
	case !tx.actsForOwner(unit.Name, s):
		// A deposed leader leaves the hook to its successor.
	case h.Kind == hook.SecretRotate:
		tx.putSecret(s.AskedToRotate(tx.t.now))
	case h.Kind == hook.SecretExpired:
		tx.putSecret(s.ToldExpired(h.Secret.Revision, tx.t.now))
	case h.Kind == hook.SecretRemove:
		tx.putSecret(s.Reported(h.Secret.Revision))
	}
}

// changeSecrets stores what a hook has buffered. Labels and quotas are checked
// last, since one change may make room for another.
func (tx ModelTx) changeSecrets(unit string, changes []hook.SecretChange) error {
	for _, change := range changes {
		if err := tx.changeSecret(unit, change); err != nil {
			return errors.Annotate(err, "cannot change a secret")
		}
	}
	grown := map[string]bool{}
	for _, change := range changes {
		s, err := tx.Secret(change.ID)
		if err != nil {
			continue
		}
		if change.Content != nil {
			grown[s.Owner] = true
		}
		if change.Label == nil || s.Label == "" {
			continue
		}
		for _, other := range tx.OwnedSecrets(unit, s.Label) {
			if other.ID != s.ID {
				return vault.LabelTaken(s.Label, other.ID)
			}
		}
	}
	for owner := range grown {
		if err := tx.checkSecretQuota(owner); err != nil {
			return err
		}
	}
	return nil
}

func (tx ModelTx) changeSecret(unit string, change hook.SecretChange) error {
	s, err := tx.secretToChange(unit, change)
	if err == nil && s.Owner != unit {
		err = tx.CheckLeader(unit, change.Term)
	}
	if err := cmp.Or(err, change.Check()); err != nil {
		return err
	}
	if s, err = tx.revise(s, change.Content); err != nil {
		return err
	}
	s = s.With(change.Update, tx.t.now).Revoked(func(g vault.Grant) bool { return slices.Contains(change.Revoke, g) })
	for _, g := range change.Grant {
		if s, err = tx.grant(s, g); err != nil {
			return err
		}
	}
	if change.Remove {
		tx.removeSecret(s)
		return nil
	}
	if s = s.Without(change.RemoveRevisions...); change.Track {
		reader, _ := tx.readerOf(s, unit)
		reader.Revision = s.Latest().Number
		tx.t.put(reader)
	}
	tx.putSecret(s)
	return nil
}

func (tx ModelTx) secretToChange(unit string, change hook.SecretChange) (vault.Secret, error) {
	if change.NewOwner == "" {
		return tx.OwnedSecret(unit, change.ID)
	}
	s := vault.Secret{ID: change.ID, Owner: change.NewOwner, Created: tx.t.now}
	switch _, err := tx.Secret(s.ID); {
	case !s.BelongsTo(unit):
		return s, fault.New(errors.Unauthorized, "permission denied: unit %s can make secrets only for itself and its application", unit)
	case err == nil || !vault.IsID(s.ID) || change.Content == nil:
		return s, fault.New(errors.NotValid, "a new secret needs content, and an id of its own")
	}
	return s, nil
}

// grant adds nothing for a relation or a unit that went while the hook ran, since
// the grant would have ended with it.
func (m Model) grant(s vault.Secret, g vault.Grant) (vault.Secret, error) {
	r, err := m.Relation(g.Relation)
	if _, gone := m.Unit(g.Subject); err != nil || gone != nil && g.Subject != names.ApplicationOf(g.Subject) {
		return s, nil
	}
	if own, ok := hook.RelationOf(names.ApplicationOf(s.Owner), r.ID, r.Sides); !ok || own.RemoteApp != names.ApplicationOf(g.Subject) {
		return s, fault.New(errors.Unauthorized, "permission denied: relation %d does not join %s to %.100q", r.ID, s.Owner, g.Subject)
	}
	return s.Granted(g), nil
}
