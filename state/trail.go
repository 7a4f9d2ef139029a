package state

import (
	"context"
	"sync"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
)

// maxSteps bounds what a trail holds for a follower that has fallen behind.
const maxSteps = 1 << 14

// Trail passes all that can change a status to one follower, in order. Unlike a
// watcher it never coalesces. Adding to it never waits, and nothing is kept while
// nobody follows.
type Trail struct {
	mu sync.Mutex
	// signal and left are nil while nobody follows.
	signal, left chan struct{}
	steps        []Footprint
	dropped      int
}

// Footprint is one step on a trail: a stored change, something that an agent said, or
// a reader's request.
type Footprint struct {
	at time.Time

	// after is the model once the records with these keys had changed.
	after *snapshot
	keys  map[string]bool

	// runs holds those that a connected machine has begun, by unit.
	machine string
	runs    map[string]hook.Run

	// Stored, if set, is to be closed once the steps before it are in the history.
	Stored chan<- struct{}
}

// Follow returns a channel that signals when there are steps to take.
func (t *Trail) Follow() (signals <-chan struct{}, stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.signal, t.left = make(chan struct{}, 1), make(chan struct{})
	return t.signal, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(t.left)
		t.signal, t.left, t.steps = nil, nil, nil
	}
}

// Take returns the steps since it was last called, and how many did not fit.
func (t *Trail) Take() (steps []Footprint, dropped int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	steps, dropped, t.steps, t.dropped = t.steps, t.dropped, nil, 0
	return steps, dropped
}

// add returns a channel that is closed when the follower stops, or nil if the steps
// will reach none.
func (t *Trail) add(steps ...Footprint) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.signal == nil {
		return nil
	} else if len(t.steps) >= maxSteps {
		t.dropped += len(steps)
		return nil
	}
	t.steps = append(t.steps, steps...)
	select {
	case t.signal <- struct{}{}:
	default:
	}
	return t.left
}

// Heard notes that a machine's agent is connected, and has begun some runs.
func (t *Trail) Heard(machine string, runs map[string]hook.Run) {
	t.add(Footprint{at: time.Now().UTC(), machine: machine, runs: runs})
}

// Flush waits until the follower has tried to store all that has happened so far.
func (t *Trail) Flush(ctx context.Context) {
	stored := make(chan struct{})
	if left := t.add(Footprint{Stored: stored}); left != nil {
		select {
		case <-stored:
		case <-left:
		case <-ctx.Done():
		}
	}
}
