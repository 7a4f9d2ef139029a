package apiserver

import (
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) getAnnotations(args params.Entities) (params.Results[params.AnnotationsResult], error) {
	model, results := c.model.Snapshot(), make([]params.AnnotationsResult, len(args.Entities))
	for i, e := range args.Entities {
		values, err := model.AnnotationsOf(e.Tag)
		results[i].Entity, results[i].Error.Error = e.Tag, params.NewError(err)
		results[i].Annotations = maps.Collect(maps.All(values)) // Never null.
	}
	return params.Results[params.AnnotationsResult]{Results: results}, nil
}

// setAnnotations answers as Juju does, with a result only for each item that failed.
func (c *call) setAnnotations(args params.SetAnnotationsArgs) (params.ErrorResults, error) {
	outcome, err := changeEach(c, args.Annotations, func(tx state.ModelTx, a params.EntityAnnotations) error {
		return tx.Annotate(a.Entity, a.Annotations)
	})
	outcome.Results = slices.DeleteFunc(outcome.Results, func(r params.ErrorResult) bool { return r.Error == nil })
	return outcome, err
}
