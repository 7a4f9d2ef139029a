package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/test/bench/fleet"
	"github.com/reeve-project/reeve/worker"
)

// estate is the figures of one large model. Each of its pairs is an application of 97
// units that is related to one of 3, on 50 machines' worth of room.
type estate struct {
	pairs int

	deploy, hooks, memory, idleCPU, idleWrites samples
	status, statusOfOne, view, why             samples
	back, slowestStatus, sockets               samples
	destroy                                    samples
}

func (e *estate) machines() int { return 50 * e.pairs }

// measureEstate follows the model's whole life, at full size and at a tenth of it.
func measureEstate(ctx context.Context, r *rig) ([]row, error) {
	full, tenth := estate{pairs: r.pairs}, estate{pairs: r.pairs / 10}
	for range r.runs {
		for _, e := range []*estate{&tenth, &full} {
			took, err := timeSockets(ctx, e.machines())
			if err != nil {
				return nil, err
			}
			e.sockets.addTime(took)
			if err := r.withSite(ctx, e.sample); err != nil {
				return nil, err
			}
		}
	}
	return []row{
		{what: fmt.Sprintf("%d units: deploy to settled", 100*full.pairs), unit: seconds, samples: full.deploy, limit: 60},
		tenfold("  the same", seconds, full.deploy, tenth.deploy),
		{what: "  its hooks", unit: count, samples: full.hooks},
		{what: "resident controller", unit: megabytes, samples: full.memory, limit: 600 * megabyte},
		tenfold("  the same", megabytes, full.memory, tenth.memory),
		{what: "idle controller, share of a core", unit: percent, samples: full.idleCPU, limit: 0.1},
		tenfold("  the same", percent, full.idleCPU, tenth.idleCPU),
		{what: "idle writes in a minute", unit: count, samples: full.idleWrites, floorName: "at a tenth", floor: tenth.idleWrites},
		{what: "status --format json", unit: seconds, samples: full.status, limit: 0.5},
		tenfold("  the same", seconds, full.status, tenth.status),
		{what: "status of one application", unit: seconds, samples: full.statusOfOne, limit: 0.05},
		tenfold("  the same", seconds, full.statusOfOne, tenth.statusOfOne),
		{what: "the dashboard's view of the model", unit: seconds, samples: full.view},
		{what: "  and of what it waits for", unit: seconds, samples: full.why},
		{what: "all agents back after kill -9", unit: seconds, samples: full.back, floorName: "bare connections", floor: full.sockets, limit: 2*full.sockets.median() + 5},
		tenfold("  the same", seconds, full.back, tenth.back),
		{what: "  the slowest status meanwhile", unit: seconds, samples: full.slowestStatus},
		{what: "destroy-model", unit: seconds, samples: full.destroy, limit: 30},
		tenfold("  the same", seconds, full.destroy, tenth.destroy),
	}, nil
}

