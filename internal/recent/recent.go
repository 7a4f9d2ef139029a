// Package recent tells any number of followers which keys have changed, at a
// bounded cost. Adding never waits for a follower. One that falls too far behind
// is told so, and costs nothing more until it comes back.
package recent

import (
	"iter"
	"slices"
	"sync"
)

// limit is how many keys a follower may be behind.
const limit = 1 << 14

// Keys holds those that some follower has yet to take. The zero value is ready to use.
type Keys struct {
	mu   sync.Mutex
	keys []string
	// first is the position of keys[0] among all that were ever added.
	first int
	// followers leaves out those that have lost their place.
	followers map[*Follower]bool
}

// Follower has a place in some Keys.
type Follower struct {
	of   *Keys
	wake chan<- struct{}
	next int // Guarded by of.mu.
}

// Follow returns a follower that has no place until its first Take. wake needs a
// buffer, and may be shared with other followers.
func (k *Keys) Follow(wake chan<- struct{}) *Follower { return &Follower{of: k, wake: wake} }

// Add notes some keys, which may be none, and wakes the followers.
func (k *Keys) Add(keys iter.Seq[string]) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.followers) == 0 {
		return
	}
	k.keys = slices.AppendSeq(k.keys, keys)
	for f := range k.followers {
		select {
		case f.wake <- struct{}{}:
		default:
		}
		if k.end()-f.next > limit {
			delete(k.followers, f)
		}
	}
	k.trim()
}

func (k *Keys) end() int { return k.first + len(k.keys) }

func (k *Keys) trim() {
	oldest := k.end()
	for f := range k.followers {
		oldest = min(oldest, f.next)
	}
	if k.keys, k.first = k.keys[oldest-k.first:], oldest; len(k.keys) == 0 {
		k.keys = nil
	}
}

// Take returns the keys that were added since it was last called. Unless complete
// is set, any key may have changed.
func (f *Follower) Take() (keys []string, complete bool) {
	k := f.of
	k.mu.Lock()
	defer k.mu.Unlock()
	if complete = k.followers[f]; complete {
		keys = slices.Clone(k.keys[f.next-k.first:])
	} else if k.followers == nil {
		k.followers = map[*Follower]bool{}
	}
	f.next, k.followers[f] = k.end(), true
	k.trim()
	return keys, complete
}

// Close gives up the follower's place. It does nothing to a nil follower.
func (f *Follower) Close() {
	if f == nil {
		return
	}
	f.of.mu.Lock()
	defer f.of.mu.Unlock()
	delete(f.of.followers, f)
	f.of.trim()
}
