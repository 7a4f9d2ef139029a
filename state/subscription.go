package state

import (
	"sync"

	"github.com/reeve-project/reeve/internal/replica"
)

// Subscription is a Feed, and the watching that says when it has more. It serves one
// connection, and outlives a scope.
type Subscription struct {
	mu      sync.Mutex
	feed    *Feed
	scope   *ModelScope
	watcher *Watcher
	// updates counts those that were not empty.
	updates int
}

// Subscribe returns a subscription, which the caller must close.
func Subscribe(machine string) *Subscription { return &Subscription{feed: NewFeed(machine)} }

// Next returns what has changed, with the controllers' addresses if any are given, and
// the watcher that will signal when there may be more. It is for one caller at a time.
func (s *Subscription) Next(scope *ModelScope, controllers []string) (replica.Update, *Watcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scope != scope {
		s.close()
		s.scope, s.watcher = scope, scope.Watch()
	}
	s.watcher.reset()
	model := scope.Snapshot()
	update, topics, err := s.feed.Next(model)
	if err != nil {
		s.watcher.wake()
		return update, s.watcher, err
	}
	// A commit that is too late to be seen here comes after the topics were added.
	if s.watcher.follow(topics) && scope.Snapshot() != model {
		s.watcher.wake()
	}
	if update.Controllers = controllers; !update.Empty() {
		s.updates++
	}
	return update, s.watcher, nil
}

// Current returns the number of the last update, counting from 1, if that still holds all
// that a scope has stored but for the units' Seq. Otherwise it returns 0, and another is due.
func (s *Subscription) Current(scope *ModelScope) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scope != scope || s.watcher.Stale() {
		return 0
	}
	return s.updates
}

// Refresh has the next update come now if a unit's Seq has moved, which alone causes none.
func (s *Subscription) Refresh(unit string, seq int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sent := s.feed.units[unit]; sent != nil && sent.Seq != seq {
		s.watcher.wake()
	}
}

// Close ends the watching.
func (s *Subscription) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close()
}

func (s *Subscription) close() {
	if s.watcher != nil {
		s.watcher.Close()
	}
}
