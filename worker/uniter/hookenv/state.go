package hookenv

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// stateBuffer is the unit's own state. Few charms have any, so it is not in the
// replica: a hook fetches it when it first needs it.
type stateBuffer struct {
	// Both are nil until then.
	stored, current hook.State
}

func (b *stateBuffer) changes() hook.StateChanges {
	if maps.Equal(b.stored, b.current) {
		return nil
	}
	changes := hook.StateChanges{}
	for key := range b.stored {
		if _, kept := b.current[key]; !kept {
			changes[key] = nil
		}
	}
	for key, value := range b.current {
		if old, had := b.stored[key]; !had || old != value {
			changes[key] = &value
		}
	}
	return changes
}

// changeState buffers some changes, all or none, and returns the state that follows.
func (c *Context) changeState(ctx context.Context, changes hook.StateChanges) (hook.State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state.current == nil {
		stored, err := rpc.Call(ctx, c.Controller, params.GetUnitState, c.ref)
		if err != nil {
			return nil, err
		}
		c.state = stateBuffer{stored: stored, current: stored.With(nil)}
	}
	next := c.state.current.With(changes)
	if err := next.CheckSize(); err != nil {
		return nil, err
	}
	c.state.current = next
	return next, nil
}

func (c *Context) stateGet(in *invocation) error {
	strict := in.Bool("strict", false, "fail if the key is not there")
	if err := in.parse("[key]", 0, 1); err != nil {
		return err
	}
	state, err := c.changeState(in.ctx, nil)
	if err != nil {
		return err
	}
	key := in.Arg(0)
	if key == "" || key == "-" {
		return in.print(state)
	}
	value, ok := state[key]
	if !ok && *strict {
		return fault.New(errors.NotFound, "%.100q not found", key)
	}
	return in.print(value)
}

func (c *Context) stateSet(in *invocation) error {
	file := in.String("file", "", "a YAML or JSON file of values, or - for standard input")
	if err := in.parse("key=value...", 0, many); err != nil {
		return err
	}
	values, err := readChanges(in, *file)
	if err != nil {
		return err
	}
	changes := hook.StateChanges{}
	for key, value := range values {
		changes[key] = &value
	}
	_, err = c.changeState(in.ctx, changes)
	return err
}

func (c *Context) stateDelete(in *invocation) error {
	if err := in.parse("key", 1, 1); err != nil {
		return err
	}
	_, err := c.changeState(in.ctx, hook.StateChanges{in.Arg(0): nil})
	return err
}
