package apiserver

import (
	"strconv"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// maxWatchers bounds those of one connection.
const maxWatchers = 8

// watchers holds those of one connection.
type watchers struct {
	mu     sync.Mutex
	lastID int
	byID   map[string]*allWatcher
}

func (c *call) watchAll(params.None) (params.WatcherID, error) {
	w := &c.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byID) >= maxWatchers {
		return params.WatcherID{}, fault.New(errors.QuotaLimitExceeded, "this connection has the limit of %d watchers; stop one first", maxWatchers)
	}
	if w.lastID++; w.byID == nil {
		w.byID = map[string]*allWatcher{}
	}
	id := strconv.Itoa(w.lastID)
	w.byID[id] = newAllWatcher(c.server, c.id.model)
	return params.WatcherID{ID: id}, nil
}

func (c *call) nextDeltas(params.None) (params.Deltas, error) {
	watcher, err := c.watchers.find(c.object)
	if err != nil {
		return params.Deltas{}, err
	}
	deltas, err := watcher.next(c.ctx)
	return params.Deltas{Deltas: deltas}, err
}

func (c *call) stopWatcher(params.None) (params.None, error) {
	watcher, err := c.watchers.find(c.object)
	if err != nil {
		return params.None{}, err
	}
	watcher.stop()
	c.watchers.mu.Lock()
	defer c.watchers.mu.Unlock()
	delete(c.watchers.byID, c.object)
	return params.None{}, nil
}

func (w *watchers) find(id string) (*allWatcher, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watcher, ok := w.byID[id]; ok {
		return watcher, nil
	}
	// Calls overlap, so a Next may be served after the Stop that was sent behind it.
	if n, err := strconv.Atoi(id); err == nil && n >= 1 && n <= w.lastID {
		return nil, errWatcherStopped()
	}
	return nil, fault.New(errors.NotFound, `watcher %.20q not found; send the id that this connection was given as the request's "id"`, id)
}

// stopAll is for when the connection's calls have all ended.
func (w *watchers) stopAll() {
	for _, watcher := range w.byID {
		watcher.stop()
	}
}

// Clients match this text.
func errWatcherStopped() error { return fault.New(fault.Stopped, "watcher was stopped") }
