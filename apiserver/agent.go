package apiserver

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/state"
)

// An agent's changes need no key: each is the same change when it is repeated.

func (c *call) hello(args params.HelloArgs) (params.None, error) {
	// Stored first, so that a connected machine never hides a reboot.
	err := c.model.Change(c.ctx, func(tx state.ModelTx) error {
		return tx.Greet(c.id.machine, args.Hostname, args.Boot, bareKeys(args.HostKeys)...)
	})
	if err != nil {
		return params.None{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session.agent == nil {
		c.session.agent = &presence.Agent{Caller: c.conn, Drop: c.drop}
		c.model.Agents.Connect(c.id.machine, c.session.agent, args.Running)
		c.model.Trail.Heard(c.id.machine, args.Running)
	}
	return params.None{}, nil
}

func (c *call) nextUpdate(params.None) (replica.Update, error) {
	if !c.feeding.TryLock() {
		return replica.Update{}, fault.New(errors.BadRequest, "another NextUpdate is waiting on this connection")
	}
	defer c.feeding.Unlock()
	if c.feed == nil {
		if err := c.rejoin(); err != nil {
			return replica.Update{}, err
		}
		c.feed = state.NewFeed(c.id.machine)
	}
	changes := c.model.Watch(c.topics...)
	defer changes.Close()
	for p := c.Cluster.Now(); ; {
		if err := changes.NextOr(c.ctx, p.Changed); err != nil {
			return replica.Update{}, err
		}
		model := c.model.Snapshot()
		update, topics, err := c.feed.Next(model)
		if err != nil {
			return update, cmp.Or(c.checkInService(model), err)
		}
		p = c.Cluster.Now()
		if addresses := p.Roster.HostPorts(c.Controller.APIPort); !slices.Equal(addresses, c.told) {
			update.Controllers, c.told = addresses, addresses
		}
		if c.topics = topics; !update.Empty() {
			return update, nil
		}
		changes.Follow(topics)
	}
}

func (c *call) writeLog(batch params.LogBatch) (params.None, error) {
	log, err := await(c.ctx, &c.Sources.Logs, c.id.model, "the model's log")
	if err != nil {
		return params.None{}, err
	}
	model := c.model.Snapshot()
	for i := range batch.Records {
		// An agent speaks only for its machine and the units on it.
		r := &batch.Records[i]
		name, _ := names.Unit.Parse(r.Entity)
		if unit, _ := model.Unit(name); unit.Machine != c.id.machine {
			r.Entity = names.Machine.Tag(c.id.machine)
		}
		r.Message = r.Message[:min(len(r.Message), logqueue.MaxMessageSize)]
	}
	return params.None{}, log.Append(c.ctx, batch.Records)
}

func (c *call) readCharm(args params.ReadCharmArgs) (params.Chunk, error) {
	model := c.model.Snapshot()
	unit, _ := model.Unit(args.Unit)
	app := model.ApplicationFor(unit)
	if app.CharmURL != args.URL {
		return params.Chunk{}, errDenied()
	}
	data, err := c.model.Blobs.Chunk(c.ctx, model.CharmOf(app).Blob, args.Chunk)
	return params.Chunk{Data: data}, err
}

func (c *call) getProgress(args params.UnitRef) (hook.Progress, error) {
	return c.model.Snapshot().Progress(args.Unit), nil
}

func (c *call) beginRun(args params.BeginRunArgs) (params.Verdict, error) {
	// Marked before it is checked: a waiter who sees a later snapshot than the
	// check did is then sure to see the mark.
	c.agent.Begin(args.Unit, args.Run)
	if err := c.model.Snapshot().MayRun(args.Unit, args.Run); err != nil {
		c.agent.Withdraw(args.Unit)
		return params.Verdict{Refusal: err.Error()}, nil
	}
	c.model.Trail.Heard(c.id.machine, map[string]hook.Run{args.Unit: args.Run})
	return params.Verdict{}, nil
}

func (c *call) commitRun(args params.CommitRunArgs) (params.Verdict, error) {
	err := c.verifySecrets(args.Result.Secrets)
	if err == nil {
		err = c.model.Change(c.ctx, func(tx state.ModelTx) error { return tx.CommitRun(args.Unit, args.Result) })
	}
	if errors.Is(err, state.ErrRefused) {
		return params.Verdict{Refusal: err.Error()}, nil
	}
	if err == nil && args.Result.Hook.Kind == hook.Finish {
		c.agent.Withdraw(args.Unit)
	}
	return params.Verdict{}, err
}

func (c *call) claimPromise(args params.UnitRef) (params.Promise, error) {
	leases, err := await(c.ctx, &c.Sources.Leases, c.id.model, "the lease manager")
	if err != nil {
		return params.Promise{}, err
	}
	return leases.Promise(c.ctx, args.Unit)
}

func (c *call) setLeaderSettings(args params.LeaderSettingsArgs) (params.None, error) {
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error {
		return tx.SetLeaderSettings(args.Unit, args.Term, args.Changes)
	})
}

func (c *call) setStatus(args params.SetStatusArgs) (params.None, error) {
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error {
		return tx.SetStatus(args.Unit, args.Term, args.Status, args.Message)
	})
}

func (c *call) unitStatus(args params.UnitStatusArgs) (params.UnitStatuses, error) {
	model := c.model.Snapshot()
	result := params.UnitStatuses{Statuses: map[string]params.WorkloadStatus{}}
	add := func(name string, s state.Status) {
		result.Statuses[name] = params.WorkloadStatus{Status: s.Value, Message: s.Message}
	}
	if args.Term == 0 {
		add(args.Unit, model.CharmStatus(args.Unit))
		return result, nil
	}
	app, _ := model.Application(names.ApplicationOf(args.Unit))
	var statuses []state.Status
	for _, unit := range model.UnitsOf(app.Name) {
		status := model.CharmStatus(unit.Name)
		statuses = append(statuses, status)
		add(unit.Name, status)
	}
	add(app.Name, model.ApplicationStatus(app, statuses))
	return result, model.CheckLeader(args.Unit, args.Term)
}

func (c *call) readBag(args params.ReadBagArgs) (hook.Bag, error) {
	model := c.model.Snapshot()
	r, err := model.Relation(args.Relation)
	if err != nil {
		// It went while the hook ran. Charms know that by these very words.
		return hook.Bag{}, fault.New(errors.NotFound, "relation not found")
	}
	own := func(side hook.Side) bool { return side.Application == names.ApplicationOf(args.Unit) }
	if !names.IsUnit(args.Owner) || !slices.ContainsFunc(r.Sides, own) {
		return hook.Bag{}, errDenied()
	}
	bag, ok := model.Bag(r.ID, args.Owner)
	if !ok {
		return bag, fault.New(errors.NotFound, "unit %s has no settings in relation %d", args.Owner, r.ID)
	}
	return bag, nil
}
