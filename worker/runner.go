package worker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/juju/loggo"
)

// RunnerConfig configures a [Runner]. The zero value is usable.
type RunnerConfig struct {
	Logger  loggo.Logger
	Backoff Backoff
}

// Runner supervises workers that come and go, at most one per key. Each is
// restarted alone when it fails, and no child's error ever ends the runner.
// It is a [Worker] and a [Reporter].
type Runner struct {
	config RunnerConfig
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*entry
}

// entry is one key's stay in the runner, from Start until its last instance ends.
type entry struct {
	slot   Slot
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
}

// NewRunner returns a runner with no workers.
func NewRunner(config RunnerConfig) *Runner {
	r := &Runner{config: config, entries: make(map[string]*entry)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Start keeps a worker running under key, and never blocks. An error from start
// or from the worker restarts it after a backoff; a nil exit removes the key.
// The context given to start bounds only the start.
//
// Start does nothing if the key is already there, or the runner is stopping. A
// key that has been told to stop does not count: its successor starts once it
// has ended.
func (r *Runner) Start(key string, start func(ctx context.Context) (Worker, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous := r.entries[key]
	if r.ctx.Err() != nil || (previous != nil && previous.ctx.Err() == nil) {
		return
	}
	e := &entry{
		slot: Slot{Name: key, Logger: r.config.Logger, Backoff: r.config.Backoff},
		done: make(chan struct{}),
	}
	e.ctx, e.cancel = context.WithCancel(r.ctx)
	r.entries[key] = e
	r.wg.Go(func() {
		defer r.remove(key, e)
		if previous != nil {
			<-previous.done
		}
		e.supervise(start)
	})
}

func (e *entry) supervise(start func(context.Context) (Worker, error)) {
	for e.ctx.Err() == nil {
		switch err := e.slot.Run(e.ctx, start); {
		case err == nil:
			return
		case e.ctx.Err() != nil:
			e.slot.FailedToStop(err)
		default:
			e.slot.Pause(e.ctx, e.slot.Failed(err), nil)
		}
	}
}

func (r *Runner) remove(key string, e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[key] == e {
		delete(r.entries, key)
	}
	e.cancel()
	close(e.done)
}

// Stop kills key's worker, if there is one, waits for it to end, and removes
// the key. It fails only if ctx ends first; the key then goes when the worker
// does. The worker's own error is logged, as always.
func (r *Runner) Stop(ctx context.Context, key string) error {
	r.mu.Lock()
	e := r.entries[key]
	r.mu.Unlock()
	if e == nil {
		return nil
	}
	e.cancel()
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Keys returns, sorted, the keys that have been started and have not yet gone.
func (r *Runner) Keys() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.entries))
}

// Kill stops all the workers.
func (r *Runner) Kill() {
	// The lock keeps Start from adding a goroutine that Wait would miss.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancel()
}

// Wait returns nil once the runner has been killed and its workers have ended.
func (r *Runner) Wait() error {
	<-r.ctx.Done()
	r.wg.Wait()
	return nil
}

// Report describes the runner, with an entry in Workers for each key.
func (r *Runner) Report(ctx context.Context) Report {
	r.mu.Lock()
	slots := make(map[string]*Slot, len(r.entries))
	for key, e := range r.entries {
		slots[key] = &e.slot
	}
	killed := r.ctx.Err() != nil
	r.mu.Unlock()

	state := StateStarted
	switch {
	case killed && len(slots) == 0:
		state = StateStopped
	case killed:
		state = StateStopping
	}
	return Report{State: state, Workers: ReportSlots(ctx, slots)}
}
