// Package mongodsupervisor makes the controller's own mongod a worker, so that
// the engine restarts it, and whatever depends on it, when it dies.
package mongodsupervisor

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/worker"
)

// trimEvery is how often the size of mongod's log is looked at.
const trimEvery = 10 * time.Second

// Start starts or adopts the mongod that cfg describes, and returns once it
// accepts connections; ctx bounds only that. The worker fails with mongod's
// last words when mongod ends, and stops mongod when it is killed. Its report
// has mongod's process id as the detail "pid".
//
// While spare reports that the database has other copies, nothing need wait for this
// one or end with it: the worker restarts mongod by itself, and reports its "trouble".
func Start(ctx context.Context, cfg mongod.Config, spare func() bool) (worker.Worker, error) {
	return start(ctx, cfg, spare, trimEvery)
}

type supervisor struct {
	cfg       mongod.Config
	spare     func() bool
	trimEvery time.Duration
	details   atomic.Pointer[map[string]string]
}

func start(ctx context.Context, cfg mongod.Config, spare func() bool, trimEvery time.Duration) (worker.Worker, error) {
	s := &supervisor{cfg: cfg, spare: spare, trimEvery: trimEvery}
	s.details.Store(new(map[string]string))
	var first *mongod.Process
	if !spare() {
		var err error
		if first, err = s.launch(ctx); err != nil {
			return nil, err
		}
	}
	w := worker.Go(func(ctx context.Context, _ *worker.Group) error { return s.run(ctx, first) })
	return worker.WithReport(w, func(context.Context) worker.Report { return worker.Report{Details: *s.details.Load()} }), nil
}

func (s *supervisor) launch(ctx context.Context) (*mongod.Process, error) {
	p, err := mongod.Start(ctx, s.cfg)
	if err == nil {
		s.details.Store(&map[string]string{"pid": strconv.Itoa(p.PID())})
	}
	return p, err
}

// run begins with p, unless that is nil.
func (s *supervisor) run(ctx context.Context, p *mongod.Process) (err error) {
	slot := worker.Slot{Name: "mongod", Logger: logger(), Backoff: worker.Backoff{Min: 100 * time.Millisecond, Max: 10 * time.Second}}
	for ; ; p = nil {
		err = slot.Run(context.WithoutCancel(ctx), func(context.Context) (w worker.Worker, err error) {
			if p == nil {
				if p, err = s.launch(ctx); err != nil {
					return nil, err
				}
			}
			return s.watch(ctx, p), nil
		})
		if ctx.Err() != nil || !s.spare() {
			return err
		}
		s.details.Store(&map[string]string{"trouble": err.Error()})
		if err := worker.Sleep(ctx, slot.Failed(err)); err != nil {
			return err
		}
	}
}

// watch returns a worker that ends with mongod, and stops it when ctx ends.
func (s *supervisor) watch(ctx context.Context, p *mongod.Process) worker.Worker {
	return worker.Go(func(_ context.Context, children *worker.Group) error {
		children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error { return trimLog(ctx, p, s.trimEvery) }))
		if err := p.Wait(ctx); ctx.Err() == nil {
			return err
		}
		return p.Stop()
	})
}

func logger() loggo.Logger { return loggo.GetLogger("reeve.worker.mongodsupervisor") }

// trimLog only warns of a failure, which is no reason to stop the database.
func trimLog(ctx context.Context, p *mongod.Process, every time.Duration) error {
	for failing := false; ; {
		err := p.TrimLog()
		if err != nil && !failing {
			logger().Warningf("%v", err)
		}
		failing = err != nil
		if err := worker.Sleep(ctx, every); err != nil {
			return err
		}
	}
}
