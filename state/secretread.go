package state

import (
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/vault"
)

// secretReader is a unit that has read a secret. While the unit has no access it
// counts for nothing, but it is kept, so that a new grant resumes its hooks.
type secretReader struct {
	Secret string `json:"secret"`
	Unit   string `json:"unit"`
	Label  string `json:"label,omitempty"`
	// Revision is the one that it tracks.
	Revision int `json:"revision"`
	// Told is the latest revision as of its first read or its last secret-changed.
	// A refresh leaves it alone, or a hook that refreshed and then failed would be lost.
	Told int `json:"told"`
}

func (r secretReader) key() string { return readersOf(r.Secret) + r.Unit }

func (r secretReader) indexes() []string {
	return []string{readBy(r.Unit) + r.Secret, tracking(r.Secret, r.Revision) + r.Unit}
}

func readersOf(id string) string { return "secret-reader/" + id + "/" }
func readBy(unit string) string  { return "secret-read-by/" + vault.Tag(unit) + "/" }
func tracking(id string, revision int) string {
	return "secret-tracked/" + id + "/" + strconv.Itoa(revision) + "/"
}

// readerOf returns a unit's record or, if it has none, the one that a first read makes.
func (m Model) readerOf(s vault.Secret, unit string) (_ secretReader, exists bool) {
	first := secretReader{Secret: s.ID, Unit: unit, Revision: s.Latest().Number, Told: s.Latest().Number}
	if reader, ok := get[secretReader](m.s, first.key()); ok {
		return reader, true
	}
	return first, false
}

func (m Model) isTracked(s vault.Secret, revision int) bool {
	for reader := range scan[secretReader](m.s, tracking(s.ID, revision), "") {
		if s.ReadableBy(reader.Unit) {
			return true
		}
	}
	return false
}

// OwnedSecrets lists a unit's own, and then its application's. A label, if given,
// is one that they must have.
func (m Model) OwnedSecrets(unit, label string) (owned []vault.Secret) {
	for _, owner := range []string{unit, names.ApplicationOf(unit)} {
		for s := range scan[secretRecord](m.s, secretsOf(owner), "") {
			if label == "" || s.Label == label {
				owned = append(owned, s.Secret)
			}
		}
	}
	return owned
}

// OwnedSecret returns one that belongs to a unit or its application.
func (m Model) OwnedSecret(unit, id string) (vault.Secret, error) {
	s, err := m.Secret(id)
	if err == nil && !s.BelongsTo(unit) {
		return vault.Secret{}, fault.New(errors.Unauthorized, "permission denied: secret %s belongs to neither unit %s nor its application", id, unit)
	}
	return s, err
}

// labelled returns the secret that a label stands for, to one unit.
func (m Model) labelled(unit, label string) (vault.Secret, error) {
	if label != "" {
		for _, s := range m.OwnedSecrets(unit, label) {
			return s, nil
		}
		for reader := range scan[secretReader](m.s, readBy(unit), "") {
			if reader.Label == label {
				return m.Secret(reader.Secret)
			}
		}
	}
	return vault.Secret{}, vault.NotFound(label)
}

// SecretReading is the answer to a unit's query.
type SecretReading struct {
	ID      string
	Content vault.Sealed
	// First means that the unit had never read the secret.
	First bool
	// Unrecorded means that the answer holds only once TrackSecret has given it.
	Unrecorded bool

	secret vault.Secret
	reader secretReader
}

// ReadSecret answers a unit's query, if it has access. Most need no change.
func (m Model) ReadSecret(unit string, q vault.Query) (SecretReading, error) {
	s, err := m.Secret(q.ID)
	if q.ID == "" {
		s, err = m.labelled(unit, q.Label)
	}
	if err != nil {
		return SecretReading{}, err
	}
	if !s.ReadableBy(unit) {
		return SecretReading{}, errNotGranted(s, unit)
	}
	old, exists := m.readerOf(s, unit)
	r := SecretReading{ID: s.ID, First: !exists, secret: s, reader: old}
	// ops reads before it can refresh, so a unit whose revision has gone would be stuck.
	if q.Refresh || !s.Has(old.Revision) {
		r.reader.Revision = s.Latest().Number
	}
	if q.Label != "" && q.Label != old.Label && (q.Label != s.Label || !s.BelongsTo(unit)) {
		if other, err := m.labelled(unit, q.Label); err == nil && other.ReadableBy(unit) {
			return SecretReading{}, vault.LabelTaken(q.Label, other.ID)
		}
		if err := vault.CheckLabel(q.Label); err != nil {
			return SecretReading{}, err
		}
		if m.actsForOwner(unit, s) {
			r.secret.Label, r.reader.Label = q.Label, ""
		} else {
			r.reader.Label = q.Label
		}
	}
	r.Unrecorded = !exists || r.reader != old || r.secret.Label != s.Label
	if r.Content = m.SecretContent(s.ID, r.reader.Revision); q.Peek {
		r.Content = m.SecretContent(s.ID, s.Latest().Number)
	}
	return r, nil
}

func errNotGranted(s vault.Secret, unit string) error {
	remedy := "its owner has to grant it"
	if s.Owner == "" {
		remedy = "run `reeve grant-secret " + s.ID + " " + names.ApplicationOf(unit) + "`"
	}
	return fault.New(errors.Unauthorized, "permission denied: unit %s may not read secret %s; %s", unit, s.ID, remedy)
}

// TrackSecret is ReadSecret, and stores the revision and label that the unit has
// now. That cannot wait for the end of the hook: the revision might be pruned meanwhile.
func (tx ModelTx) TrackSecret(unit string, q vault.Query) (SecretReading, error) {
	if _, err := tx.Unit(unit); err != nil {
		return SecretReading{}, fault.New(errors.Unauthorized, "permission denied: unit %s has been removed", unit)
	}
	r, err := tx.ReadSecret(unit, q)
	if err != nil || !r.Unrecorded {
		return r, err
	}
	// A secret that the unit can no longer read gives its label up.
	for _, other := range list[secretReader](tx.s, readBy(unit)) {
		if other.Label != "" && other.Label == r.reader.Label {
			other.Label = ""
			tx.t.put(other)
		}
	}
	tx.t.put(r.reader)
	tx.putSecret(r.secret)
	return r, nil
}
