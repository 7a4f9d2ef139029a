package apiserver

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (c *call) statusHistory(args params.HistoryArgs) (params.Results[params.HistoryResult], error) {
	c.model.Trail.Flush(c.ctx)
	results := make([]params.HistoryResult, len(args.Requests))
	for i, request := range args.Requests {
		past, err := c.pastStatuses(request)
		if errors.Is(err, fault.TryAgain) {
			return params.Results[params.HistoryResult]{}, err
		}
		statuses := make([]params.DetailedStatus, len(past))
		for n, s := range past {
			statuses[n] = detailed(s.Status)
			statuses[n].Kind = s.Kind
		}
		results[i] = params.HistoryResult{History: params.History{Statuses: statuses}, Error: params.NewError(err)}
	}
	return params.Results[params.HistoryResult]{Results: results}, nil
}

func (c *call) pastStatuses(request params.HistoryRequest) ([]state.PastStatus, error) {
	model, filter, now := c.model.Snapshot(), request.Filter, time.Now()
	entity, _, _ := strings.Cut(request.Tag, "-")
	name, err := names.Kind(entity).Parse(request.Tag)
	if err != nil {
		return nil, err
	}
	// One that has been removed still has its history.
	var missing error
	var kinds []string
	switch names.Kind(entity) {
	case names.Unit:
		_, missing = model.Unit(name)
		kinds = []string{params.UnitHistory, params.WorkloadHistory, params.UnitAgentHistory}
	case names.Machine:
		_, missing = model.Machine(name)
		kinds = []string{params.InstanceHistory, params.MachineAgentHistory}
	case names.Application:
		_, missing = model.Application(name)
		kinds = []string{params.ApplicationHistory}
	default:
		return nil, fault.New(errors.NotSupported, "%.100q has no status history; only units, applications and machines do", request.Tag)
	}
	switch {
	case !slices.Contains(kinds, request.Kind):
		return nil, fault.New(errors.NotValid, "%s %.100s has no status of type %.60q; use %s", entity, name, request.Kind, strings.Join(kinds, " or "))
	case filter.Size < 0 || filter.Delta < 0:
		return nil, fault.New(errors.NotValid, "a history's size and delta cannot be negative")
	case request.Kind != params.UnitHistory:
		kinds = []string{request.Kind}
	}

	maxAge, _ := model.Info().Config.StatusHistoryLimits()
	query := state.HistoryQuery{
		Kinds: kinds, Exclude: filter.Exclude, Limit: min(cmp.Or(filter.Size, params.MaxHistory), params.MaxHistory),
		Since: now.Add(-min(cmp.Or(filter.Delta, maxAge), maxAge)),
	}
	if filter.Date.After(query.Since) {
		query.Since = filter.Date
	}
	past, err := c.model.Archive.Statuses(c.ctx, name, query)
	if err == nil && len(past) == 0 {
		err = missing
	}
	return past, err
}
