// Package throttle limits how often something happens.
package throttle

import "time"

// Rate allows Burst events at once, and then one Every so often.
type Rate struct {
	Every time.Duration
	Burst int
}

// Bucket counts events. The zero value has seen none. It needs its user's lock.
type Bucket struct {
	// settled is when all the events so far will have been made up for.
	settled time.Time
}

// Wait returns how long it is until the next event is allowed.
func (b Bucket) Wait(r Rate) time.Duration {
	if b.Idle() {
		return 0
	}
	return max(0, time.Until(b.settled)-r.Every*time.Duration(r.Burst-1))
}

// Count notes an event, whether or not it has had to wait.
func (b *Bucket) Count(r Rate) {
	if b.Idle() {
		b.settled = time.Now()
	}
	b.settled = b.settled.Add(r.Every)
}

// Idle reports whether the bucket is as good as new.
func (b Bucket) Idle() bool { return !b.settled.After(time.Now()) }
