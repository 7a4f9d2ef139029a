package apiserver

import (
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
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
		c.feed.Subscription = state.Subscribe(c.id.machine)
		c.session.agent = &presence.Agent{Caller: c.conn, Drop: c.drop}
		c.model.Agents.Connect(c.id.machine, c.session.agent, args.Running)
		c.model.Trail.Heard(c.id.machine, args.Running)
	}
	return params.None{}, nil
}

func (c *call) writeLog(batch params.LogBatch) (params.None, error) {
	log, err := await(c.ctx, &c.Sources.Logs, c.id.model, "the model's log")
	if err != nil {
		return params.None{}, err
	}
	return params.None{}, log.Append(c.ctx, c.ownLines(batch.Records))
}

// ownLines lets an agent speak only for its machine and the units on it.
func (c *call) ownLines(records []params.LogRecord) []params.LogRecord {
	model := c.model.Snapshot()
	for i := range records {
		r := &records[i]
		name, _ := names.Unit.Parse(r.Entity)
		if unit, _ := model.Unit(name); unit.Machine != c.id.machine {
			r.Entity = names.Machine.Tag(c.id.machine)
		}
		r.Message = r.Message[:min(len(r.Message), logqueue.MaxMessageSize)]
	}
	return records
}

func (c *call) readCharm(args params.ReadCharmArgs) (params.Chunk, error) {
	model := c.model.Snapshot()
	unit, _ := model.Unit(args.Unit)
	app := model.ApplicationFor(unit)
	if app.CharmURL != args.URL {
		return params.Chunk{}, errDenied()
	}
	data, err := c.chunks.read(c.ctx, c.model.Blobs, model.CharmOf(app).Blob, args.Chunk)
	return params.Chunk{Data: data}, err
}

func (c *call) getProgress(args params.UnitRef) (hook.Progress, error) {
	progress := c.model.Snapshot().Progress(args.Unit)
	// Whoever made the last commit may not have stayed for its answer.
	c.feed.Refresh(args.Unit, progress.Seq)
	return progress, nil
}

func (c *call) beginRun(args params.BeginRunArgs) (params.Verdict, error) {
	if err := c.begin(args.Unit, args.Run, 0); err != nil {
		return params.Verdict{Refusal: err.Error()}, nil
	}
	return params.Verdict{}, nil
}

// begin allows a run, or says why not. One that was chosen from a replica that is still
// current needs no second opinion: the function that chooses is the same.
func (c *call) begin(unit string, run hook.Run, seen int) error {
	// Marked before it is checked: a waiter who sees a later snapshot than the
	// check did is then sure to see the mark.
	c.agent.Begin(unit, run)
	if seen == 0 || seen != c.feed.Current(c.model.ModelScope) {
		if err := c.model.Snapshot().MayRun(unit, run); err != nil {
			c.agent.Withdraw(unit)
			return err
		}
	}
	c.model.Trail.Heard(c.id.machine, map[string]hook.Run{unit: run})
	return nil
}

func (c *call) withdrawRun(args params.UnitRef) (params.None, error) {
	c.agent.Withdraw(args.Unit)
	c.model.Trail.Heard(c.id.machine, map[string]hook.Run{args.Unit: {}})
	return params.None{}, nil
}

func (c *call) commitRun(args params.CommitRunArgs) (verdict params.Verdict, err error) {
	// The lines of all who share a transaction then share a write.
	if log, ok := c.Sources.Logs.Get(c.id.model); ok && len(args.Log) > 0 && !c.logged {
		stored := log.Begin(c.ownLines(args.Log))
		defer func() { c.logged = stored(c.ctx) == nil; verdict.Logged = c.logged }()
	}
	verdict.Logged = c.logged
	if err = c.verifySecrets(args.Result.Secrets); err == nil {
		err = c.model.Change(c.ctx, func(tx state.ModelTx) error { return tx.CommitRun(args.Unit, args.Result) })
	}
	switch {
	case errors.Is(err, state.ErrRefused):
		verdict.Refusal = err.Error()
		return verdict, nil
	case err != nil:
		return verdict, err
	}
	switch countHook(args.Result, args.Took); {
	case args.Result.Hook.Kind == hook.Finish:
		c.agent.Withdraw(args.Unit)
	case args.Next != nil:
		verdict.Begun = c.begin(args.Unit, *args.Next, args.Seen) == nil
	}
	verdict.Current = c.feed.Current(c.model.ModelScope)
	return verdict, nil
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
