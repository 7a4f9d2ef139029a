// Package killswitch ends a controller from the outside, with or without its
// help. Whatever the controller leaves undone is done straight on the cloud,
// where each instance's fate comes from [harvest.Decide].
//
// The controller's own instance goes last, and the client's record after that,
// so a job that fails or is interrupted anywhere can be run again.
package killswitch

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker"
)

// ErrUnfinished means that the cloud failed, and the client's record is kept.
const ErrUnfinished = errors.ConstError("unfinished")

const landingWait = 15 * time.Second

// Progress hears how a long job is going. What is written to it is news.
type Progress interface {
	io.Writer
	// Step begins the next step, which means that the last one succeeded.
	Step(what string)
}

// Job is the end of one controller. It is for one goroutine.
type Job struct {
	Controller clientstore.Controller
	Store      *clientstore.Store
	Cloud      provider.Provider
	API        rpc.Caller
	Progress   Progress
	// AwaitModels returns once the controller has removed its dying models.
	AwaitModels func(context.Context) error

	known evidence
	asked clock
}

// Report lists the instances that are still in the cloud after a job.
type Report struct {
	// Spared were kept or left on purpose.
	Spared []params.PlanItem
	// Failed have not met their fate, and each one's Reason says why.
	Failed []params.PlanItem
}

// Destroy has the controller remove its models, however long that takes, and
// then destroys the controller's own instance and forgets it.
func (j *Job) Destroy(ctx context.Context, args params.DestroyControllerArgs) (Report, error) {
	instances, err := j.listOnceLanded(ctx)
	if err != nil {
		return Report{}, err
	}
	if ask, err := j.needsController(instances); err != nil {
		return Report{}, err
	} else if !ask {
		if j.Controller.Stage == "" && j.answers(ctx) {
			return Report{}, j.errUnseen()
		}
		return j.Discard(ctx)
	}
	if _, err := rpc.Call(ctx, j.API, params.DestroyController, args); err != nil {
		return Report{}, err
	}
	j.Progress.Step("Destroying the models")
	if err := j.AwaitModels(ctx); err != nil {
		return Report{}, err
	}
	final, err := rpc.Call(ctx, j.API, params.GetLedger, params.None{})
	if err != nil {
		return Report{}, errors.Annotate(err, "cannot learn which instances the controller kept")
	}
	j.known.final, j.known.emptied = newLedger(final), true
	notes := j.notes(ctx)
	report, err := j.finish(ctx)
	for i, item := range report.Spared {
		if note := notes[item.ID]; note != "" {
			report.Spared[i].Reason = note
		}
	}
	return report, err
}

// listOnceLanded is list, but gives a moment to the start of a bootstrap that was
// killed before the cloud had answered.
func (j *Job) listOnceLanded(ctx context.Context) (harvest.Listing, error) {
	c := j.Controller
	mayLand := c.Stage == clientstore.Starting && len(c.Endpoints) == 0 && len(cloud.AuthTypes(c.CloudType)) > 0
	for began := time.Now(); ; {
		instances, err := j.list(ctx)
		if err != nil || len(instances) > 0 || !mayLand {
			return instances, err
		}
		if time.Since(began) >= landingWait {
			fmt.Fprintf(j.Progress, "WARNING the controller's instance was never seen. Nothing will now destroy one that appears late; "+
				"it would be tagged for controller %s\n", c.UUID)
			return instances, nil
		}
		if err := worker.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

func (j *Job) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := rpc.Call(ctx, j.API, params.GetLedger, params.None{})
	return err == nil || errors.Is(err, errors.Unauthorized)
}

// errUnseen is for a controller that answers, though the cloud lists no instance of
// it. To go on would forget it, and leave it running.
func (j *Job) errUnseen() error {
	return errors.Errorf("controller %q answers, but the cloud does not show its instance to this client; check the client's cloud and credential", j.Controller.Name)
}

// notes says, by id, why instances were kept. Their marks say only that they were.
func (j *Job) notes(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	listed, _ := rpc.Call(ctx, j.API, params.ListCloudResources, params.CloudResourcesArgs{}) // The marks will do.
	notes := map[string]string{}
	for _, resource := range listed.Resources {
		notes[resource.ID] = resource.Note
	}
	return notes
}

// PlanDestroy returns what Destroy would do.
func (j *Job) PlanDestroy(ctx context.Context, destroyModels bool) (params.Plan, error) {
	instances, err := j.list(ctx)
	if err != nil {
		return params.Plan{}, err
	}
	if ask, err := j.needsController(instances); err != nil {
		return params.Plan{}, err
	} else if ask {
		return rpc.Call(ctx, j.API, params.PlanDestruction, params.PlanDestructionArgs{DestroyModels: destroyModels})
	}
	return params.Plan{Items: j.plan(&evidence{emptied: true}, instances)}, nil
}

// needsController reports whether there may be models for the controller to
// remove. It is an error if there are, and no controller to remove them.
func (j *Job) needsController(instances harvest.Listing) (bool, error) {
	var own, undecided int
	for _, tags := range instances {
		if tags.IsController {
			own++
		} else if !tags.Kept && !tags.Stray {
			undecided++
		}
	}
	switch c := j.Controller; {
	case c.Stage == clientstore.Emptied, c.Stage == clientstore.Starting && own == len(instances):
		return false, nil
	case own == 0 && undecided > 0:
		return false, errors.Errorf("controller %q has lost its own instance, but not all of its machines; `reeve kill-controller %s` deals with them", c.Name, c.Name)
	}
	return own > 0, nil
}

// Discard destroys a controller that has no models, and forgets it. It does
// not use the API, and spares every instance but the controller's own.
func (j *Job) Discard(ctx context.Context) (Report, error) {
	j.known.emptied = true
	return j.finish(ctx)
}
