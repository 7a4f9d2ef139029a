package provisioner

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// lateLanding is how long an abandoned start is still looked for.
const lateLanding = 24 * time.Hour

// mayDestroy is the one place that lets an instance be destroyed: the ledger
// has doomed it, and its live tags prove it to be that very instance.
func mayDestroy(controllerUUID string, r state.Resource, tags provider.Tags) bool {
	return r.State == state.Doomed && !tags.IsController &&
		tags.Controller == controllerUUID && tags.Model == r.Model && tags.Token == r.Token
}

// destroy removes a doomed entry's instance, and reports whether there was one.
func destroy(ctx context.Context, cloud provider.Provider, controllerUUID string, r state.Resource, logger loggo.Logger) (bool, error) {
	var candidates []provider.Instance
	var err error
	if r.InstanceID == "" {
		candidates, err = cloud.Instances(ctx, controllerUUID)
	} else if instance, lookupErr := cloud.Instance(ctx, r.InstanceID); !errors.Is(lookupErr, errors.NotFound) {
		candidates, err = []provider.Instance{instance}, lookupErr
	}
	if err != nil {
		return false, err
	}
	found := false
	for _, instance := range candidates {
		if mayDestroy(controllerUUID, r, instance.Tags) {
			if err := cloud.Destroy(ctx, instance.ID); err != nil {
				return true, err
			}
			found = true
			logger.Infof("machine %s: destroyed instance %s", r.Machine, instance.ID)
		} else if instance.ID == r.InstanceID {
			logger.Warningf("machine %s: left instance %s alone, as its tags say that it is no longer this machine's", r.Machine, instance.ID)
		}
	}
	return found, nil
}

// StartSweeper returns the controller's worker that goes on looking for the
// instances of abandoned starts, and destroys any that appear.
func StartSweeper(controller *state.ControllerScope, cloud provider.Provider, every time.Duration, logger loggo.Logger) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		changes := controller.Watch(state.Ledger)
		defer changes.Close()
		for {
			for len(controller.Snapshot().Resources()) == 0 {
				if err := changes.Next(ctx); err != nil {
					return err
				}
			}
			if err := worker.Sleep(ctx, every); err != nil {
				return err
			}
			snapshot := controller.Snapshot()
			for _, r := range snapshot.Resources() {
				found, err := destroy(ctx, cloud, snapshot.Info().UUID, r, logger)
				if err == nil && (found || time.Since(r.DoomedAt) > lateLanding) {
					err = controller.Change(ctx, func(tx state.ControllerTx) error {
						tx.Forget(r.Token)
						return nil
					})
				}
				if err != nil {
					return errors.Annotate(err, "cannot sweep abandoned starts")
				}
			}
		}
	})
}
