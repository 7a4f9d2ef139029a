package state

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/worker"
)

// LeaseLength is how long a controller stays active after sending a renewal.
const LeaseLength = 5 * time.Second

// errTaken is how a controller learns that it has been replaced.
const errTaken = errors.ConstError("another controller has taken the lease")

// Lease is a controller's right to be the active one.
type Lease struct {
	db     *DB
	view   *cluster.View
	term   int64
	length time.Duration
	// expires holds a monotonic reading. No wall clocks are ever compared.
	expires atomic.Pointer[time.Time]
	// held ends when the lease is no longer renewed.
	held    context.Context
	release context.CancelFunc
}

type leaseDoc struct {
	// Holder is a machine, or empty if the last one gave the lease up.
	Holder string `bson:"holder"`
	Term   int64  `bson:"term"`
	// Beat is new with each renewal, so that a rival can tell that they have stopped.
	// It is random: MongoDB may roll a renewal back, and a count would then repeat.
	Beat int64 `bson:"beat"`
	// Roster, as JSON, is here so that standbys, which load no scope, learn of it.
	Roster string `bson:"roster,omitempty"`
}

// AcquireLease stands by until it has the controller lease, and returns it with the
// worker that renews it. Throughout, it keeps view current. The caller must be the
// only process on its machine: a lease left under that name is taken over at once.
func (db *DB) AcquireLease(ctx context.Context, view *cluster.View, length time.Duration) (worker.Worker, *Lease, error) {
	l := &Lease{db: db, view: view, length: length}
	if err := l.standBy(ctx); err != nil {
		view.SetActive("")
		return nil, nil, errors.Annotate(err, "cannot acquire the controller lease")
	}
	l.held, l.release = context.WithCancel(context.Background())
	db.lease.Store(l)
	view.SetActive(view.Now().Self)
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return l.keep(ctx) }), l, nil
}

func (l *Lease) standBy(ctx context.Context) error {
	var seen leaseDoc
	// The renewal that was seen had been sent before seenAt, so it has run out by
	// seenAt plus the lease's length.
	seenAt, answeredAt := time.Now(), time.Now()
	for {
		latest, err := l.read(ctx)
		if err == nil && latest != seen {
			seen, seenAt = latest, time.Now()
		}
		stale := time.Since(seenAt)
		p := l.view.Now()
		if stale >= l.length || seen.Holder == p.Self {
			l.view.SetActive("")
		} else {
			l.view.SetActive(seen.Holder)
		}
		if err == nil && mayClaim(p, seen.Holder, stale, l.length) {
			if err = l.claim(ctx, seen); err == nil {
				return nil
			}
		}
		if err == nil || errors.Is(err, errTaken) {
			answeredAt = time.Now()
		} else if time.Since(answeredAt) >= opTimeout || !p.Roster.Several() && !mongo.IsTimeout(err) {
			return err
		}
		if err := worker.Sleep(ctx, l.length/20); err != nil {
			return err
		}
	}
}

// mayClaim reports whether a controller may take a lease that has not changed for
// as long as stale.
func mayClaim(p cluster.Picture, holder string, stale, length time.Duration) bool {
	switch self, listed := p.Roster.Find(p.Self); {
	case !listed && len(p.Roster) > 0:
		return false
	case self.Leaving:
		return stale >= 3*length // Better than no controller at all.
	}
	return holder == "" || holder == p.Self || stale >= length
}

func (l *Lease) read(ctx context.Context) (doc leaseDoc, err error) {
	// A primary that has frozen must not hide its successor for long.
	ctx, cancel := context.WithTimeout(ctx, max(l.length, LeaseLength))
	defer cancel()
	if err = l.db.meta.FindOne(ctx, bson.M{"_id": "lease"}).Decode(&doc); errors.Is(err, mongo.ErrNoDocuments) {
		return doc, nil
	} else if err != nil || doc.Roster == "" {
		return doc, err
	}
	var roster cluster.Roster
	if err = json.Unmarshal([]byte(doc.Roster), &roster); err == nil {
		l.view.SetRoster(roster)
	}
	return doc, err
}

// claim fails with errTaken unless the lease is still as it was seen.
func (l *Lease) claim(ctx context.Context, seen leaseDoc) error {
	expires := time.Now().Add(l.length)
	ctx, cancel := context.WithDeadline(ctx, expires)
	defer cancel()
	l.term = seen.Term + 1
	_, err := l.db.meta.UpdateOne(ctx, bson.M{"_id": "lease", "term": seen.Term, "beat": seen.Beat},
		bson.M{"$set": bson.M{"holder": l.view.Now().Self, "term": l.term, "beat": rand.Int64()}}, options.UpdateOne().SetUpsert(true))
	if mongo.IsDuplicateKeyError(err) {
		return errTaken
	}
	l.expires.Store(&expires)
	return err
}

// renew sets fields of the lease, unless it has passed to another.
func (l *Lease) renew(ctx context.Context, fields bson.M) error {
	fields["beat"] = rand.Int64()
	result, err := l.db.meta.UpdateOne(ctx, bson.M{"_id": "lease", "term": l.term}, bson.M{"$set": fields})
	if err == nil && result.MatchedCount == 0 {
		return errTaken
	}
	return err
}

func (l *Lease) keep(ctx context.Context) error {
	defer context.AfterFunc(ctx, l.release)()
	err := l.renewWhileHeld()
	l.expires.Store(&time.Time{})
	l.release()
	l.view.SetActive("")
	if !errors.Is(err, context.Canceled) {
		return err
	}
	if l.view.Now().Roster.Several() {
		// This only spares a standby the wait. The new term keeps out a late renewal.
		last, cancel := context.WithTimeout(context.Background(), l.length/5)
		defer cancel()
		_ = l.renew(last, bson.M{"holder": "", "term": l.term + 1})
	}
	if ctx.Err() == nil {
		return errors.New("this controller has handed over to another")
	}
	return nil
}

func (l *Lease) renewWhileHeld() error {
	for {
		if err := worker.Sleep(l.held, l.length/5); err != nil {
			return err
		}
		sent := time.Now()
		attempt, cancel := context.WithDeadline(l.held, *l.expires.Load())
		err := l.renew(attempt, bson.M{})
		cancel()
		switch {
		case l.held.Err() != nil:
			return l.held.Err()
		case errors.Is(err, errTaken):
			return err
		case l.Check() != nil:
			return errors.Errorf("the controller lease ran out: MongoDB acknowledged no renewal for %v", l.length)
		case err == nil:
			l.expires.Store(new(sent.Add(l.length)))
		}
	}
}

// Resign gives the lease up, which ends its worker.
func (l *Lease) Resign() { l.release() }

// Publish tells the standbys who the controllers are.
func (l *Lease) Publish(ctx context.Context, roster cluster.Roster) error {
	text, err := json.Marshal(roster)
	if err != nil {
		return err
	}
	ctx, cancel := l.bound(ctx)
	defer cancel()
	if err := l.renew(ctx, bson.M{"roster": string(text)}); err != nil {
		return errors.Annotate(err, "cannot store the list of controllers")
	}
	l.view.SetRoster(roster)
	return nil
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
