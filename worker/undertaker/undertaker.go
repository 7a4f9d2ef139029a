// Package undertaker sees a model's removals through: it empties the model
// once the controller lists it as dying, and ends each forced removal at its
// deadline. It remembers nothing, so it resumes wherever it was stopped.
package undertaker

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Start returns the undertaker of one model.
func Start(controller *state.ControllerScope, model *state.ModelScope) worker.Worker {
	u := undertaker{controller: controller, model: model, uuid: model.Snapshot().Info().UUID}
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return u.run(ctx) })
}

type undertaker struct {
	controller *state.ControllerScope
	model      *state.ModelScope
	uuid       string
}

func (u undertaker) run(ctx context.Context) error {
	entry := u.controller.Watch(state.ModelTopic(u.uuid))
	defer entry.Close()
	changes := u.model.Watch()
	defer changes.Close()
	for {
		if err := u.advance(ctx); err != nil {
			return err
		}
		closeAt, err := u.finish(ctx)
		if err != nil {
			return err
		}
		model := u.model.Snapshot()
		topics := []state.Topic{state.TheModel, state.ForcedUnits, state.ForcedRelations, state.ForcedMachines}
		var deadline <-chan time.Time
		at, forcing := model.NextDeadline(time.Now())
		if forcing {
			deadline = time.After(time.Until(at))
		} else if !closeAt.IsZero() {
			deadline = time.After(time.Until(closeAt))
		}
		if forcing || model.Info().Life != state.Alive {
			// Any hook may now be the one that fails, or the last.
			topics = []state.Topic{state.Everything}
		}
		changes.Follow(topics)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-entry.Changes():
		case <-changes.Changes():
		case <-deadline:
		}
	}
}

func (u undertaker) advance(ctx context.Context) error {
	entry, err := u.controller.Snapshot().Model(u.uuid)
	if err != nil {
		return err
	}
	model, now := u.model.Snapshot(), time.Now()
	if at, forcing := model.NextDeadline(now); forcing && !at.After(now) || model.Behind(entry) {
		err := u.model.Change(ctx, func(tx state.ModelTx) error {
			tx.Destroy(entry)
			tx.ForceOverdue()
			return nil
		})
		if err != nil {
			return errors.Annotate(err, "cannot advance removal")
		}
	}
	return nil
}

// finish closes a model that has been emptied, and hands its ledger over. If it
// is too early for that, it may say when to try again.
func (u undertaker) finish(ctx context.Context) (time.Time, error) {
	model := u.model.Snapshot()
	emptied, at := model.Emptied(time.Now())
	if emptied && !model.Ledger().Closed() {
		err := u.model.Change(ctx, func(tx state.ModelTx) error {
			tx.Close()
			return nil
		})
		if model = u.model.Snapshot(); err != nil {
			return at, errors.Annotate(err, "cannot close the model")
		}
	}
	if !model.Ledger().Closed() {
		return at, nil
	}
	return time.Time{}, errors.Annotate(u.controller.Change(ctx, func(tx state.ControllerTx) error {
		tx.ModelClosed(model)
		return nil
	}), "cannot hand the model's ledger over")
}
