package hookenv

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// The tools here reach past the unit: to its model, its cloud and its machine.

func (c *Context) goalState(in *invocation) error {
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	state, err := rpc.Call(in.ctx, c.Controller, params.GetGoalState, c.ref)
	if err != nil {
		return err
	}
	describe := func(goals map[string]params.Goal) map[string]any {
		all := make(map[string]any, len(goals))
		for name, goal := range goals {
			all[name] = map[string]string{"status": goal.Status, "since": goal.Since.UTC().Format("2006-01-02 15:04:05Z")}
		}
		return all
	}
	relations := map[string]any{}
	for endpoint, goals := range state.Relations {
		relations[endpoint] = describe(goals)
	}
	return in.print(map[string]any{"units": describe(state.Units), "relations": relations})
}

func (c *Context) credentialGet(in *invocation) error {
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	spec, err := rpc.Call(in.ctx, c.Controller, params.GetCloudSpec, c.ref)
	if err != nil {
		return errors.Annotate(err, "cannot access cloud credentials")
	}
	return in.print(spec)
}

func (c *Context) jujuReboot(in *invocation) error {
	now := in.Bool("now", false, "end the hook at once, and run it again after the reboot")
	switch err := in.parse("", 0, 0); {
	case err != nil:
		return err
	case c.Task != nil:
		return fault.New(errors.NotSupported, "juju-reboot is not supported when running an action; call it from a hook")
	case c.Reboot == nil:
		return fault.New(errors.NotSupported, "cannot reboot: this agent was started by hand, so the machine may not be its own; run it as its service")
	}
	c.Reboot(*now)
	if *now {
		// No more of the hook may run, so the tool does not return to it.
		<-in.ctx.Done()
	}
	return nil
}
