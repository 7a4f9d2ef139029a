package bootstrap

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// instances lists those that run a controller, and those of its models.
func (h *Host) instances(ctx context.Context, c clientstore.Controller) (own, hosted []provider.Instance, err error) {
	// Having no instances here must not be taken for having none at all.
	if c.CloudType != Cloud {
		return nil, nil, fault.New(errors.NotSupported, "controller %q is on cloud %q, which is not supported; use the client that bootstrapped it", c.Name, c.Cloud)
	}
	all, err := h.cloud.Instances(ctx, c.UUID)
	for _, instance := range all {
		if instance.Tags.IsController {
			own = append(own, instance)
		} else {
			hosted = append(hosted, instance)
		}
	}
	return own, hosted, errors.Annotate(err, "cannot list the controller's instances")
}

// Start boots each of a controller's instances that is stopped, returns how
// many those were, and waits until the controller works.
func (h *Host) Start(ctx context.Context, c clientstore.Controller) (started int, err error) {
	own, hosted, err := h.instances(ctx, c)
	if err != nil {
		return 0, err
	}
	if len(own) == 0 {
		return 0, fault.New(errors.NotFound, "controller %q has no instance in %s; `reeve destroy-controller %s` forgets it", c.Name, h.store.Dir(), c.Name)
	}
	h.progress.Step("Starting the instances")
	failed := 0
	for _, instance := range append(own, hosted...) {
		booted, err := h.cloud.Boot(ctx, instance.ID)
		switch {
		case booted:
			started++
		case err == nil:
		case instance.Tags.IsController || ctx.Err() != nil:
			return started, err
		case !errors.Is(err, errors.NotFound): // The controller may have just destroyed it.
			failed++
			fmt.Fprintf(h.progress, "Cannot start %s: %v\n", describe(c, instance), err)
		}
	}
	h.progress.Step("Waiting for the controller")
	if err := h.awaitReady(ctx, c, own[0], defaultTimeout); err != nil {
		return started, err
	}
	if err := h.store.Update(c, inService); err != nil {
		return started, err
	}
	if failed > 0 {
		return started, errors.Errorf("the controller is running, but %d of its machines did not start", failed)
	}
	return started, nil
}

// Destroy has empty remove a controller's models, then destroys the
// controller's own instance and forgets it. Other instances are reported and
// left: their fate was the controller's to decide. Wherever Destroy is
// interrupted, another call finishes the job.
func (h *Host) Destroy(ctx context.Context, c clientstore.Controller, empty func() error) error {
	own, hosted, err := h.instances(ctx, c)
	if err != nil {
		return err
	}
	if len(own) == 0 {
		fmt.Fprintf(h.progress, "Controller %q has no instance in %s, so only its records are removed.\n", c.Name, h.store.Dir())
	} else if mayHaveModels(c.Stage, len(hosted)) {
		if err := empty(); err != nil {
			return err
		}
		// From here on the controller may be past answering.
		if err := h.store.Update(c, func(c *clientstore.Controller) { c.Stage = clientstore.Emptied }); err != nil {
			return err
		}
	}
	return h.discard(ctx, c)
}

func mayHaveModels(stage clientstore.Stage, hostedInstances int) bool {
	neverWorked := stage == clientstore.Starting && hostedInstances == 0
	return !neverWorked && stage != clientstore.Emptied
}

// discard destroys a controller's own instances, and then its record.
func (h *Host) discard(ctx context.Context, c clientstore.Controller) error {
	own, hosted, err := h.instances(ctx, c)
	if err != nil {
		return err
	}
	for _, instance := range own {
		if err := h.cloud.Destroy(ctx, instance.ID); err != nil {
			return err
		}
	}
	for _, instance := range hosted {
		fmt.Fprintf(h.progress, "WARNING %s was left in %s\n", describe(c, instance), h.cloud.Dir(instance.ID))
	}
	return h.store.Remove(c)
}

// describe names an instance's machine as the operator knows it.
func describe(c clientstore.Controller, instance provider.Instance) string {
	model := instance.Tags.Model
	for name, uuid := range c.Models {
		if uuid == instance.Tags.Model {
			model = name
		}
	}
	return fmt.Sprintf("machine %s of model %s", instance.Tags.Machine, model)
}
