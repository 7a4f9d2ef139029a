package apiserver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// maxBusy is how many busy entities an answer names.
	maxBusy = 20
	// newsEvery spaces out answers that are only progress. The end is never delayed.
	newsEvery = 200 * time.Millisecond
)

func (c *call) wait(args params.WaitArgs) (params.Activity, error) {
	if args.Status != "" {
		if err := state.CheckWorkloadStatus(args.Status); err != nil {
			return params.Activity{}, err
		}
	}
	if args.Seen == "" {
		// Later on, an application that has gone has merely been removed.
		for _, name := range args.Applications {
			if _, err := c.model.Snapshot().Application(name); err != nil {
				return params.Activity{}, err
			}
		}
	}
	goal := state.Goal{Applications: args.Applications, Status: args.Status}
	changes := c.model.Watch(state.Everything)
	defer changes.Close()
	var busy []state.Busy
	var lookAt time.Time
	news := time.Now().Add(newsEvery)
	for {
		// The snapshot is taken before the agents are asked; see call.begin.
		agents, began, model := c.model.Agents.Changed(), time.Now(), c.model.Snapshot()
		// A look at all of a large model is costly, and one busy unit is answer enough.
		busy = model.StillBusy(busy, goal, c.model.Agents)
		look := len(busy) == 0 || !began.Before(lookAt)
		if look {
			busy = model.Unsettled(goal, c.model.Agents)
			activity := summarize(busy)
			if err := c.model.Check(); err != nil {
				return activity, err
			}
			select {
			case <-agents:
				if activity.Done {
					continue // A run that was withdrawn meanwhile may be owed in a later snapshot.
				}
			default:
			}
			if activity.Done || activity.Busy[0].Failed || args.Seen == "" || began.After(news) && activity.Digest != args.Seen {
				return activity, nil
			}
			lookAt = nextLook(began)
		}
		var later <-chan time.Time
		if !look || !began.After(news) {
			later = time.After(time.Until(lookAt))
		}
		// The end may be near, so this rest is a short one.
		if err := worker.Sleep(c.ctx, worker.RestAfter(began)/4); err != nil {
			return params.Activity{}, err
		}
		select {
		case <-changes.Changes():
		case <-changes.Stopped():
			return params.Activity{}, c.model.Check()
		case <-agents:
		case <-later:
		case <-c.ctx.Done():
			return params.Activity{}, c.ctx.Err()
		}
	}
}

// nextLook spaces out the looks that can only yield progress, or a failure.
func nextLook(began time.Time) time.Time {
	return time.Now().Add(min(max(40*time.Since(began), newsEvery), 10*time.Second))
}

func (c *call) awaitRemoval(args params.AwaitRemovalArgs) (params.Activity, error) {
	controller, errController := c.controller(c.ctx)
	uuid, errTag := modelOrAll(args.ModelTag)
	if err := cmp.Or(errController, errTag, c.checkMayFollow(uuid)); err != nil {
		return params.Activity{}, err
	}
	changes := controller.Watch(state.Models)
	defer changes.Close()
	for news := args.Seen == ""; ; {
		began := time.Now()
		busy, err := c.removalBlockers(controller.Snapshot(), uuid)
		activity := summarize(busy)
		if err != nil || activity.Done || news && activity.Digest != args.Seen {
			return activity, err
		}
		// The end comes as a change; progress, in any number of models, is sampled.
		ctx, cancel := context.WithDeadline(c.ctx, nextLook(began))
		err = changes.Next(ctx)
		cancel()
		if news = errors.Is(err, context.DeadlineExceeded); err != nil && !news {
			return activity, err
		}
	}
}

// removalBlockers lists what one dying model, or all of them, still wait for.
func (s *server) removalBlockers(controller state.Controller, uuid string) ([]state.Busy, error) {
	var all []state.Busy
	for _, entry := range controller.Models() {
		switch {
		case entry.UUID == uuid && entry.Life == state.Alive:
			return nil, fault.New(errors.NotValid, "model %q is not being destroyed", entry.Name)
		case uuid != "" && entry.UUID != uuid, entry.Life == state.Alive, entry.Life == state.Dead && !entry.Gone():
			continue
		}
		var busy []state.Busy
		reason := "removing its records"
		if model, ok := s.Sources.Models.Get(entry.UUID); ok {
			// Until the order has reached the model, its blockers are not the removal's.
			if snapshot := model.Snapshot(); snapshot.Behind(entry) {
				reason = "beginning its removal"
			} else {
				busy = snapshot.Unsettled(state.Goal{}, model.Agents)
			}
		} else if !entry.Gone() {
			reason = "its state is not available; see why with `reeve engine-report`"
		}
		for i := range busy {
			if uuid == "" {
				busy[i].Entity += " of model " + entry.Name
			}
		}
		if len(busy) == 0 {
			busy = []state.Busy{{Entity: "model " + entry.Name, Reason: reason}}
		}
		all = append(all, busy...)
	}
	return all, nil
}

func summarize(busy []state.Busy) params.Activity {
	rank := func(b state.Busy) int {
		switch {
		case b.Failed:
			return 0
		case b.Remedy != "":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(busy, func(a, b state.Busy) int { return cmp.Compare(rank(a), rank(b)) })
	activity := params.Activity{Done: len(busy) == 0, Total: len(busy)}
	for _, b := range busy[:min(len(busy), maxBusy)] {
		activity.Busy = append(activity.Busy, params.Busy(b))
	}
	sum := sha256.Sum256(fmt.Append(nil, activity))
	activity.Digest = hex.EncodeToString(sum[:8])
	return activity
}
