package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/worker"
)

// LeaseLength is how long a controller stays active after sending a renewal.
const LeaseLength = 5 * time.Second

// Lease is a controller's right to be the active one.
type Lease struct {
	db     *DB
	term   int64
	length time.Duration
	// expires holds a monotonic reading. No wall clocks are ever compared.
	expires atomic.Pointer[time.Time]
	// held ends when the lease is no longer renewed.
	held    context.Context
	release context.CancelFunc
}

type leaseDoc struct {
	Holder string `bson:"holder"`
	Term   int64  `bson:"term"`
	// Beat counts renewals, so that a rival can tell that they have stopped.
	Beat int64 `bson:"beat"`
}

// AcquireLease waits for the controller lease, and returns it with the worker
// that renews it. The caller must be the only process that uses the name
// holder: a lease left under that name is taken over at once.
func (db *DB) AcquireLease(ctx context.Context, holder string, length time.Duration) (worker.Worker, *Lease, error) {
	l := &Lease{db: db, length: length}
	for {
		won, err := l.claim(ctx, holder)
		if err != nil {
			return nil, nil, errors.Annotate(err, "cannot acquire the controller lease")
		}
		if won {
			l.held, l.release = context.WithCancel(context.Background())
			return worker.Go(func(ctx context.Context, _ *worker.Group) error { return l.keep(ctx) }), l, nil
		}
	}
}

func (l *Lease) claim(ctx context.Context, holder string) (bool, error) {
	var seen leaseDoc
	err := l.db.meta.FindOne(ctx, bson.M{"_id": "lease"}).Decode(&seen)
	if err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		return false, err
	}
	if seen.Holder != "" && seen.Holder != holder {
		// The renewal just seen was sent before now, so this outlasts it.
		if err := worker.Sleep(ctx, l.length); err != nil {
			return false, err
		}
	}
	expires := time.Now().Add(l.length)
	l.term = seen.Term + 1
	_, err = l.db.meta.ReplaceOne(ctx, bson.M{"_id": "lease", "term": seen.Term, "beat": seen.Beat},
		leaseDoc{Holder: holder, Term: l.term}, options.Replace().SetUpsert(true))
	if mongo.IsDuplicateKeyError(err) {
		return false, nil // It was renewed or taken meanwhile.
	}
	l.expires.Store(&expires)
	return err == nil, err
}

func (l *Lease) keep(ctx context.Context) error {
	defer l.release()
	defer l.expires.Store(&time.Time{})
	for {
		if err := worker.Sleep(ctx, l.length/5); err != nil {
			return err
		}
		sent := time.Now()
		attempt, cancel := context.WithDeadline(ctx, *l.expires.Load())
		result, err := l.db.meta.UpdateOne(attempt, bson.M{"_id": "lease", "term": l.term}, bson.M{"$inc": bson.M{"beat": 1}})
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case l.Check() != nil:
			return errors.Errorf("the controller lease ran out: MongoDB acknowledged no renewal for %v", l.length)
		case err != nil:
			// There is time left for another try.
		case result.MatchedCount == 0:
			return errors.New("another controller has taken the lease")
		default:
			l.expires.Store(new(sent.Add(l.length)))
		}
	}
}

// bound gives an exchange with MongoDB its limits. Without the second, a dead
// mongod would hold up its own restart: the engine first stops the workers
// that wait for the exchange.
func (l *Lease) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	stop := context.AfterFunc(l.held, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Check fails with fault.TryAgain unless the lease is held at this moment.
func (l *Lease) Check() error {
	if time.Now().Before(*l.expires.Load()) {
		return nil
	}
	return fault.New(fault.TryAgain, "this controller does not hold the controller lease; try again shortly")
}
