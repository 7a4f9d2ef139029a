// Package vault describes the secrets that charms and users keep in a model,
// and how they change. It has no clock and no I/O, so a hook can see its own
// changes by the rules that the controller will apply to them.
package vault

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
)

const (
	maxLabel       = 256
	maxDescription = 4 << 10
)

// Secret is all that is known of a secret but its content. It is never changed in place.
type Secret struct {
	ID string `json:"id"`
	// Owner is a unit or an application, or empty for a user's secret.
	Owner string `json:"owner,omitempty"`
	// Label is the owner's. That of a user's secret is its name.
	Label       string    `json:"label,omitempty"`
	Description string    `json:"description,omitempty"`
	Created     time.Time `json:"created"`
	Updated     time.Time `json:"updated"`

	// Revisions is in order. Numbered is the highest number that one has ever had.
	Revisions []Revision `json:"revisions"`
	Numbered  int        `json:"numbered"`
	AutoPrune bool       `json:"auto-prune,omitempty"`
	Grants    []Grant    `json:"grants,omitempty"`

	Rotation Rotation `json:"rotation,omitempty"`
	Rotate   Alarm    `json:"rotate,omitzero"`
	// Rotating means that the owner has been asked for new content, and has given none yet.
	Rotating bool `json:"rotating,omitempty"`
}

// Revision is one version of a secret's content.
type Revision struct {
	Number  int       `json:"number"`
	Size    int       `json:"size"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Expires time.Time `json:"expires,omitzero"`
	Expiry  Alarm     `json:"expiry,omitzero"`
	// Unused means that it is not the latest, and that no unit tracks it.
	// Reported means that the owner has been told so.
	Unused   bool `json:"unused,omitempty"`
	Reported bool `json:"reported,omitempty"`
}

// Grant lets a unit, or all of an application's, read a secret.
type Grant struct {
	Subject string `json:"subject"`
	// Relation is the one that the grant ends with. A user's grant has none, and leaves it 0.
	Relation int `json:"relation"`
}

// Tag returns the wire form of a unit or an application.
func Tag(name string) string {
	if names.IsUnit(name) {
		return names.Unit.Tag(name)
	}
	return names.Application.Tag(name)
}

// Latest returns the revision that a new reader gets.
func (s Secret) Latest() Revision {
	if len(s.Revisions) == 0 {
		return Revision{}
	}
	return s.Revisions[len(s.Revisions)-1]
}

// Has reports whether a revision exists.
func (s Secret) Has(revision int) bool {
	return slices.ContainsFunc(s.Revisions, func(r Revision) bool { return r.Number == revision })
}

// BelongsTo reports whether the owner is the unit or its application.
func (s Secret) BelongsTo(unit string) bool { return covers(s.Owner, unit) }

// ReadableBy reports whether a unit may read the content.
func (s Secret) ReadableBy(unit string) bool {
	return s.BelongsTo(unit) || slices.ContainsFunc(s.Grants, func(g Grant) bool { return covers(g.Subject, unit) })
}

func covers(name, unit string) bool { return name == unit || name == names.ApplicationOf(unit) }

// Update is a change to what describes a secret. What is nil or zero stays as it was.
type Update struct {
	Label       *string   `json:"label,omitempty"`
	Description *string   `json:"description,omitempty"`
	Rotation    Rotation  `json:"rotation,omitempty"`
	Expires     time.Time `json:"expires,omitzero"`
}

// Then returns the one update that has the effect of u and then next.
func (u Update) Then(next Update) Update {
	return Update{cmp.Or(next.Label, u.Label), cmp.Or(next.Description, u.Description), cmp.Or(next.Rotation, u.Rotation), cmp.Or(next.Expires, u.Expires)}
}

// Check refuses what cannot be stored.
func (u Update) Check() error {
	switch year := u.Expires.UTC().Year(); {
	case u.Description != nil && (len(*u.Description) > maxDescription || !utf8.ValidString(*u.Description)):
		return invalid("a secret's description must be text of at most %d KiB", maxDescription>>10)
	case u.Rotation != "" && u.Rotation != Never && u.Rotation.after(time.Time{}).IsZero():
		return invalid("invalid rotation %.40q; use never, hourly, daily, weekly, monthly, quarterly or yearly", u.Rotation)
	case !u.Expires.IsZero() && (year < 1970 || year > 9999):
		return invalid("a secret must expire between the years 1970 and 9999")
	case u.Label != nil:
		return CheckLabel(*u.Label)
	}
	return nil
}

// CheckLabel refuses what could not be put in a hook's environment.
func CheckLabel(label string) error {
	if len(label) > maxLabel || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return invalid("a secret's label or name must be one line of text, of at most %d bytes", maxLabel)
	}
	return nil
}

// With returns s after an update. An expiry is that of the latest revision.
func (s Secret) With(u Update, now time.Time) Secret {
	if u.Label != nil && *u.Label != s.Label {
		s.Label, s.Updated = *u.Label, now
	}
	if u.Description != nil && *u.Description != s.Description {
		s.Description, s.Updated = *u.Description, now
	}
	// Charms repeat the policy with each change, which must not put the rotation off.
	if u.Rotation != "" && u.Rotation != s.Rotation {
		s.Rotation, s.Rotate, s.Rotating, s.Updated = u.Rotation, Alarm{At: u.Rotation.after(now)}, false, now
	}
	if expires := u.Expires.UTC(); !expires.IsZero() && !expires.Equal(s.Latest().Expires) {
		s = s.withRevision(s.Latest().Number, func(r *Revision) { r.Expires, r.Expiry, r.Updated = expires, Alarm{At: expires}, now })
		s.Updated = now
	}
	return s
}

// Revised returns s with a new revision, whose content takes size bytes.
func (s Secret) Revised(size int, now time.Time) Secret {
	s.Numbered, s.Updated = s.Numbered+1, now
	s.Revisions = append(slices.Clip(s.Revisions), Revision{Number: s.Numbered, Size: size, Created: now, Updated: now})
	if s.Rotating {
		s.Rotate, s.Rotating = Alarm{At: s.Rotation.after(now)}, false
	}
	return s
}

// Without returns s less some revisions.
func (s Secret) Without(revisions ...int) Secret {
	s.Revisions = slices.DeleteFunc(slices.Clone(s.Revisions), func(r Revision) bool { return slices.Contains(revisions, r.Number) })
	return s
}

// Granted returns s with one more grant.
func (s Secret) Granted(g Grant) Secret {
	if !slices.Contains(s.Grants, g) {
		s.Grants = append(slices.Clip(s.Grants), g)
	}
	return s
}

// Revoked returns s less the grants that match.
func (s Secret) Revoked(match func(Grant) bool) Secret {
	if slices.ContainsFunc(s.Grants, match) {
		s.Grants = slices.DeleteFunc(slices.Clone(s.Grants), match)
	}
	return s
}

// Reported returns s once its owner has been told that a revision is unused.
func (s Secret) Reported(revision int) Secret {
	return s.withRevision(revision, func(r *Revision) { r.Reported = r.Unused })
}

func (s Secret) withRevision(number int, edit func(*Revision)) Secret {
	s.Revisions = slices.Clone(s.Revisions)
	for i := range s.Revisions {
		if s.Revisions[i].Number == number {
			edit(&s.Revisions[i])
		}
	}
	return s
}

func invalid(format string, args ...any) error { return fault.New(errors.NotValid, format, args...) }
