// Package worker gives every long-lived goroutine one owner, who stops it and
// hears its error.
//
// [Go] makes a worker from a function, and its [Group] ties children to its
// life. Children that come and go, and must not take their parent down, live in
// a [Runner]. Workers that need one another live in a dependency engine. In
// both, recovery is a restart.
package worker

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/juju/errors"
	"gopkg.in/tomb.v2"
)

// Worker is something that runs until it finishes, fails or is killed. Both
// methods may be called repeatedly, from any goroutine.
type Worker interface {
	// Kill asks the worker to stop. It never blocks.
	Kill()
	// Wait returns once the worker's goroutines and children have all ended,
	// with the first real error, or nil after a clean stop.
	Wait() error
}

// Go runs f as a worker. Killing the worker cancels ctx, after which
// [context.Canceled] counts as a clean stop; before, it is a failure like any
// other. A panic in f becomes the worker's error.
func Go(f func(ctx context.Context, children *Group) error) Worker {
	g := new(Group)
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.tomb.Go(func() error {
		g.settle(Protect(func() error { return f(g.ctx, g) }))
		g.cancel()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.returned = true
		return nil
	})
	return parent{g}
}

// parent is the owner's side of a Group, which has only Add.
type parent struct{ group *Group }

func (p parent) Kill()       { p.group.cancel() }
func (p parent) Wait() error { return p.group.tomb.Wait() }

// Group holds the children of a worker made by [Go].
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc
	tomb   tomb.Tomb

	mu sync.Mutex
	// returned is set when the parent's function has ended. From then on the
	// tomb may die at any moment, and starting a goroutine in it would panic.
	returned bool
}

// Add takes ownership of w, even if the parent is already stopping: w is killed
// when the parent is killed or its function returns, and the parent waits for
// it. If w fails, the parent is killed with w's error. If w ends cleanly, the
// parent carries on.
//
// Add blocks only once the parent's function has returned, when it must itself
// wait for w.
func (g *Group) Add(w Worker) {
	if !g.adopt(w) {
		_ = Stop(w) // The parent's result may already have been read.
	}
}

func (g *Group) adopt(w Worker) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.returned {
		return false
	}
	g.tomb.Go(func() error {
		g.settle(Run(g.ctx, w))
		return nil
	})
	return true
}

// settle takes the result of the parent's function or of a child.
func (g *Group) settle(err error) {
	if err = unlessCancelled(g.ctx, err); err != nil {
		// Record the cause first, ahead of any error that cancelling provokes.
		g.tomb.Kill(err)
		g.cancel()
	}
}

// unlessCancelled returns err, or nil if err only echoes the end of ctx.
func unlessCancelled(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// Stop kills w and waits for it.
func Stop(w Worker) error {
	w.Kill()
	return w.Wait()
}

// Run waits for w, killing it if ctx ends first. Either way it returns w's own
// result, so a clean stop is nil.
func Run(ctx context.Context, w Worker) error {
	defer context.AfterFunc(ctx, w.Kill)()
	return w.Wait()
}

// Sleep waits for d. It returns ctx.Err() if ctx has ended or ends meanwhile.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// RestAfter returns how long to pause after a look at a whole model, so that on a large and
// busy one the looking takes a tenth of a core. After a quick look there is no pause.
func RestAfter(began time.Time) time.Duration {
	const quick, longest = time.Millisecond, time.Second
	// A look that was held up is no reason for a long pause.
	return min(9*max(time.Since(began)-quick, 0), longest)
}

// stackHeading separates a panic's message from its stack.
const stackHeading = "\n\nstack of the panic:\n"

// Protect calls f, and turns a panic into an error that carries the stack. The
// error wraps nothing: a panic is a bug, whatever its value.
func Protect(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v%s%s", v, stackHeading, debug.Stack())
		}
	}()
	return f()
}
