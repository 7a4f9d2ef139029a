package builds

import (
	"context"
	"io"
	"os"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
)

// Follower keeps a daemon on the build that it is ordered to run.
type Follower struct {
	Installation
	// Supervised means that an init will start the daemon again when it ends.
	Supervised bool
	// Next reports an outcome, and waits for an order other than the one that it answers.
	Next func(context.Context, Outcome) (Order, error)
	// Chunk returns one part of a build, counting from 0.
	Chunk func(ctx context.Context, sha256 string, n int) ([]byte, error)
	// Pause returns when the daemon can end with nothing cut off, and keeps it so until
	// resume is called. It may be nil.
	Pause func(context.Context) (resume func(), _ error)
	// End ends the daemon.
	End    func()
	Logger loggo.Logger
}

// Run is for a daemon that has got in touch, and so ends any trial.
func (f Follower) Run(ctx context.Context) error {
	if err := f.Prove(); err != nil {
		return err
	}
	for outcome := (Outcome{}); ; {
		order, err := f.Next(ctx, outcome)
		if err != nil {
			return errors.Annotate(err, "cannot ask which build to run")
		}
		if outcome, err = f.obey(ctx, order); err != nil {
			return err
		}
	}
}

// obey returns only if the daemon is to go on as it is.
func (f Follower) obey(ctx context.Context, order Order) (o Outcome, err error) {
	o.Order = order.ID
	if o.Running, err = Own(); err != nil || o.Running.SHA256 == order.Build.SHA256 {
		return o, err
	}
	if last := f.trial(); last.Order.ID == order.ID && last.Failure != "" {
		o.Failure = last.Failure
	} else if !f.Supervised {
		o.Failure = "its daemon was started by hand, and nothing would start it again"
	} else if err := f.replace(ctx, order); ctx.Err() != nil || errors.Is(err, fault.TryAgain) {
		return o, err
	} else {
		o.Failure = err.Error()
	}
	f.Logger.Errorf("staying on Reeve %s, and not %s: %s", o.Running, order.Build, o.Failure)
	return o, nil
}

// replace always ends in an error: if all goes well, that of ctx.
func (f Follower) replace(ctx context.Context, order Order) error {
	defer os.Remove(f.Path + draftSuffix)
	binary := Reader(order.Build, func(n int) ([]byte, error) { return f.Chunk(ctx, order.Build.SHA256, n) })
	if err := f.download(ctx, order, binary); err != nil {
		return err
	}
	if f.Pause != nil {
		resume, err := f.Pause(ctx)
		if err != nil {
			return err
		}
		defer func() {
			if !f.staged() {
				resume()
			}
		}()
	}
	if err := f.stage(order); err != nil {
		return err
	}
	f.Logger.Infof("restarting to try Reeve %s", order.Build)
	f.End()
	<-ctx.Done()
	return ctx.Err()
}

// Reader joins a build's chunks, which it asks for as they are needed.
func Reader(b Build, chunk func(n int) ([]byte, error)) io.Reader {
	return io.LimitReader(&chunks{fetch: chunk}, b.Size)
}

type chunks struct {
	fetch func(n int) ([]byte, error)
	next  int
	rest  []byte
}

func (c *chunks) Read(p []byte) (n int, err error) {
	if len(c.rest) == 0 {
		if c.rest, err = c.fetch(c.next); err != nil {
			return 0, err
		} else if len(c.rest) == 0 {
			return 0, io.ErrUnexpectedEOF
		}
		c.next++
	}
	n = copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}
