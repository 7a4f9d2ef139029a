package state

import (
	"context"
	"strings"
	"sync"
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
	topics map[Topic]bool // Guarded by hub.mu.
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
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[Topic]map[*Watcher]bool{}
	}
	next := make(map[Topic]bool, len(topics))
	for _, topic := range topics {
		next[topic] = true
		if !w.topics[topic] {
			if h.watchers[topic] == nil {
				h.watchers[topic] = map[*Watcher]bool{}
			}
			h.watchers[topic][w] = true
			w.wake()
		}
	}
	for topic := range w.topics {
		if !next[topic] {
			if delete(h.watchers[topic], w); len(h.watchers[topic]) == 0 {
				delete(h.watchers, topic)
			}
		}
	}
	w.topics = next
}

// Close ends the subscription.
func (w *Watcher) Close() { w.Follow(nil) }

func (w *Watcher) wake() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// hub finds the watchers that a commit concerns.
type hub struct {
	mu       sync.Mutex
	watchers map[Topic]map[*Watcher]bool
}

func (h *hub) notify(keys map[string]bool) {
	topics := map[Topic]bool{Everything: true}
	for key := range keys {
		for key != "" && !topics[Topic(key)] {
			topics[Topic(key)] = true
			key = key[:strings.LastIndexByte(key[:len(key)-1], '/')+1]
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for topic := range topics {
		for w := range h.watchers[topic] {
			w.wake()
		}
	}
}
