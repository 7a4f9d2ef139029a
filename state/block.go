package state

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

const maxBlockMessage = 1024

// Blocks is the sets of commands that are disabled in one model. It is in the
// controller's scope, where models are destroyed.
type Blocks struct {
	Model    string                      `json:"model"`
	Messages map[params.BlockType]string `json:"messages"`
}

func (b Blocks) key() string { return "block/" + b.Model }

// Blocks returns a model's, each with its message.
func (c Controller) Blocks(modelUUID string) map[params.BlockType]string {
	blocks, _ := get[Blocks](c.s, Blocks{Model: modelUUID}.key())
	return blocks.Messages
}

// CheckBlocks fails if a model has the block of that type, or a wider one.
func (c Controller) CheckBlocks(entry ModelEntry, narrowest params.BlockType) error {
	types := params.BlockTypes()
	for _, kind := range slices.Backward(types[slices.Index(types, narrowest):]) {
		if message, blocked := c.Blocks(entry.UUID)[kind]; blocked {
			if message != "" {
				message = ": " + message
			}
			return fault.New(fault.Blocked, "the command is disabled in model %s%s; to allow it, run `reeve enable-command %s -m %[1]s`",
				entry.Label(), message, kind.CommandSet())
		}
	}
	return nil
}

// SetBlock disables a set of commands, or enables it again.
func (tx ControllerTx) SetBlock(modelUUID string, kind params.BlockType, message string, on bool) error {
	switch _, err := tx.Model(modelUUID); {
	case err != nil:
		return err
	case !slices.Contains(params.BlockTypes(), kind):
		return fault.New(errors.NotValid, "%.50q is not a type of block; use one of %v", kind, params.BlockTypes())
	case len(message) > maxBlockMessage:
		return fault.New(errors.NotValid, "the message is longer than the limit of %d bytes; shorten it", maxBlockMessage)
	}
	blocks := Blocks{Model: modelUUID, Messages: map[params.BlockType]string{}}
	maps.Copy(blocks.Messages, tx.Blocks(modelUUID))
	if blocks.Messages[kind] = message; !on {
		delete(blocks.Messages, kind)
	}
	if len(blocks.Messages) == 0 {
		tx.RemoveBlocks(modelUUID)
	} else {
		tx.t.put(blocks)
	}
	return nil
}

// RemoveBlocks enables all of a model's commands.
func (tx ControllerTx) RemoveBlocks(modelUUID string) { tx.t.remove(Blocks{Model: modelUUID}.key()) }
