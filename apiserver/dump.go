package apiserver

import (
	"context"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

func (c *call) controllerReport(params.None) (params.EngineReport, error) {
	return c.Report(c.ctx), nil
}

func (c *call) dumpController(params.None) (params.Dump, error) {
	return params.Dump{Report: c.Report(c.ctx), Goroutines: worker.Goroutines(), Unstored: c.Unstored()}, nil
}

func (c *call) machineReport(args params.Entity) (params.EngineReport, error) {
	return askDaemon(c, args, params.AgentReport, c.controllerReport)
}

func (c *call) dumpMachines(args params.Entities) (params.Results[params.Result[params.Dump]], error) {
	if len(args.Entities) > params.MaxDumps {
		return params.Results[params.Result[params.Dump]]{}, fault.New(errors.QuotaLimitExceeded, "one call can name %d machines at most; make several", params.MaxDumps)
	}
	results := make([]params.Result[params.Dump], len(args.Entities))
	var asking sync.WaitGroup
	for i, entity := range args.Entities {
		asking.Go(func() {
			results[i].Error = params.NewError(worker.Protect(func() error {
				dump, err := askDaemon(c, entity, params.DumpAgent, c.dumpController)
				if err == nil {
					results[i].Result = &dump
				}
				return err
			}))
		})
	}
	asking.Wait()
	return params.Results[params.Result[params.Dump]]{Results: results}, nil
}

// askDaemon puts a question to a machine's agent or, if the machine is this controller's, to own.
func askDaemon[R any](c *call, entity params.Entity, question params.Method[params.None, R], own func(params.None) (R, error)) (answer R, _ error) {
	id, err := names.Machine.Parse(entity.Tag)
	if err != nil {
		return answer, err
	}
	machine, err := c.model.Snapshot().Machine(id)
	if err != nil {
		return answer, err
	}
	if machine.IsController && id == c.Cluster.Now().Self {
		return own(params.None{})
	}
	agent := c.model.Agents.Agent(id)
	if agent == nil {
		return answer, errors.Errorf("the agent of machine %s is not connected; see its status with `reeve status %[1]s`", id)
	}
	ctx, cancel := context.WithTimeout(c.ctx, holdFor)
	defer cancel()
	if answer, err = rpc.Call(ctx, agent.Caller, question, params.None{}); err != nil {
		return answer, errors.Errorf("the agent of machine %s did not answer: %v", id, err)
	}
	return answer, nil
}
