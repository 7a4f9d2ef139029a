package vault

import (
	"slices"
	"time"
)

// reminder is how soon an owner is told again of a rotation that brought no new
// content, or of an expired revision that it did not remove.
const reminder = 5 * time.Minute

// Rotation is how often a secret's owner is asked for new content.
type Rotation string

// Never ends a secret's rotation.
const Never Rotation = "never"

// after returns when the next rotation is due, or zero if none is.
func (r Rotation) after(last time.Time) time.Time {
	switch r {
	case "hourly":
		return last.Add(time.Hour)
	case "daily":
		return last.AddDate(0, 0, 1)
	case "weekly":
		return last.AddDate(0, 0, 7)
	case "monthly":
		return last.AddDate(0, 1, 0)
	case "quarterly":
		return last.AddDate(0, 3, 0)
	case "yearly":
		return last.AddDate(1, 0, 0)
	}
	return time.Time{}
}

// Alarm is when the owner is to get a hook. That it has Rung is stored, so that
// which hooks are owed never depends on a clock.
type Alarm struct {
	At   time.Time `json:"at"`
	Rung bool      `json:"rung,omitempty"`
}

func (a Alarm) pending() bool { return !a.At.IsZero() && !a.Rung }

func (a Alarm) asOf(now time.Time) Alarm {
	a.Rung = a.Rung || a.pending() && !now.Before(a.At)
	return a
}

// NextAlarm returns when AsOf will next change s, if ever.
func (s Secret) NextAlarm() (at time.Time, ok bool) {
	consider := func(a Alarm) {
		if a.pending() && (!ok || a.At.Before(at)) {
			at, ok = a.At, true
		}
	}
	consider(s.Rotate)
	for _, r := range s.Revisions {
		consider(r.Expiry)
	}
	return at, ok
}

// AsOf returns s with the alarms rung whose time has come.
func (s Secret) AsOf(now time.Time) Secret {
	s.Rotate, s.Revisions = s.Rotate.asOf(now), slices.Clone(s.Revisions)
	for i, r := range s.Revisions {
		s.Revisions[i].Expiry = r.Expiry.asOf(now)
	}
	return s
}

// AskedToRotate returns s once its owner has been told to rotate it.
func (s Secret) AskedToRotate(now time.Time) Secret {
	if s.Rotate.Rung {
		s.Rotate, s.Rotating = Alarm{At: now.Add(reminder)}, true
	}
	return s
}

// ToldExpired returns s once its owner has been told that a revision has expired.
func (s Secret) ToldExpired(revision int, now time.Time) Secret {
	return s.withRevision(revision, func(r *Revision) {
		if r.Expiry.Rung {
			r.Expiry = Alarm{At: now.Add(reminder)}
		}
	})
}
