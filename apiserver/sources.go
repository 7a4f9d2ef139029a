package apiserver

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/live"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// holdFor is how long a call waits for a worker that is down.
const holdFor = 5 * time.Second

// Sources is where the server finds the workers that are running now, by the
// UUID of their controller or model.
type Sources struct {
	Controller live.Table[*state.ControllerScope]
	// Database is there on a standby too.
	Database live.Table[*state.DB]
	Models   live.Table[Model]
	Logs     live.Table[*state.Log]
	Leases   live.Table[Leases]
	// Cloud is only ever asked questions.
	Cloud    live.Table[provider.Provider]
	Presence presence.Registry
}

// Model is what a model's writer offers.
type Model struct {
	*state.ModelScope
	Blobs   state.Blobs
	Archive state.Archive
	Agents  *presence.Model
}

// Leases is a model's lease manager.
type Leases interface {
	Promise(ctx context.Context, unit string) (params.Promise, error)
}

func await[V any](ctx context.Context, table *live.Table[V], key, what string) (V, error) {
	if value, ok := table.Get(key); ok {
		return value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, holdFor)
	defer cancel()
	value, err := table.Await(ctx, key)
	if err != nil {
		err = fault.New(fault.TryAgain, "%s is not available; try again shortly, or see why with `reeve engine-report`", what)
	}
	return value, err
}

func (s *server) controller(ctx context.Context) (*state.ControllerScope, error) {
	controller, err := await(ctx, &s.Sources.Controller, s.Controller.UUID, "the controller's database")
	if err != nil {
		return nil, s.blameDisk(err)
	}
	return controller, s.blameDisk(controller.Check())
}

// entry looks a model up in the controller's list.
func (s *server) entry(ctx context.Context, uuid string) (state.ModelEntry, error) {
	controller, err := s.controller(ctx)
	if err != nil {
		return state.ModelEntry{}, err
	}
	entry, err := controller.Snapshot().Model(uuid)
	if entry.Gone() {
		err = fault.New(fault.ModelNotFound, "model %q has been destroyed", entry.Name)
	}
	return entry, err
}

func (s *server) model(ctx context.Context, uuid string) (Model, error) {
	if model, ok := s.Sources.Models.Get(uuid); ok && model.Check() == nil {
		return model, nil
	}
	if _, err := s.entry(ctx, uuid); err != nil {
		return Model{}, err
	}
	model, err := await(ctx, &s.Sources.Models, uuid, "the model's state")
	if err != nil {
		return model, s.blameDisk(err)
	}
	return model, s.blameDisk(model.Check())
}

// persist calls f until it stops saying "try again", or has for holdFor. But a
// caller whose change may have been stored is owed a true answer, and so is
// held for as long as it cares to wait.
func persist[R any](ctx context.Context, f func() (R, error)) (R, error) {
	backoff := worker.Backoff{Min: 2 * time.Millisecond, Max: 200 * time.Millisecond}
	began, inDoubt := time.Now(), false
	for n := 1; ; n++ {
		result, err := f()
		inDoubt = inDoubt || errors.Is(err, state.ErrInDoubt)
		if !errors.Is(err, fault.TryAgain) || !inDoubt && time.Since(began) >= holdFor {
			return result, err
		}
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return result, err
		}
	}
}

// activeScope is controller, without the waiting.
func (s *server) activeScope() (*state.ControllerScope, bool) {
	controller, listed := s.Sources.Controller.Get(s.Controller.UUID)
	return controller, listed && controller.Check() == nil
}
