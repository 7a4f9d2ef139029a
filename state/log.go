package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/params"
)

// MaxLogSize is roughly how many bytes of its log a model keeps.
const MaxLogSize = 64 << 20

// maxLogBatch is the size past which a batch takes no more lines.
const maxLogBatch = 256 << 10

// Log is a model's log: batches of lines, addressed by their offset in all
// that was ever written. It stays out of memory, and drops its oldest batches.
type Log struct {
	db    *DB
	model string
	limit int64

	queueing sync.Mutex
	waiting  []*logBatch
	// writing holds a token while one of the callers stores a batch.
	writing chan struct{}

	mu           sync.Mutex
	end, trimmed int64
	grown        chan struct{}
	closed       bool
}

// logDoc is lines that were appended together, as a JSON array.
type logDoc struct {
	// End is the offset of the next batch.
	End   int64  `bson:"end"`
	Lines []byte `bson:"lines"`
}

// OpenLog returns a model's log, which keeps about limit bytes.
func (db *DB) OpenLog(ctx context.Context, modelUUID string, limit int64) (*Log, error) {
	var last logDoc
	err := db.logs.FindOne(ctx, under(modelUUID), options.FindOne().SetSort(bson.M{"_id": -1})).Decode(&last)
	if err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		return nil, errors.Annotate(err, "cannot open the model's log")
	}
	return &Log{db: db, model: modelUUID, limit: limit, writing: make(chan struct{}, 1), end: last.End, grown: make(chan struct{})}, nil
}

// logBatch is the lines that wait for one write, as a JSON array that is still open.
type logBatch struct {
	lines []byte
	done  chan struct{}
	err   error
}

// Append stores some lines.
func (l *Log) Append(ctx context.Context, records []params.LogRecord) error {
	return l.Begin(records)(ctx)
}

// Begin is the first half of Append. Lines that have begun by the time that any of
// their callers calls finish are stored together.
func (l *Log) Begin(records []params.LogRecord) (finish func(context.Context) error) {
	lines, err := json.Marshal(records)
	if err != nil || len(records) == 0 {
		return func(context.Context) error { return err }
	}
	l.queueing.Lock()
	defer l.queueing.Unlock()
	if n := len(l.waiting); n == 0 || len(l.waiting[n-1].lines) > maxLogBatch {
		l.waiting = append(l.waiting, &logBatch{done: make(chan struct{})})
	} else {
		lines[0] = ','
	}
	b := l.waiting[len(l.waiting)-1]
	b.lines = append(b.lines, lines[:len(lines)-1]...)
	return func(ctx context.Context) error {
		for {
			select {
			case <-b.done:
				return b.err
			case l.writing <- struct{}{}:
				l.storeOldest(ctx, b)
				<-l.writing
			}
		}
	}
}

// storeOldest does nothing if another caller has just stored the batch that was wanted.
func (l *Log) storeOldest(ctx context.Context, wanted *logBatch) {
	select {
	case <-wanted.done:
		return
	default:
	}
	l.queueing.Lock()
	b := l.waiting[0]
	l.waiting = slices.Delete(l.waiting, 0, 1)
	l.queueing.Unlock()
	// The lines are others' too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), LeaseLength)
	defer cancel()
	b.err = l.store(ctx, append(b.lines, ']'))
	close(b.done)
}

func (l *Log) store(ctx context.Context, lines []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return errStopped()
	}
	// An insert that fails may still land, so its offset is never used again.
	start := l.end
	l.end += int64(len(lines))
	if _, err := l.db.logs.InsertOne(ctx, bson.M{"_id": l.id(start), "end": l.end, "lines": lines}); err != nil {
		return unavailable(err)
	}
	close(l.grown)
	l.grown = make(chan struct{})

	if oldest := l.end - l.limit; oldest > l.trimmed+l.limit/16 {
		// The batch is stored. If this fails, the next one tries again.
		if _, err := l.db.logs.DeleteMany(ctx, l.between(0, oldest)); err == nil {
			l.trimmed = oldest
		}
	}
	return nil
}

// End returns the offset of the next batch, and a channel that is closed once
// there is one, or the log itself is closed.
func (l *Log) End() (int64, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end, l.grown
}

// Close refuses further lines, so that a successor can take over the offsets.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	close(l.grown)
}

// Closed reports whether Close has been called.
func (l *Log) Closed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// Read yields the lines between two offsets, oldest first unless backwards.
func (l *Log) Read(ctx context.Context, from, to int64, backwards bool) iter.Seq2[params.LogRecord, error] {
	return func(yield func(params.LogRecord, error) bool) {
		if err := l.read(ctx, from, to, backwards, func(r params.LogRecord) bool { return yield(r, nil) }); err != nil {
			yield(params.LogRecord{}, unavailable(err))
		}
	}
}

func (l *Log) read(ctx context.Context, from, to int64, backwards bool, yield func(params.LogRecord) bool) error {
	order, each := 1, slices.All[[]params.LogRecord]
	if backwards {
		order, each = -1, slices.Backward[[]params.LogRecord]
	}
	cursor, err := l.db.logs.Find(ctx, l.between(from, to), options.Find().SetSort(bson.M{"_id": order}).SetBatchSize(64))
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var doc logDoc
		var records []params.LogRecord
		if err := cmp.Or(cursor.Decode(&doc), json.Unmarshal(doc.Lines, &records)); err != nil {
			return err
		}
		for _, record := range each(records) {
			if !yield(record) {
				return nil
			}
		}
	}
	return cursor.Err()
}

func (l *Log) id(offset int64) string { return fmt.Sprintf("%s/%016x", l.model, offset) }

func (l *Log) between(from, to int64) bson.M {
	return bson.M{"_id": bson.M{"$gte": l.id(from), "$lt": l.id(to)}}
}
