package apiserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/worker"
)

const (
	// viewPatience ends a wait before anything on the way takes it for a dead connection.
	viewPatience = 20 * time.Second
	// A viewer rests for restFactor times as long as its view took, and so has a tenth of a core at most.
	restFactor, leastRest = 9, 100 * time.Millisecond
)

// nextView renders until the digest is not the one seen, looking again at each stir.
func nextView[T any](ctx context.Context, seen string, stirred func(context.Context) error, render func() (T, error)) (v params.View[T], err error) {
	patience, cancel := context.WithTimeout(ctx, viewPatience)
	defer cancel()
	for {
		began, sum := time.Now(), sha256.New()
		if v.Data, err = render(); err == nil {
			err = json.NewEncoder(sum).Encode(v.Data)
		}
		v.Digest, v.Rest = hex.EncodeToString(sum.Sum(nil)[:12]), max(restFactor*time.Since(began), leastRest)
		if err != nil || v.Digest != seen {
			return v, err
		}
		if worker.Sleep(patience, v.Rest) != nil || stirred(patience) != nil {
			return v, ctx.Err()
		}
	}
}

// nextModelView is nextView for what rests on one model's records and agents.
func nextModelView[T any](ctx context.Context, model Model, seen string, render func() (T, error)) (params.View[T], error) {
	wake := make(chan struct{}, 1)
	records, agents := model.Recent.Follow(wake), model.Agents.Recent.Follow(wake)
	defer records.Close()
	defer agents.Close()
	stirred := func(ctx context.Context) error {
		select {
		case <-wake:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nextView(ctx, seen, stirred, func() (view T, err error) {
		records.Take() // Only the signal is of use.
		agents.Take()
		if err = model.Check(); err != nil {
			return view, err
		}
		return render()
	})
}

// eachSecond stirs a view of what has no one scope to watch.
func eachSecond(ctx context.Context) error { return worker.Sleep(ctx, time.Second) }

func (c *call) nextStatus(args params.NextStatusArgs) (params.View[params.FullStatus], error) {
	view, err := nextModelView(c.ctx, c.model, args.Seen, func() (params.FullStatus, error) {
		status, err := c.fullStatus(args.StatusArgs)
		status.ControllerTimestamp = time.Time{}
		return status, err
	})
	view.Data.ControllerTimestamp = time.Now().UTC()
	return view, err
}

func (c *call) listNames(params.None) (params.Names, error) {
	model := c.model.Snapshot()
	return params.Names{
		Applications: slices.Sorted(model.ApplicationNames()),
		Units:        slices.SortedFunc(model.UnitNames(), names.Compare),
		Machines:     slices.SortedFunc(model.MachineIDs(), names.Compare),
	}, nil
}
