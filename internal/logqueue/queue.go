// Package logqueue holds a daemon's log lines on their way to a model's log.
// Writing never blocks: when the queue is full, lines are counted and dropped.
package logqueue

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

const (
	// MaxMessageSize is where a message is cut.
	MaxMessageSize = 128 << 10
	maxQueueSize   = 4 << 20
	maxBatchSize   = 256 << 10
	// overhead is roughly what a record costs beside its message.
	overhead = 128
	// lingerFor is how long a few lines wait for company.
	lingerFor = 20 * time.Millisecond
)

// Queue collects what is logged through its own loggo context.
type Queue struct {
	entity  string
	context *loggo.Context

	mu      sync.Mutex
	config  string
	records []params.LogRecord
	size    int
	dropped int
	// loans counts the batches that are on their way, and draining is set if one is Drain's.
	loans, flushing int
	draining        bool
	// changed is closed when there is something for Drain or Flush to look at.
	changed chan struct{}
}

// New returns a queue for lines by the entity with the given tag. They are
// also written to local.
func New(entity string, local io.Writer) *Queue {
	q := &Queue{entity: entity, context: loggo.NewContext(loggo.INFO), changed: make(chan struct{})}
	// These fail only for a name that is in use.
	_ = q.context.AddWriter("queue", q)
	_ = q.context.AddWriter("local", loggo.NewSimpleWriter(local, func(e loggo.Entry) string {
		return fmt.Sprintf("%s %s %s %s", e.Timestamp.UTC().Format("2006-01-02 15:04:05.000"), e.Level, e.Module, e.Message)
	}))
	return q
}

// Logger returns a logger that feeds the queue.
func (q *Queue) Logger(module string) loggo.Logger { return q.context.GetLogger(module) }

// UnitLogger returns a logger whose lines, and its children's, are a unit's own.
func (q *Queue) UnitLogger(unit string) loggo.Logger { return q.Logger("unit." + unit) }

// Configure sets the levels from a model's logging-config.
func (q *Queue) Configure(config string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if config != q.config {
		q.config = config
		q.context.ResetLoggerLevels()
		_ = q.context.ConfigureLoggers("<root>=INFO")
		_ = q.context.ConfigureLoggers(config) // Checked when it was set.
	}
}

// Write implements loggo.Writer.
func (q *Queue) Write(e loggo.Entry) {
	record := params.LogRecord{
		Entity: q.entity, Time: e.Timestamp.UTC(), Level: e.Level.String(), Module: e.Module,
		Location: fmt.Sprintf("%s:%d", filepath.Base(e.Filename), e.Line),
		Message:  e.Message[:min(len(e.Message), MaxMessageSize)],
	}
	if rest, ok := strings.CutPrefix(e.Module, "unit."); ok {
		unit, _, _ := strings.Cut(rest, ".")
		record.Entity = names.Unit.Tag(unit)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size >= maxQueueSize {
		q.dropped++
		return
	}
	q.add(record)
}

func (q *Queue) add(record params.LogRecord) {
	q.records = append(q.records, record)
	q.size += len(record.Message) + overhead
	q.signal()
}

func (q *Queue) signal() {
	close(q.changed)
	q.changed = make(chan struct{})
}

// Drain sends lines until ctx ends or send fails. Those that were not sent
// stay queued. Only one Drain may run at a time.
func (q *Queue) Drain(ctx context.Context, send func(context.Context, []params.LogRecord) error) error {
	// It must not overtake the lines that are out on loan.
	ready := func() bool { return len(q.records) > 0 && q.loans == 0 }
	for {
		few := false
		if err := q.await(ctx, func() bool { few = q.size < maxBatchSize/4; return ready() }); err != nil {
			return err
		}
		// More may come, or the commit that will take these along.
		if few {
			select {
			case <-time.After(lingerFor):
			case <-ctx.Done():
			}
		}
		q.mu.Lock()
		if q.draining = ready(); !q.draining {
			q.mu.Unlock()
			continue
		}
		records, done := q.take(maxBatchSize)
		q.mu.Unlock()
		err := send(ctx, records)
		if done(err == nil); err != nil {
			return err
		}
	}
}

// Waiting returns the lines that have yet to be sent.
func (q *Queue) Waiting() []params.LogRecord {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.records)
}

// Lend hands out the oldest lines, until they pass a size, or none while Drain is sending.
// Unless done is told that they were sent, they are queued again.
func (q *Queue) Lend(limit int) (records []params.LogRecord, done func(sent bool)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.draining || len(q.records) == 0 {
		return nil, func(bool) {}
	}
	return q.take(limit)
}

func (q *Queue) take(limit int) ([]params.LogRecord, func(sent bool)) {
	n, size := 0, 0
	for ; n < len(q.records) && size < limit; n++ {
		size += len(q.records[n].Message) + overhead
	}
	taken := q.records[:n:n]
	q.records, q.size, q.loans = append([]params.LogRecord(nil), q.records[n:]...), q.size-size, q.loans+1
	return taken, func(sent bool) {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.draining, q.loans = false, q.loans-1; !sent {
			q.records, q.size = append(taken, q.records...), q.size+size
		} else if q.dropped > 0 {
			q.add(params.LogRecord{
				Entity: q.entity, Time: time.Now().UTC(), Level: loggo.WARNING.String(), Module: "reeve.log",
				Message: fmt.Sprintf("%d lines came faster than they could be stored, and were dropped", q.dropped),
			})
			q.dropped = 0
		}
		if len(q.records) > 0 || q.flushing > 0 {
			q.signal()
		}
	}
}

// Flush gives the queue a moment to empty, before its machine goes.
func (q *Queue) Flush(ctx context.Context) {
	q.flush(ctx, func() bool { return len(q.records)+q.loans == 0 })
}

// FlushTo is Flush for one who is about to borrow what is left, up to a size.
func (q *Queue) FlushTo(ctx context.Context, limit int) {
	q.flush(ctx, func() bool { return q.size <= limit && !q.draining })
}

func (q *Queue) flush(ctx context.Context, done func() bool) {
	count := func(n int) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.flushing += n
	}
	count(1)
	defer count(-1)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = q.await(ctx, done) // The machine goes anyway.
}

// await calls ready, with the lock held, after each change until it reports true.
func (q *Queue) await(ctx context.Context, ready func() bool) error {
	for {
		q.mu.Lock()
		ok, changed := ready(), q.changed
		q.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
