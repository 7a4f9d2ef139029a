package dependency

import (
	"context"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

// outcome is what the engine makes of the end of a worker or of its Start.
type outcome int

const (
	fatal outcome = iota
	uninstalled
	interrupted
	idle
	bounced
	failed
)

// classify is the table in the package's documentation.
func classify(err error, isFatal, askedToStop bool) outcome {
	switch {
	case isFatal:
		return fatal
	case errors.Is(err, ErrUninstall):
		return uninstalled
	case askedToStop:
		return interrupted
	case err == nil, errors.Is(err, ErrMissing):
		return idle
	case errors.Is(err, ErrBounce):
		return bounced
	}
	return failed
}

// supervise is n's goroutine. Being the only one to start n's workers, it keeps
// them to one at a time.
func (e *Engine) supervise(n *node) {
	for !e.stopping() {
		ctx, in, ready := e.begin(n)
		if !ready {
			e.awaitChange(n)
			continue
		}
		err := n.translate(n.slot.Run(ctx, func(startCtx context.Context) (worker.Worker, error) {
			w, output, err := e.start(startCtx, n, in)
			if err == nil {
				e.offer(ctx, n, output)
			}
			return w, err
		}))

		switch e.finish(ctx, n, err) {
		case fatal:
			// Wait returns only the gravest error, and not whose it was.
			e.config.Logger.Infof("worker %q stops the engine: %v", n.name, err)
			n.slot.Record(err)
			return
		case uninstalled:
			e.config.Logger.Debugf("worker %q uninstalled", n.name)
			return
		case interrupted:
			if classify(err, false, false) == failed {
				n.slot.FailedToStop(err)
			}
			// This delay does not grow: a restless input is already held back
			// by its own, and its dependents should be back as soon as it is.
			n.slot.Pause(e.ctx, e.bounce.Delay(1), n.wake)
		case idle:
			e.config.Logger.Debugf("worker %q stopped until an input changes", n.name)
			e.awaitChange(n)
		case bounced:
			n.slot.Pause(e.ctx, e.bounce.Delay(n.slot.Bounced()), n.wake)
		case failed:
			if e.config.Failed != nil {
				e.config.Failed(n.name)
			}
			n.slot.Pause(e.ctx, n.slot.Failed(err), n.wake)
		}
	}
}

func (e *Engine) awaitChange(n *node) {
	select {
	case <-n.wake:
	case <-e.ctx.Done():
	}
}

// begin takes a snapshot of n's inputs, if it can start. The context ends when
// the snapshot goes stale, or when n's turn comes in a stopping engine.
func (e *Engine) begin(n *node) (ctx context.Context, in Inputs, ready bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-n.wake: // The snapshot covers every change so far.
	default:
	}
	if e.stopping() || e.nodes.missing(n) != nil {
		return nil, Inputs{}, false
	}
	in = Inputs{
		required: n.required,
		optional: n.optional,
		outputs:  make(map[string]any),
		misread:  new(atomic.Pointer[error]),
	}
	for _, name := range n.inputs() {
		if output := e.nodes.output(name); output != nil {
			in.outputs[name] = output
		}
	}
	ctx, n.stop = context.WithCancel(context.Background())
	return ctx, in, true
}

// start makes n's worker. If it fails, it leaves nothing running.
func (e *Engine) start(ctx context.Context, n *node, in Inputs) (w worker.Worker, output any, err error) {
	w, err = e.config.Wrap.apply(n.name, func() (w worker.Worker, err error) {
		w, output, err = n.startChecked(ctx, in)
		return w, err
	})
	return w, output, err
}

// startChecked turns the mistakes that a manifold's Start can make into errors.
func (n *node) startChecked(ctx context.Context, in Inputs) (worker.Worker, any, error) {
	w, output, err := n.start(ctx, in)
	if misread := in.misread.Load(); misread != nil {
		if err == nil && w != nil {
			_ = worker.Stop(w) // The mistake is the error worth hearing.
		}
		return nil, nil, *misread
	}
	switch {
	case err != nil:
		return nil, nil, err
	case w == nil:
		return nil, nil, errors.New("start returned neither a worker nor an error")
	}
	return w, output, nil
}

// offer publishes n's output, unless its worker is already unwanted.
func (e *Engine) offer(ctx context.Context, n *node, output any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ctx.Err() == nil {
		e.nodes.publish(n, output)
	}
}

// translate passes err through the manifold's filter.
func (n *node) translate(err error) error {
	if err == nil || n.filter == nil {
		return err
	}
	return worker.Protect(func() error { return n.filter(err) })
}

// finish tells the rest of the graph that n's worker has ended with err.
func (e *Engine) finish(ctx context.Context, n *node, err error) outcome {
	isFatal := err != nil && e.config.IsFatal != nil && e.config.IsFatal(err)

	e.mu.Lock()
	defer e.mu.Unlock()
	// Under the lock, an input's change has either ended ctx or is yet to come
	// and will wake n; none can fall between the two.
	result := classify(err, isFatal, ctx.Err() != nil)
	n.stop()
	n.stop = nil
	switch result {
	case fatal:
		e.fatal = append(e.fatal, err)
		e.cancel()
	case uninstalled:
		delete(e.nodes, n.name)
	}
	if e.stopping() {
		// Withdrawing would kill all that depends on n at once, out of order.
		n.output = nil
		e.nodes.windDown()
	} else {
		e.nodes.withdraw(n)
	}
	return result
}
