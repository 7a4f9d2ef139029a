package fleet

import (
	"context"
	"io"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uniter/cycle"
	"github.com/reeve-project/reeve/worker/uplink"
)

// agent is one machine's. It makes the calls that the real one makes.
type agent struct {
	config uplink.Config
	link   *uplink.Link
	log    *logqueue.Queue
	note   func(kind, of string)
}

// runAgent returns once the agent has been dismissed.
func runAgent(seed daemonconf.Agent, note func(kind, of string)) {
	tag := names.Machine.Tag(seed.Machine)
	a := &agent{link: uplink.New(), log: logqueue.New(tag, io.Discard), note: note}
	runner := worker.NewRunner(worker.RunnerConfig{Logger: a.log.Logger("reeve.engine"), Backoff: uplink.Redial()})
	a.config = uplink.Config{Hostname: "host-" + seed.Machine, Boot: "first", Report: runner.Report, API: api.Info{
		Addresses: seed.Addresses, Direct: true, CACert: seed.CACert, ModelUUID: seed.ModelUUID, Tag: tag, Password: secret.New(), Nonce: seed.Nonce,
	}}
	keep := func(key string, run func(context.Context, *worker.Group) error) {
		runner.Start(key, func(context.Context) (worker.Worker, error) { return worker.Go(run), nil })
	}
	keep("connection", func(ctx context.Context, _ *worker.Group) error {
		err := a.connect(ctx)
		if errors.Is(err, fault.Dismissed) {
			runner.Kill()
			return nil
		}
		return err
	})
	keep("uniters", a.runUnits)
	keep("upgrader", func(ctx context.Context, _ *worker.Group) error {
		_, err := a.link.NextBuild(ctx, builds.Outcome{})
		return err
	})
	runner.Start("log-sender", func(context.Context) (worker.Worker, error) { return a.link.SendLog(a.log), nil })
	_ = runner.Wait() // It is always nil.
	note(Dismissed, "")
}

func (a *agent) connect(ctx context.Context) error {
	_, fed := a.link.News()
	connection, err := a.link.Connect(ctx, a.config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-fed:
			a.note(Connected, "")
		case <-ctx.Done():
		}
	}()
	return worker.Run(ctx, connection)
}

// runUnits keeps a cycle going for each unit in the replica.
func (a *agent) runUnits(ctx context.Context, children *worker.Group) error {
	runner := worker.NewRunner(worker.RunnerConfig{Logger: a.log.Logger("reeve.uniter")})
	children.Add(runner)
	lock, seen := make(chan struct{}, 1), map[Event]bool{}
	for last := (replica.Replica{}); ; {
		r, changed := a.link.News()
		a.noteMarks(r, seen)
		a.log.Configure(r.Machine.ModelConfig.Get("logging-config"))
		for name := range last.Units {
			if _, stays := r.Units[name]; !stays {
				if err := runner.Stop(ctx, name); err != nil {
					return err
				}
			}
		}
		for name := range r.Units {
			runner.Start(name, func(context.Context) (worker.Worker, error) {
				h := &host{agent: a}
				h.unit = &cycle.Unit{Name: name, Host: h, Link: a.link, Log: a.log, HookLock: lock}
				return worker.Go(h.unit.Run), nil
			})
		}
		last = r
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

func (a *agent) noteMarks(r replica.Replica, seen map[Event]bool) {
	see := func(kind, mark string) {
		if mark != "" && !seen[Event{kind, mark}] {
			seen[Event{kind, mark}] = true
			a.note(kind, mark)
		}
	}
	for _, app := range r.Applications {
		see(Configured, app.Config[Mark])
	}
	for id, relation := range r.Relations {
		for _, side := range relation.Sides {
			if _, own := r.Applications[side.Application]; !own {
				see(Heard, r.Bags[id][side.Application].Settings[Mark])
			}
		}
	}
}

// host implements cycle.Host with no disk and no processes.
type host struct {
	*agent
	unit    *cycle.Unit
	fetched string
	// ran is set if the latest run was a hook, and not a step that tells the charm nothing.
	ran bool
}

func (h *host) Journalled(int64) (hook.Result, bool, error) { return hook.Result{}, false, nil }
func (h *host) Protect() func()                             { return func() {} }
func (h *host) RebootMachine(context.Context) error         { return errors.NotSupported }

func (h *host) Fetch(ctx context.Context, c replica.Charm) error {
	for n, size := 0, int64(0); h.fetched != c.URL && size < c.Size; n++ {
		chunk, err := rpc.Call(ctx, h.link, params.ReadCharm, params.ReadCharmArgs{UnitRef: params.UnitRef{Unit: h.unit.Name}, URL: c.URL, Chunk: n})
		if err != nil {
			return err
		}
		size += int64(len(chunk.Data))
	}
	h.fetched = c.URL
	return nil
}

func (h *host) Perform(_ context.Context, run hook.Run, r replica.Replica) (hook.Result, error) {
	result, app := hook.Result{Run: run, Outcome: hook.Done}, names.ApplicationOf(h.unit.Name)
	if h.ran = !run.Skip; h.ran {
		h.unit.Logger().Infof("ran %q hook", run.Hook.Name())
	}
	mark, term := r.Applications[app].Config[Mark], r.Leaders[app].TermOf(h.unit.Name)
	if run.Hook.Kind == hook.ConfigChanged && mark != "" && term != 0 {
		for id := range h.unit.Progress().Relations {
			result.Writes = append(result.Writes, hook.Write{Relation: id, Term: term, Changes: hook.Settings{Mark: mark}})
		}
		h.note(Wrote, mark)
	}
	return result, nil
}

func (h *host) Committed(context.Context) {
	if h.ran {
		h.note(Committed, names.ApplicationOf(h.unit.Name))
		h.note(Committed, "")
	}
}
