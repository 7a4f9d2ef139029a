// Package mongodsupervisor makes the controller's own mongod a worker, so that
// the engine restarts it, and whatever depends on it, when it dies.
package mongodsupervisor

import (
	"context"
	"strconv"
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
func Start(ctx context.Context, cfg mongod.Config) (worker.Worker, error) {
	return start(ctx, cfg, trimEvery)
}

func start(ctx context.Context, cfg mongod.Config, trimEvery time.Duration) (worker.Worker, error) {
	p, err := mongod.Start(ctx, cfg)
	if err != nil {
		return nil, err
	}
	w := worker.Go(func(ctx context.Context, children *worker.Group) error {
		children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
			return trimLog(ctx, p, trimEvery)
		}))
		if err := p.Wait(ctx); ctx.Err() == nil {
			return err
		}
		return p.Stop()
	})
	return worker.WithReport(w, func(context.Context) worker.Report {
		return worker.Report{Details: map[string]string{"pid": strconv.Itoa(p.PID())}}
	}), nil
}

// trimLog only warns of a failure, which is no reason to stop the database.
func trimLog(ctx context.Context, p *mongod.Process, every time.Duration) error {
	for failing := false; ; {
		err := p.TrimLog()
		if err != nil && !failing {
			loggo.GetLogger("reeve.worker.mongodsupervisor").Warningf("%v", err)
		}
		failing = err != nil
		if err := worker.Sleep(ctx, every); err != nil {
			return err
		}
	}
}
