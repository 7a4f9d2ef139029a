// Package statushistory keeps a model's past statuses. It follows the scope's trail,
// so no change and no hook ever waits for it, and stores what it has noted in batches.
package statushistory

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// Interval is the usual value of Config.Interval.
	Interval = time.Second
	// A batch waits that long for each entitiesPerInterval in it, so that a storm of hooks
	// makes few documents, and never longer than maxIntervals.
	entitiesPerInterval, maxIntervals = 500, 5
	// lastWriteTime is how long a write may hold up the worker's end.
	lastWriteTime = 500 * time.Millisecond
)

// Config is what the worker needs.
type Config struct {
	Model   *state.ModelScope
	Archive state.Archive
	Agents  *presence.Model
	Logger  loggo.Logger
	// Interval is how long a status may wait to be stored.
	Interval time.Duration
}

// Start returns the worker, which notes all that happens from now on.
func Start(config Config) worker.Worker {
	signals, stop := config.Model.Trail.Follow()
	k := &keeper{Config: config, chronicler: state.NewChronicler(config.Model.Snapshot())}
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		defer stop()
		return k.run(ctx, signals)
	})
}

type keeper struct {
	Config
	chronicler *state.Chronicler
	writer     *state.HistoryWriter
	prune      <-chan time.Time
	// waited counts the intervals since the last write.
	waited int
	// failing keeps a run of failed writes to one line in the log.
	failing bool
}

func (k *keeper) run(ctx context.Context, signals <-chan struct{}) (err error) {
	if k.writer, err = k.Archive.OpenHistory(ctx); err != nil {
		return errors.Annotate(err, "cannot open the status history")
	}
	settings := k.Model.Watch(state.TheModel)
	defer settings.Close()
	// A write that was cut off could land after its model has been purged.
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWriteTime, cancel) })

	var store <-chan time.Time
	left, rollCall := k.Agents.Left(), time.After(k.Interval)
	for {
		select {
		case <-ctx.Done():
			if k.Model.Snapshot().Info().Life == state.Alive {
				k.follow(writing)
				k.store(writing)
			}
			return ctx.Err()
		case <-signals:
			k.follow(writing)
		case <-store:
			store = nil
			if k.waited++; k.waited >= min(k.chronicler.Batch.Entities()/entitiesPerInterval, maxIntervals) {
				k.store(writing)
			}
		case <-settings.Changes():
			k.schedulePrune()
		case <-k.prune:
			maxAge, maxSize := k.limits()
			k.report(k.writer.Prune(ctx, time.Now(), maxAge, maxSize))
			k.schedulePrune()
		case <-left:
			// Many may be leaving, or the controller itself.
			left, rollCall = nil, time.After(k.Interval)
		case <-rollCall:
			// An agent is not lost while it could not have been heard.
			if now := time.Now(); !k.Agents.DeafUntil().Before(now) {
				rollCall = time.After(k.Interval)
				break
			}
			left, rollCall = k.Agents.Left(), nil
			k.follow(writing)
			k.chronicler.RollCall(k.Agents, time.Now().UTC())
		}
		if store == nil && k.chronicler.Busy() {
			store = time.After(k.Interval)
		}
	}
}

// follow takes the steps that are waiting.
func (k *keeper) follow(ctx context.Context) {
	steps, dropped := k.Model.Trail.Take()
	if dropped > 0 {
		k.Logger.Warningf("the status history fell behind, and lacks up to %d changes", dropped)
	}
	for _, step := range steps {
		k.chronicler.Observe(step)
		if step.Stored != nil || k.chronicler.Batch.Full() {
			k.store(ctx)
		}
		if step.Stored != nil {
			close(step.Stored)
		}
	}
}

// store keeps a batch that it could not store for the next try, unless it is full.
func (k *keeper) store(ctx context.Context) {
	k.waited = 0
	if k.chronicler.Settle(); !k.chronicler.Busy() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, state.LeaseLength)
	defer cancel()
	err := k.writer.Append(ctx, k.chronicler.Batch)
	if k.report(err); err == nil || k.chronicler.Batch.Full() {
		k.chronicler.Batch = state.HistoryBatch{}
	}
	k.schedulePrune()
}

// report does not end the worker, since its successor would lack the batch.
func (k *keeper) report(err error) {
	if err != nil && !k.failing && !errors.Is(err, context.Canceled) {
		k.Logger.Warningf("cannot write the status history, so some of it may be lost: %v", err)
	}
	k.failing = err != nil
}

func (k *keeper) limits() (maxAge time.Duration, maxSize int64) {
	return k.Model.Snapshot().Info().Config.StatusHistoryLimits()
}

func (k *keeper) schedulePrune() {
	switch at, ok := k.writer.NextPrune(k.limits()); {
	case !ok:
		k.prune = nil
	case k.failing:
		k.prune = time.After(max(time.Until(at), k.Interval))
	default:
		k.prune = time.After(time.Until(at))
	}
}
