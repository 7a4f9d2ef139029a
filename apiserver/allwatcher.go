package apiserver

import (
	"context"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/recent"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// linger lets the answer to a change reach its client before the change's deltas
	// do. python-libjuju begins to wait for a delta only once it has that answer.
	linger = 25 * time.Millisecond
	// outagePoll parts two looks for a scope that is down.
	outagePoll = 200 * time.Millisecond
)

// allWatcher follows one model, or all. It has no goroutine: deltas are worked out
// when the client asks for them. It outlives any outage of the scopes that it reads.
type allWatcher struct {
	*server
	// only is the UUID of the one model, or empty.
	only    string
	stopped context.Context
	cancel  func()
	wake    chan struct{}

	// mu is held throughout a Next.
	mu      sync.Mutex
	listed  *state.ControllerScope
	listing *recent.Follower
	feeds   map[string]*deltaFeed
}

func newAllWatcher(s *server, only string) *allWatcher {
	w := &allWatcher{server: s, only: only, wake: make(chan struct{}, 1), feeds: map[string]*deltaFeed{}}
	w.stopped, w.cancel = context.WithCancel(context.Background())
	return w
}

func (w *allWatcher) stop() {
	w.cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listing.Close()
	for _, feed := range w.feeds {
		feed.close()
	}
	clear(w.feeds)
}

// next waits until there is news.
func (w *allWatcher) next(ctx context.Context) ([]params.Delta, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.stopped, cancel)()
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.stopped.Err() == nil && ctx.Err() == nil {
		var b deltaBatch
		began := time.Now()
		err := w.look(ctx, &b)
		// On a large, busy model, looking takes at most a fifth of a core.
		rest := min(4*time.Since(began), 5*time.Second)
		if len(b.deltas) > 0 {
			_ = worker.Sleep(ctx, max(rest, linger)) // They count as sent, so they must be.
			return b.deltas, nil
		}
		var again <-chan time.Time
		switch {
		case errors.Is(err, fault.TryAgain):
			again = time.After(outagePoll)
		case err != nil && ctx.Err() == nil:
			return nil, err
		case len(w.feeds) == 0: // Its model has gone, and the client has been told.
			return nil, errWatcherStopped()
		case b.more:
			continue
		}
		_ = worker.Sleep(ctx, rest) // The loop's condition sees why it ended.
		select {
		case <-w.wake:
		case <-again:
		case <-ctx.Done():
		}
	}
	return nil, errWatcherStopped()
}

// look fills a batch from every model that it can read. One that it cannot holds up no other.
func (w *allWatcher) look(ctx context.Context, b *deltaBatch) (failure error) {
	controller, err := w.listModels()
	if err != nil {
		return err
	}
	for uuid, feed := range w.feeds {
		entry, err := controller.Model(uuid)
		if err != nil || entry.Gone() {
			if feed.close(); feed.sayFarewell(b) {
				delete(w.feeds, uuid)
			}
			continue
		}
		model, ok := w.Sources.Models.Get(uuid)
		if !ok || model.Check() != nil {
			feed.close()
			failure = fault.TryAgain
		} else if err := feed.fill(ctx, b, w.server, entry, model); err != nil {
			failure = err
		}
	}
	return failure
}

// listModels gives each new model a feed.
func (w *allWatcher) listModels() (state.Controller, error) {
	scope, ok := w.Sources.Controller.Get(w.Controller.UUID)
	if !ok || scope.Check() != nil {
		return state.Controller{}, fault.TryAgain
	}
	if scope != w.listed {
		w.listing.Close()
		w.listed, w.listing = scope, scope.Recent.Follow(w.wake)
	}
	changed, complete := w.listing.Take()
	controller := scope.Snapshot()
	if complete && (len(changed) == 0 || w.only != "") {
		return controller, nil
	}
	for _, entry := range controller.Models() {
		if w.feeds[entry.UUID] == nil && !entry.Gone() && (w.only == "" || w.only == entry.UUID) {
			w.feeds[entry.UUID] = newDeltaFeed(w.wake)
		}
	}
	return controller, nil
}

// maxBatchBytes leaves room for the envelope. python-libjuju drops a connection
// on a message of more than 4 MiB.
const maxBatchBytes = 4<<20 - 1<<10

// deltaBatch is one answer in the making.
type deltaBatch struct {
	deltas []params.Delta
	size   int
	// more means that there is more to look at, with no wait.
	more bool
}

// add reports whether a delta fitted.
func (b *deltaBatch) add(kind state.SubjectKind, removed bool, entity string) bool {
	const framing = len(`["application","change",],`)
	if b.size+len(entity)+framing > maxBatchBytes {
		return false
	}
	b.size += len(entity) + framing
	b.deltas = append(b.deltas, params.Delta{Kind: deltaKinds[kind], Removed: removed, Entity: []byte(entity)})
	return true
}
