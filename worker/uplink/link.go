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
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// Link is the agent's side of the conversation with its controller.
type Link struct {
	// conn holds the current connection, under the empty key.
	conn live.Table[*api.Conn]

	mu      sync.Mutex
	replica replica.Replica
	changed chan struct{}
	// runs holds each unit's latest run, and hellos counts the times that they
	// have been told to a new connection.
	runs   map[string]hook.Run
	hellos int
	pause  pause
	// tasks are the latest, which a pause may be keeping out of the replica.
	tasks []replica.Task
}

// New returns a link with no connection and an empty replica.
func New() *Link {
	return &Link{changed: make(chan struct{}), runs: map[string]hook.Run{}}
}

// Replica returns the latest replica, and a channel that is closed when there
// is a later one.
func (l *Link) Replica() (replica.Replica, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.replica, l.changed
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

func (l *Link) publish(r replica.Replica) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.replica, l.tasks = r, r.Tasks; l.pause.complete {
		l.replica.Tasks = nil
	}
	maps.DeleteFunc(l.runs, func(unit string, run hook.Run) bool {
		u, ok := r.Units[unit]
		return !ok || u.Seq >= run.Seq
	})
	l.signal()
}

// Call implements rpc.Caller. It tries, on one connection after another, until
// the controller gives an answer or ctx ends.
func (l *Link) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	return persistent{current{l}}.Call(ctx, req)
}

// current makes a call on whichever connection there is, or next will be.
type current struct{ *Link }

func (c current) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	conn, err := c.conn.Await(ctx, "")
	if err != nil {
		return nil, err
	}
	reply, err := conn.Call(ctx, req)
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

// Begin asks whether a unit may start a run. If so, the controller knows of the
// run until it is committed, through any number of reconnections.
func (l *Link) Begin(ctx context.Context, unit string, run hook.Run) (bool, error) {
	done, err := l.admit(ctx, unit)
	if err != nil {
		return false, err
	}
	defer done()
	for {
		l.mu.Lock()
		hellos := l.hellos
		l.mu.Unlock()
		verdict, err := rpc.Call(ctx, l, params.BeginRun, params.BeginRunArgs{UnitRef: params.UnitRef{Unit: unit}, Run: run})
		if err != nil || verdict.Refusal != "" {
			return false, err
		}
		l.mu.Lock()
		// A connection made meanwhile has not heard of the run, so ask again.
		known := l.hellos == hellos
		if known {
			l.runs[unit] = run
		}
		l.mu.Unlock()
		if known {
			return true, nil
		}
	}
}

func (l *Link) runsForHello() map[string]hook.Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hellos++
	return maps.Clone(l.runs)
}
