package state

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/metrics"
	"github.com/reeve-project/reeve/internal/recent"
	"github.com/reeve-project/reeve/worker"
)

const (
	// A batch takes no more changes once it holds maxBatchSize bytes.
	maxBatchSize = 4 << 20
	// A change or record past its limit is refused, since MongoDB would fail
	// it on every try, and with it the changes of others.
	maxChangeSize = 32 << 20
	maxRecordSize = 8 << 20
)

// ErrInDoubt means that a change may or may not have been stored. Send it
// again, with the same key, to the scope's successor.
const ErrInDoubt = errors.ConstError("the outcome of the change is not known")

// errStopped is what a scope answers once its writer has ended.
func errStopped() error {
	return fault.New(fault.TryAgain, "the controller's database is not available; try again shortly")
}

// Scope is a set of records with one writer. S reads them and T changes them.
type Scope[S, T any] struct {
	read func(*snapshot) S
	edit func(*txn) T

	store   *store
	current atomic.Pointer[snapshot]
	changes chan *change
	done    chan struct{}
	hub     hub

	// Trail is for the keeper of the status history.
	Trail Trail
	// Recent has the keys, index keys included, of each change once it is in the
	// snapshot. Its followers are woken when the writer ends too.
	Recent recent.Keys
}

// The two kinds of scope.
type (
	ControllerScope = Scope[Controller, ControllerTx]
	ModelScope      = Scope[Model, ModelTx]
)

// change is a caller waiting for the writer.
type change struct {
	ctx    context.Context
	apply  func(*txn) error
	result error
	answer chan error
}

// openScope loads a scope, applies first to it, and starts its writer.
func openScope[S, T any](
	ctx context.Context, lease *Lease, name string, read func(*snapshot) S, edit func(*txn) T, first func(T) error,
) (worker.Worker, *Scope[S, T], error) {
	store, loaded, err := load(ctx, lease, name)
	if err != nil {
		return nil, nil, errors.Annotate(err, "cannot load state")
	}
	s := &Scope[S, T]{read: read, edit: edit, store: store, changes: make(chan *change), done: make(chan struct{})}
	s.current.Store(loaded)
	writer := worker.Go(func(ctx context.Context, _ *worker.Group) error { return s.write(ctx) })
	if err := s.Change(ctx, first); err != nil {
		if cause := worker.Stop(writer); cause != nil {
			err = cause
		}
		return nil, nil, err
	}
	return worker.WithReport(writer, func(context.Context) worker.Report {
		return worker.Report{Details: map[string]string{
			"epoch":    strconv.FormatInt(store.epoch, 10),
			"revision": strconv.FormatInt(s.current.Load().rev, 10),
		}}
	}), s, nil
}

// Snapshot returns the records as last stored.
func (s *Scope[S, T]) Snapshot() S { return s.read(s.current.Load()) }

// Check fails with fault.TryAgain if the snapshot may be stale, because the
// writer has ended or the controller's lease has run out.
func (s *Scope[S, T]) Check() error {
	select {
	case <-s.done:
		return errStopped()
	default:
		return s.store.lease.Check()
	}
}

// Change applies f and returns once its effect is stored. If f fails it has no
// effect. A change whose context has ended when its turn comes is dropped, so
// an abandoned change never overtakes one that was sent afterwards.
func (s *Scope[S, T]) Change(ctx context.Context, f func(T) error) error {
	return s.change(ctx, func(t *txn) error { return f(s.edit(t)) })
}

func (s *Scope[S, T]) change(ctx context.Context, apply func(*txn) error) error {
	c := &change{ctx: ctx, apply: apply, answer: make(chan error, 1)}
	select {
	case s.changes <- c:
		// The writer always answers, and f must not outlive this call.
		return <-c.answer
	case <-s.done:
		return errStopped()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// write is the scope's one writer.
func (s *Scope[S, T]) write(ctx context.Context) error {
	defer s.Recent.Add(func(func(string) bool) {})
	defer close(s.done)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.store.journal.foldDue():
			if err := cmp.Or(s.store.lease.Check(), ctx.Err()); err != nil {
				return err
			} else if err := s.store.fold(ctx); err != nil {
				return err
			}
		case c := <-s.changes:
			b := s.gather(c)
			err := s.commit(ctx, b)
			for _, c := range b.changes {
				if err != nil {
					// A refusal is in doubt too: it may rest on a change before it.
					c.result = errors.WithType(errStopped(), ErrInDoubt)
				}
				c.answer <- c.result
			}
			if err != nil {
				return errors.Annotate(err, "cannot store changes")
			}
		}
	}
}

// batch is the changes that are stored together, and their joint effect.
type batch struct {
	changes []*change
	next    *snapshot
	// writes holds encoded records by key; nil deletes one.
	writes  map[string][]byte
	touched map[string]bool
	steps   []Footprint
	size    int
}

// gather applies c and the changes that are waiting behind it.
func (s *Scope[S, T]) gather(c *change) *batch {
	b := &batch{next: s.current.Load().fork(), writes: map[string][]byte{}, touched: map[string]bool{}}
	b.next.rev++
	now := time.Now().UTC()
	for {
		b.changes = append(b.changes, c)
		if c.result = c.ctx.Err(); c.result == nil {
			c.result = worker.Protect(func() error { return b.apply(c, now) })
		}
		if b.size >= maxBatchSize {
			return b
		}
		select {
		case c = <-s.changes:
		default:
			return b
		}
	}
}

func (b *batch) apply(c *change, now time.Time) error {
	t := newTxn(b.next, now)
	if err := c.apply(t); err != nil {
		return err
	}
	writes, size := make(map[string][]byte, len(t.written)), 0
	for key := range t.written {
		var data []byte
		if e, ok := t.tree.get(key); ok {
			var err error
			if data, err = encodeRecord(key, e.record); err != nil {
				return errors.Annotatef(err, "cannot encode %s", key)
			}
		}
		if size += len(key) + len(data); size > maxChangeSize || len(data) > maxRecordSize {
			return fault.New(errors.QuotaLimitExceeded, "the change is too large to store; make it in smaller steps")
		}
		writes[key] = data
	}
	b.next, b.size = t.snapshot, b.size+size
	maps.Copy(b.writes, writes)
	maps.Copy(b.touched, t.touched)
	b.steps = append(b.steps, Footprint{at: now, after: t.snapshot, keys: t.written})
	return nil
}

func (s *Scope[S, T]) commit(ctx context.Context, b *batch) error {
	// Even a refusal speaks for the controller, and so needs the lease.
	if err := s.store.lease.Check(); err != nil || len(b.writes) == 0 {
		return err
	}
	began := time.Now()
	if err := s.store.commit(ctx, b.writes); err != nil {
		return err
	}
	metrics.CommitDuration.Observe(time.Since(began).Seconds())
	metrics.CommitSize.Observe(float64(len(b.changes)))
	s.hub.notify(b.touched, func() {
		s.current.Store(b.next)
		s.Trail.add(b.steps...)
	})
	s.Recent.Add(maps.Keys(b.touched))
	return nil
}
