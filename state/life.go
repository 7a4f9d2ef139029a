package state

import (
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Life only ever moves forward.
type Life string

// The stages of a life.
const (
	Alive Life = "alive"
	// Dying means that removal was asked for, and waits for hooks or children.
	Dying Life = "dying"
	// Dead means that only what lies outside the record remains to be removed.
	Dead Life = "dead"
)

// Lifecycle is how far an entity's removal has come.
type Lifecycle struct {
	Life Life `json:"life"`
	// ForceAt, if set, is when the removal stops waiting. It is a time of day
	// so that it outlasts a restart; nothing's safety depends on it.
	ForceAt time.Time `json:"force-at,omitzero"`
}

// Force says whether a removal may give up on hooks, and when. The zero value
// waits for as long as it takes.
type Force struct {
	Forced bool
	// Grace is how long hooks may still run.
	Grace time.Duration
}

func (f Force) deadline(now time.Time) time.Time {
	if !f.Forced {
		return time.Time{}
	}
	return now.Add(f.Grace)
}

// destroy starts or escalates a removal, and reports whether that changed l.
// A repeated request can bring the deadline forward, but never put it back.
func (l *Lifecycle) destroy(forceAt time.Time) bool {
	before := *l
	if l.Life == Alive {
		l.Life = Dying
	}
	if !forceAt.IsZero() && (l.ForceAt.IsZero() || forceAt.Before(l.ForceAt)) {
		l.ForceAt = forceAt
	}
	return *l != before
}

// Overdue reports whether a forced removal has waited long enough.
func (l Lifecycle) Overdue(now time.Time) bool { return !l.ForceAt.IsZero() && !now.Before(l.ForceAt) }

// mustLive refuses to build on something that is being removed.
func (l Lifecycle) mustLive(kind, name string) error {
	if l.Life != Alive {
		return fault.New(errors.NotValid, "%s %s is being removed; wait until it has gone, or use another", kind, name)
	}
	return nil
}
