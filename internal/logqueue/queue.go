// Package logqueue holds a daemon's log lines on their way to a model's log.
// Writing never blocks: when the queue is full, lines are counted and dropped.
package logqueue

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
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
	// changed is closed when records come or go.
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
	for {
		records, err := q.await(ctx, func(n int) bool { return n > 0 })
		if err != nil {
			return err
		}
		n, size := 0, 0
		for ; n < len(records) && size < maxBatchSize; n++ {
			size += len(records[n].Message) + overhead
		}
		if err := send(ctx, records[:n]); err != nil {
			return err
		}
		q.sent(n, size)
	}
}

func (q *Queue) sent(n, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.records, q.size = append([]params.LogRecord(nil), q.records[n:]...), q.size-size
	if q.dropped > 0 {
		q.add(params.LogRecord{
			Entity: q.entity, Time: time.Now().UTC(), Level: loggo.WARNING.String(), Module: "reeve.log",
			Message: fmt.Sprintf("%d lines came faster than they could be stored, and were dropped", q.dropped),
		})
		q.dropped = 0
	}
	q.signal()
}

// Flush gives the queue a moment to empty, before its machine goes.
func (q *Queue) Flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, _ = q.await(ctx, func(n int) bool { return n == 0 })
}

// await returns the queued records once their number satisfies ready.
func (q *Queue) await(ctx context.Context, ready func(int) bool) ([]params.LogRecord, error) {
	for {
		q.mu.Lock()
		records, changed := q.records, q.changed
		q.mu.Unlock()
		if ready(len(records)) {
			return records, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
