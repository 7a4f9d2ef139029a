// Package live lets something that outlives a worker find that worker's
// current instance for each call, so that nobody keeps a handle to a dead one.
package live

import (
	"context"
	"sync"

	"github.com/reeve-project/reeve/worker"
)

// Table holds the outputs of running workers by key. The zero value is empty.
type Table[V any] struct {
	mu     sync.Mutex
	values map[string]V
	// added is closed when a value is published.
	added chan struct{}
}

// Publish lists value under key for as long as the returned worker runs. That
// worker owns w, and ends with it. One key must have one worker at a time.
func (t *Table[V]) Publish(key string, value V, w worker.Worker) worker.Worker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[string]V{}
	}
	t.values[key] = value
	if t.added != nil {
		close(t.added)
		t.added = nil
	}
	published := worker.Go(func(ctx context.Context, _ *worker.Group) error {
		defer t.withdraw(key)
		return worker.Run(ctx, w)
	})
	return worker.WithReportOf(published, w)
}

func (t *Table[V]) withdraw(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.values, key)
}

// Get returns the value under key, if its worker is running.
func (t *Table[V]) Get(key string) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.values[key]
	return value, ok
}

// Await waits until there is a value under key, or ctx ends.
func (t *Table[V]) Await(ctx context.Context, key string) (V, error) {
	for {
		t.mu.Lock()
		value, ok := t.values[key]
		if !ok && t.added == nil {
			t.added = make(chan struct{})
		}
		added := t.added
		t.mu.Unlock()
		if ok {
			return value, nil
		}
		select {
		case <-added:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}
