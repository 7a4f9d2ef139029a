package state

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Topic is a record's key, or a prefix of keys that ends in a slash.
type Topic string

// The topics that workers watch.
const (
	Everything    Topic = ""
	TheModel      Topic = "model"
	Machines      Topic = "machine/"
	Units         Topic = "unit/"
	Leaderships   Topic = "leadership/"
	Relations     Topic = "relation/"
	Memberships   Topic = "in-scope/"
	Resources     Topic = "ledger/"
	TheSurvey     Topic = "survey"
	TheFirewall   Topic = "firewall"
	TheController Topic = "controller"
	Models        Topic = "model-entry/"

	UnstartedMachines Topic = "unstarted/"
	DeployingMachines Topic = "deploying/"
	ForcedUnits       Topic = "forced-unit/"
	ForcedRelations   Topic = "forced-relation/"
)

// ModelTopic is one model's entry in the controller's scope.
func ModelTopic(uuid string) Topic { return Topic(ModelEntry{UUID: uuid}.key()) }

// Watcher signals that a record under one of its topics may have changed, and
// means only "look again". Signals coalesce, and the first comes at once.
type Watcher struct {
	hub    *hub
	done   <-chan struct{}
	signal chan struct{}
	// stale is set with each signal, and stays so until reset.
	stale atomic.Bool
	// topics is sorted, and guarded by hub.mu.
	topics []Topic
}

// Watch returns a watcher, which the caller must close.
func (s *Scope[S, T]) Watch(topics ...Topic) *Watcher {
	w := &Watcher{hub: &s.hub, done: s.done, signal: make(chan struct{}, 1)}
	w.Follow(topics)
	w.wake()
	return w
}

// Changes delivers the signals.
func (w *Watcher) Changes() <-chan struct{} { return w.signal }

// Stopped is closed once the scope has ended, after which no signal comes.
func (w *Watcher) Stopped() <-chan struct{} { return w.done }

// Next waits for a signal. It fails with fault.TryAgain if the scope has ended.
func (w *Watcher) Next(ctx context.Context) error { return w.NextOr(ctx, nil) }

// NextOr is Next for a caller who has one more reason to look again.
func (w *Watcher) NextOr(ctx context.Context, other <-chan struct{}) error {
	select {
	case <-other:
		return nil
	case <-w.signal:
		return nil
	case <-w.done:
		return errStopped()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Follow replaces the topics. A new topic signals at once, since it may have
// changed after the snapshot that led the caller to it.
func (w *Watcher) Follow(topics []Topic) {
	if w.follow(slices.Clone(topics)) {
		w.wake()
	}
}

// follow keeps topics, and reports whether any is new.
func (w *Watcher) follow(topics []Topic) (added bool) {
	slices.Sort(topics)
	topics = slices.Compact(topics)
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Equal(topics, w.topics) {
		return false
	} else if h.watchers == nil {
		h.watchers = map[Topic][]*Watcher{}
	}
	for _, topic := range topics {
		if _, had := slices.BinarySearch(w.topics, topic); !had {
			h.watchers[topic], added = append(h.watchers[topic], w), true
		}
	}
	for _, topic := range w.topics {
		if _, stays := slices.BinarySearch(topics, topic); !stays {
			if h.watchers[topic] = slices.DeleteFunc(h.watchers[topic], func(other *Watcher) bool { return other == w }); len(h.watchers[topic]) == 0 {
				delete(h.watchers, topic)
			}
		}
	}
	w.topics = topics
	return added
}

// Close ends the subscription.
func (w *Watcher) Close() { w.Follow(nil) }

func (w *Watcher) reset() {
	// A wake in between would otherwise leave a signal missing, or stale unset.
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	select {
	case <-w.signal:
	default:
	}
	w.stale.Store(false)
}

// Stale reports whether a subscription's watcher has signalled since its last update.
func (w *Watcher) Stale() bool {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	return w.stale.Load()
}

func (w *Watcher) wake() {
	w.stale.Store(true)
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// hub finds the watchers that a commit concerns.
type hub struct {
	mu       sync.Mutex
	watchers map[Topic][]*Watcher
}

// notify publishes a change and wakes those whom it concerns at one stroke, so that a watcher
// which is not stale has missed nothing that anyone has seen.
func (h *hub) notify(keys map[string]bool, publish func()) {
	topics := map[Topic]bool{Everything: true}
	for key := range keys {
		for key != "" && !topics[Topic(key)] {
			topics[Topic(key)] = true
			key = key[:strings.LastIndexByte(key[:len(key)-1], '/')+1]
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	publish()
	for topic := range topics {
		for _, w := range h.watchers[topic] {
			w.wake()
		}
	}
}
