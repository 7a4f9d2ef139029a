// Package uplink is a machine agent's one connection to its controller.
//
// A [Link] outlives its connections. Its users keep the last replica and wait
// inside their calls while it is down, so a lost connection kills no hook.
package uplink

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/live"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// Link is the agent's side of the conversation with its controller.
type Link struct {
	// conn holds the current connection, under the empty key.
	conn live.Table[*connection]

	mu      sync.Mutex
	replica replica.Replica
	changed chan struct{}
	// news is closed less often than changed: not when only a unit's Seq has moved.
	news chan struct{}
	// runs holds each unit's latest run, and latest is the last connection to be told of them.
	runs   map[string]hook.Run
	latest *connection
	pause  pause
	// tasks are the latest, which a pause may be keeping out of the replica.
	tasks []replica.Task
}

// New returns a link with no connection and an empty replica.
func New() *Link {
	return &Link{changed: make(chan struct{}), news: make(chan struct{}), runs: map[string]hook.Run{}}
}

// Replica returns the latest replica, and a channel that is closed when there
// is a later one.
func (l *Link) Replica() (replica.Replica, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.replica, l.changed
}

// News is Replica for one who need not wake after each hook: its channel stays open while
// only the units' Seq move on.
func (l *Link) News() (replica.Replica, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.replica, l.news
}

// Await returns the first replica, from the latest on, that satisfies ready.
func (l *Link) Await(ctx context.Context, ready func(replica.Replica) bool) (replica.Replica, error) {
	for {
		r, changed := l.Replica()
		if ready(r) {
			return r, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

// apply takes a connection's next update.
func (l *Link) apply(c *connection, update replica.Update) replica.Replica {
	l.mu.Lock()
	defer l.mu.Unlock()
	var r replica.Replica
	if c.updates++; c.updates > 1 {
		r = l.replica
		r.Tasks = l.tasks
	}
	l.publish(r.With(update))
	return l.replica
}

// publish needs the lock, as does moved.
func (l *Link) publish(r replica.Replica) {
	if l.replica, l.tasks = r, r.Tasks; l.pause.complete {
		l.replica.Tasks = nil
	}
	close(l.news)
	l.news = make(chan struct{})
	l.moved()
}

func (l *Link) moved() {
	maps.DeleteFunc(l.runs, func(unit string, run hook.Run) bool {
		u, ok := l.replica.Units[unit]
		return !ok || u.Seq >= run.Seq
	})
	l.signal()
}

// Call implements rpc.Caller. It tries, on one connection after another, until
// the controller gives an answer or ctx ends.
func (l *Link) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	return persistent{&traced{Link: l}}.Call(ctx, req)
}

// connection is one of a link's.
type connection struct {
	*api.Conn
	// updates counts those that the replica has had from it. Guarded by Link.mu.
	updates int
}

func (c *connection) call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	reply, err := c.Call(ctx, req)
	if errors.Is(err, rpc.ErrClosed) {
		err = fault.TryAgain
	}
	return reply, err
}

// persistent repeats a call for as long as the answer is "try again".
type persistent struct{ rpc.Caller }

func (p persistent) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	backoff := worker.Backoff{Min: 10 * time.Millisecond, Max: time.Second}
	for n := 1; ; n++ {
		reply, err := p.Caller.Call(ctx, req)
		if !errors.Is(err, fault.TryAgain) {
			return reply, err
		}
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return nil, err
		}
	}
}

// greet makes c the latest connection, and returns the runs that it must be told of.
func (l *Link) greet(c *connection) map[string]hook.Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = c
	return maps.Clone(l.runs)
}
