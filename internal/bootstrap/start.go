package bootstrap

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// Start boots each of a local controller's instances that is stopped, kept ones
// too, returns how many those were, and waits until the controller works.
func Start(ctx context.Context, store *clientstore.Store, progress Progress, c clientstore.Controller) (started int, err error) {
	if c.CloudType != cloud.Local {
		return 0, fault.New(errors.NotSupported, "controller %q is not on the local cloud; its machines start it when they boot", c.Name)
	}
	local, err := localCloud(store)
	if err != nil {
		return 0, err
	}
	all, err := local.Instances(ctx, c.UUID)
	if err != nil {
		return 0, errors.Annotate(err, "cannot list the controller's instances")
	}
	var own, hosted []provider.Instance
	for _, instance := range all {
		if instance.Tags.IsController {
			own = append(own, instance)
		} else {
			hosted = append(hosted, instance)
		}
	}
	if len(own) == 0 {
		return 0, fault.New(errors.NotFound, "controller %q has no instance in %s; `reeve kill-controller %s` removes what is left of it", c.Name, store.Dir(), c.Name)
	}
	progress.Step("Starting the instances")
	failed := 0
	for _, instance := range append(own, hosted...) {
		booted, err := local.Boot(ctx, instance.ID)
		switch {
		case booted:
			started++
		case err == nil:
		case instance.Tags.IsController || ctx.Err() != nil:
			return started, err
		case !errors.Is(err, errors.NotFound): // The controller may have just destroyed it.
			failed++
			fmt.Fprintf(progress, "Cannot start machine %s of model %s: %v\n", instance.Tags.Machine, instance.Tags.ModelName, err)
		}
	}
	progress.Step("Waiting for the controller")
	if err := awaitLocal(ctx, local, progress, c, own[0], defaultTimeout); err != nil {
		return started, err
	}
	if err := store.Update(c, inService); err != nil {
		return started, err
	}
	if failed > 0 {
		return started, errors.Errorf("the controller is running, but %d of its machines did not start", failed)
	}
	return started, nil
}
