package killswitch

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

const (
	// answerTimeout is how long the controller may take over a question.
	answerTimeout = 10 * time.Second
	maxGrace      = time.Minute
)

// Kill gives the controller so long to remove its models by force, and does
// the rest without it. The cloud's own time does not count against timeout.
func (j *Job) Kill(ctx context.Context, timeout time.Duration) (Report, error) {
	// If the cloud cannot be listed from here, the controller may yet reach it.
	instances, unlisted := j.listOnceLanded(ctx)
	err := j.readLedger(ctx, timeout, instances)
	if err == nil && unlisted == nil && len(instances) == 0 {
		return Report{}, j.errUnseen()
	} else if err == nil {
		err = j.forceModels(ctx, timeout)
	}
	if ctx.Err() != nil {
		return Report{}, ctx.Err()
	} else if wire, ok := errors.AsType[*params.Error](err); errors.Is(err, fault.Blocked) || ok && wire.Message == params.Denied {
		// A controller that says no is not one that has failed.
		return Report{}, err
	} else if err != nil {
		fmt.Fprintf(j.Progress, "WARNING going on without the controller: %v\n", err)
	}
	return j.finish(ctx)
}

// PlanKill returns what Kill would do. The time that it waits for the
// controller is taken off a later Kill's timeout.
func (j *Job) PlanKill(ctx context.Context, timeout time.Duration) (params.Plan, error) {
	instances, unlisted := j.list(ctx)
	var plan params.Plan
	err := j.readLedger(ctx, timeout, instances)
	if err == nil {
		err = j.asked.within(ctx, timeout, min(answerTimeout, timeout/4), func(ctx context.Context) (err error) {
			plan, err = rpc.Call(ctx, j.API, params.PlanDestruction, params.PlanDestructionArgs{DestroyModels: true})
			return err
		})
	}
	if err == nil || ctx.Err() != nil {
		return plan, err
	}
	fmt.Fprintf(j.Progress, "WARNING the controller gave no plan (%v), so only instances are listed\n", err)
	return params.Plan{Items: j.plan(&j.known, instances)}, unlisted
}

// readLedger learns of the fates that are recorded but not yet marked, while
// the controller still answers. listed must have been read before.
func (j *Job) readLedger(ctx context.Context, timeout time.Duration, listed harvest.Listing) error {
	return j.asked.within(ctx, timeout, answerTimeout, func(ctx context.Context) error {
		early, err := rpc.Call(ctx, j.API, params.GetLedger, params.None{})
		if err == nil {
			j.known.early, j.known.beforeEarly = newLedger(early), listed
		}
		return err
	})
}

// forceModels has the controller remove its models, and learns how far it got.
func (j *Job) forceModels(ctx context.Context, timeout time.Duration) error {
	grace := min(maxGrace, timeout/2)
	// The wait leaves a moment for the last question.
	wait := timeout - min(answerTimeout, timeout/10)
	err := j.asked.within(ctx, wait, wait, func(ctx context.Context) error {
		_, err := rpc.Call(ctx, j.API, params.DestroyController, params.DestroyControllerArgs{
			DestroyModels: true, Force: params.Force{Force: true, MaxWait: &grace},
		})
		return err
	})
	if err != nil {
		return err
	}
	j.Progress.Step("Giving the controller time to destroy its models")
	unfinished := j.asked.within(ctx, wait, wait, j.AwaitModels)
	err = j.asked.within(ctx, timeout, answerTimeout, func(ctx context.Context) error {
		final, err := rpc.Call(ctx, j.API, params.GetLedger, params.None{})
		if err == nil {
			j.known.final, j.known.emptied = newLedger(final), unfinished == nil
		}
		return err
	})
	if unfinished != nil {
		return errors.Annotate(unfinished, "its models have not all gone")
	}
	return err
}

// clock adds up the time spent waiting for the controller.
type clock struct{ spent time.Duration }

// within gives ask at most limit, and less if that would take the sum past total.
func (c *clock) within(ctx context.Context, total, limit time.Duration, ask func(context.Context) error) error {
	if limit = min(limit, total-c.spent); limit <= 0 {
		return errors.New("no time is left to ask it")
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := ask(ctx)
	c.spent += time.Since(began)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Errorf("gave up waiting after %v", limit.Round(100*time.Millisecond))
	}
	return err
}
