package apiserver

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func blocksOf(controller state.Controller, uuid string) (blocks []params.Block) {
	for _, kind := range params.BlockTypes() {
		if message, on := controller.Blocks(uuid)[kind]; on {
			blocks = append(blocks, params.Block{ID: kind.CommandSet(), Tag: names.Model.Tag(uuid), BlockSwitch: params.BlockSwitch{Type: kind, Message: message}})
		}
	}
	return blocks
}

func (c *call) listBlocks(params.None) (params.Results[params.Result[params.Block]], error) {
	results := []params.Result[params.Block]{}
	for _, block := range blocksOf(c.id.view, c.id.model) {
		results = append(results, params.Result[params.Block]{Result: &block})
	}
	return params.Results[params.Result[params.Block]]{Results: results}, nil
}

func (c *call) switchBlockOn(args params.BlockSwitch) (params.ErrorResult, error) {
	return c.switchBlock(args, true)
}

func (c *call) switchBlockOff(args params.BlockSwitch) (params.ErrorResult, error) {
	return c.switchBlock(args, false)
}

func (c *call) switchBlock(args params.BlockSwitch, on bool) (params.ErrorResult, error) {
	return changeController(c, func(tx state.ControllerTx) (params.ErrorResult, error) {
		return params.ErrorResult{Error: params.NewError(tx.SetBlock(c.id.model, args.Type, args.Message, on))}, nil
	})
}

func (c *call) listBlockedModels(params.None) (result params.BlockedModels, _ error) {
	for _, entry := range c.id.view.Models() {
		model := params.BlockedModel{Name: entry.Name, UUID: entry.UUID, OwnerTag: names.User.Tag(entry.Owner)}
		for _, block := range blocksOf(c.id.view, entry.UUID) {
			model.Blocks = append(model.Blocks, block.Type)
		}
		if model.Blocks != nil {
			result.Models = append(result.Models, model)
		}
	}
	return result, nil
}

func (c *call) removeBlocks(args params.RemoveBlocksArgs) (none params.None, _ error) {
	if !args.All {
		return none, fault.New(errors.NotSupported, `removing only some blocks is not supported here; set "all", or call Block.SwitchBlockOff on the model`)
	}
	return changeController(c, func(tx state.ControllerTx) (params.None, error) {
		for _, entry := range tx.Models() {
			tx.RemoveBlocks(entry.UUID)
		}
		return none, nil
	})
}