func (e *estate) sample(ctx context.Context, s *site) error {
	if err := s.addModel(ctx, "m", e.machines()); err != nil {
		return err
	}
	for _, stage := range []func(context.Context, *site) error{e.timeDeploy, e.timeStatus, e.timeDashboard, e.watchIdle, e.timeReturn, e.timeDestroy} {
		if err := stage(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (e *estate) stage(name string) string { return fmt.Sprint(name, "-", 100*e.pairs) }

func (e *estate) timeDeploy(ctx context.Context, s *site) error {
	var apps []application
	for i := range e.pairs {
		hub := fmt.Sprint("hub", i)
		apps = append(apps, application{name: hub, units: 3}, application{name: fmt.Sprint("app", i), hub: hub, units: 97})
	}
	command, err := s.bundle(e.machines(), apps...)
	if err != nil {
		return err
	}
	if _, err := s.observe(ctx, e.stage("deploy"), e.pairs*2/5, func() error { return s.timeReeve(ctx, &e.deploy, command, "wait") }); err != nil {
		return err
	}
	hooks, err := s.fleet.Count(fleet.Event{Kind: fleet.Committed})
	if err != nil {
		return err
	}
	size, err := s.resident()
	e.hooks, e.memory = append(e.hooks, float64(hooks)), append(e.memory, size)
	return err
}

func (e *estate) timeStatus(ctx context.Context, s *site) error {
	var all, one samples
	if err := s.awaitQuiet(ctx); err != nil {
		return err
	}
	_, err := s.observe(ctx, e.stage("status"), 3, func() error {
		for range 5 {
			if err := s.timeReeve(ctx, &all, "status --format json"); err != nil {
				return err
			}
			if err := s.timeReeve(ctx, &one, "status app0 --format json"); err != nil {
				return err
			}
		}
		e.status, e.statusOfOne = append(e.status, all.median()), append(e.statusOfOne, one.median())
		return nil
	})
	return err
}

// timeDashboard asks as the page does when it opens, or its filter changes.
func (e *estate) timeDashboard(ctx context.Context, s *site) error {
	info, err := s.apiInfo("m")
	for route, into := range map[string]*samples{"dashboard": &e.view, "dashboard/why": &e.why} {
		var each samples
		for n := 0; n < 5 && err == nil; n++ {
			began := time.Now()
			err = api.Fetch(ctx, info, route, func(body io.Reader) error { _, err := io.Copy(io.Discard, body); return err })
			each.addTime(time.Since(began))
		}
		if err == nil {
			*into = append(*into, each.median())
		}
	}
	return err
}

// awaitQuiet lets the journal be folded, and the last of the history be stored.
func (s *site) awaitQuiet(ctx context.Context) error {
	const seconds = 6
	for range 10 {
		began := time.Now()
		if err := worker.Sleep(ctx, seconds*time.Second); err != nil {
			return err
		}
		// The lease is renewed each second.
		if writes, err := s.db.WritesSince(ctx, began.Add(time.Second)); err != nil || writes <= seconds {
			return err
		}
	}
	return errors.New("the controller has not stopped writing, a minute after the model settled")
}

// watchIdle ends before the first update-status, which is due after four minutes.
func (e *estate) watchIdle(ctx context.Context, s *site) error {
	began := time.Now()
	used, err := s.observe(ctx, e.stage("idle"), int(s.idle.Seconds()), func() error { return worker.Sleep(ctx, s.idle) })
	if err != nil {
		return err
	}
	writes, err := s.db.WritesSince(ctx, began)
	e.idleCPU, e.idleWrites = append(e.idleCPU, used.controller.Seconds()/s.idle.Seconds()), append(e.idleWrites, float64(writes)/s.idle.Minutes())
	return err
}

// timeReturn asks for a status over and over, from when the controller's init has it listening again.
func (e *estate) timeReturn(ctx context.Context, s *site) error {
	connected := fleet.Event{Kind: fleet.Connected}
	before, err := s.fleet.Count(connected)
	if err != nil {
		return err
	}
	old, err := s.pid("daemon.pid")
	if err != nil {
		return err
	}
	began := time.Now()
	if err := s.signal("daemon.pid", syscall.SIGKILL); err != nil {
		return err
	}
	if err := s.awaitSuccessor(ctx, old); err != nil {
		return err
	}
	var statuses samples
	for now := before; now < before+e.machines(); {
		if err := s.timeReeve(ctx, &statuses, "status app0"); err != nil {
			return errors.Annotate(err, "status did not answer")
		}
		if err := worker.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
		if now, err = s.fleet.Count(connected); err != nil {
			return err
		}
	}
	back, err := s.fleet.Await(ctx, connected, before+e.machines())
	if err != nil {
		return err
	}
	e.back.addTime(back.Sub(began))
	e.slowestStatus = append(e.slowestStatus, statuses.percentile(100))
	_, err = s.reeve(ctx, "wait")
	return err
}

func (s *site) awaitSuccessor(ctx context.Context, old int) error {
	info, err := s.apiInfo("")
	if err != nil {
		return err
	}
	return poll(ctx, func() bool {
		if pid, err := s.pid("daemon.pid"); err != nil || pid == old {
			return false
		}
		conn, err := net.Dial("tcp", info.Addresses[0])
		return err == nil && conn.Close() == nil
	})
}

func (e *estate) timeDestroy(ctx context.Context, s *site) error {
	_, err := s.observe(ctx, e.stage("destroy"), e.pairs/4, func() error { return s.timeReeve(ctx, &e.destroy, "destroy-model m --no-prompt") })
	if err == nil {
		_, err = s.fleet.Await(ctx, fleet.Event{Kind: fleet.Dismissed}, e.machines())
	}
	return err
}
