package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker"
)

const (
	// cleanUpTimeout allows for MAAS to erase a node's disks.
	cleanUpTimeout = 15 * time.Minute
	// lateStartWait is how long to look for an instance whose start had no answer.
	lateStartWait = 10 * time.Second
)

// footprint is what a bootstrap may have left in its cloud.
type footprint struct {
	// asked means that the cloud has been asked to make something.
	asked bool
	// unanswered is the token of a start that may yet take effect.
	unanswered string
	// instance is the latest that is known to have been made.
	instance provider.Instance
	// access says how to look into it.
	access string
}

// abandon ends a bootstrap that failed, and returns cause with what became of
// the controller.
func (j *job) abandon(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		cause = errors.New("bootstrap was interrupted")
	}
	if !j.made.asked {
		return cmp.Or(errors.Annotate(j.store.Remove(j.record), cause.Error()), cause)
	}
	if j.KeepBroken && (j.made.instance.ID != "" || j.made.unanswered != "") {
		return fmt.Errorf("%w; the controller was kept%s, and `reeve destroy-controller %s` removes it", cause, j.made.access, j.Name)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	j.progress.Set("Removing what bootstrap has made")
	if err := j.discard(ctx); err != nil {
		return fmt.Errorf("%w; %w, so run `reeve kill-controller %s` later", cause, err, j.Name)
	}
	if j.made.instance.ID != "" {
		fmt.Fprintln(j.progress, "Removed what bootstrap had made.")
	}
	return cause
}

// discard removes all that was made, and then the record.
func (j *job) discard(ctx context.Context) error {
	if j.made.unanswered != "" && !j.landed(ctx) {
		// Whatever this misses, kill-controller will find.
		_ = provider.Tidy(ctx, j.cloud, j.record.UUID, nil, func(provider.Part) bool { return false })
		return errors.New("the cloud gave no clear answer, and may yet start an instance")
	}
	sweep := killswitch.Job{Controller: j.record, Store: j.store, Cloud: j.cloud, Progress: stepless{j.progress}}
	report, err := sweep.Discard(ctx)
	if err == nil {
		return nil
	}
	left := j.made.instance
	if len(report.Failed) > 0 {
		if err = errors.New(report.Failed[0].Reason); left.ID != report.Failed[0].ID {
			left = provider.Instance{ID: report.Failed[0].ID}
		}
	}
	if left.ID == "" {
		return fmt.Errorf("part of the controller may be left (%w)", err)
	}
	return fmt.Errorf("%s may be left (%w)", nameOf(left), err)
}

// landed waits a little for the instance of a start that had no answer. Until
// that is seen, the record is all that could find it.
func (j *job) landed(ctx context.Context) (seen bool) {
	ctx, cancel := context.WithTimeout(ctx, lateStartWait)
	defer cancel()
	j.made.instance, seen = j.lookFor(ctx, j.made.unanswered)
	return seen
}

// lookFor returns once the cloud lists an instance with the token, or ctx ends.
func (j *job) lookFor(ctx context.Context, token string) (provider.Instance, bool) {
	for worker.Sleep(ctx, time.Second) == nil {
		listed, _ := j.cloud.Instances(ctx, j.record.UUID) // Those that come with an error do exist.
		if i := slices.IndexFunc(listed, func(i provider.Instance) bool { return i.Tags.Token == token }); i >= 0 {
			return listed[i], true
		}
	}
	return provider.Instance{}, false
}

func nameOf(instance provider.Instance) string {
	if instance.Name == "" {
		return "instance " + instance.ID
	}
	return fmt.Sprintf("instance %s (%s)", instance.Name, instance.ID)
}

// stepless keeps clean-up from showing the step that failed as done.
type stepless struct{ Progress }

func (stepless) Step(string) {}
