package apiserver

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// checkConstraints refuses those that no machine could meet.
func (c *call) checkConstraints(value constraints.Value, spaces *spaceChecker) error {
	cloudType := c.Controller.Cloud.Type
	heeded := func(key string) bool { return value[key] != "" && !slices.Contains(value.Ignored(cloudType), key) }
	if heeded(constraints.Arch) {
		if err := checkArch(value[constraints.Arch]); err != nil {
			return err
		}
	}
	if heeded(constraints.Spaces) {
		if err := spaces.check(slices.Concat(value.List(constraints.Spaces))...); err != nil {
			return err
		}
	}
	return value.Check(cloudType)
}

func checkArch(arch string) error {
	if own := constraints.ArchOf(runtime.GOARCH); arch != own {
		return fault.New(errors.NotSupported, "arch=%.20s is not supported by this controller, whose agent is for %s; bootstrap another controller for it", arch, own)
	}
	return nil
}

func (c *call) getConstraints(args params.Entities) (result params.Results[params.ConstraintsResult], _ error) {
	model := c.model.Snapshot()
	result.Results = make([]params.ConstraintsResult, len(args.Entities))
	for i, e := range args.Entities {
		name, errTag := names.Application.Parse(e.Tag)
		app, err := model.Application(name)
		result.Results[i] = params.ConstraintsResult{Constraints: app.Constraints, Error: params.NewError(cmp.Or(errTag, err))}
	}
	return result, nil
}

func (c *call) setConstraints(args params.SetConstraintsArgs) (params.None, error) {
	if err := c.checkConstraints(args.Constraints, c.spaces()); err != nil {
		return params.None{}, err
	}
	return changeOnly(c, func(tx state.ModelTx) error { return tx.SetConstraints(args.Application, args.Constraints) })
}

func (c *call) getModelConstraints(params.None) (params.ModelConstraints, error) {
	return params.ModelConstraints{Constraints: c.model.Snapshot().Info().Constraints}, nil
}

func (c *call) setModelConstraints(args params.SetConstraintsArgs) (params.None, error) {
	if err := c.checkConstraints(args.Constraints, c.spaces()); err != nil {
		return params.None{}, err
	}
	return changeOnly(c, func(tx state.ModelTx) error {
		tx.SetModelConstraints(args.Constraints)
		return nil
	})
}
