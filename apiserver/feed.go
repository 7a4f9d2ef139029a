package apiserver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/state"
)

// feed is how far an agent's connection has been told of its replica.
type feed struct {
	*state.Subscription

	// mu is held by the one NextUpdate call that may use the rest.
	mu sync.Mutex
	// changes and regrouped say that there may be more. They are nil before the first update.
	changes   *state.Watcher
	regrouped <-chan struct{}
	// told is the controllers' addresses, as the agent was last sent them.
	told []string
}

// awaitNews does a NextUpdate's waiting before it is dispatched. Every agent has one
// waiting at all times, and here it holds a quarter of the stack that its handler would.
func (f *feed) awaitNews(ctx context.Context) {
	if f.mu.TryLock() {
		defer f.mu.Unlock()
		if f.changes != nil && !f.changes.Stale() {
			_ = f.changes.NextOr(ctx, f.regrouped) // The handler meets any error again.
		}
	}
}

func (c *call) nextUpdate(params.None) (replica.Update, error) {
	f := &c.feed
	if !f.mu.TryLock() {
		return replica.Update{}, fault.New(errors.BadRequest, "another NextUpdate is waiting on this connection")
	}
	defer f.mu.Unlock()
	if f.changes == nil {
		if err := c.rejoin(); err != nil {
			return replica.Update{}, err
		}
	}
	for {
		var moved []string
		p := c.Cluster.Now()
		if addresses := p.Roster.HostPorts(c.Controller.APIPort); !slices.Equal(addresses, f.told) {
			moved = addresses
		}
		update, changes, err := f.Next(c.model.ModelScope, moved)
		if f.changes, f.regrouped = changes, p.Changed; err != nil {
			return update, cmp.Or(c.checkInService(c.model.Snapshot()), err)
		}
		if moved != nil {
			f.told = moved
		}
		if !update.Empty() {
			return update, nil
		}
		if err := changes.NextOr(c.ctx, p.Changed); err != nil {
			return replica.Update{}, err
		}
	}
}
