package uplink

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// slowPing is the heartbeat of a machine that has no leader on it.
const slowPing = 30 * time.Second

// Redial spaces out an agent's tries. A leader must be back well within
// leadership-grace of its controller's return.
func Redial() worker.Backoff { return worker.Backoff{Min: 50 * time.Millisecond, Max: 2 * time.Second} }

// Config is what a connection needs.
type Config struct {
	API      api.Info
	Hostname string
	// Boot changes when the machine reboots.
	Boot string
	// HostKeys is asked at each connection, since they can be replaced. It may be nil.
	HostKeys func() []string
	// Heartbeat, if it is set, is the longest time between two pings.
	Heartbeat time.Duration
	// Report describes the agent's workers, when the controller asks.
	Report func(context.Context) worker.Report
	// Containers serves the controller's calls on the machine's. It may be nil.
	Containers rpc.Handler
}

// Connect gives the link a connection. The worker keeps the replica current,
// and fails when the connection is lost. Only one may run at a time.
func (l *Link) Connect(ctx context.Context, cfg Config) (worker.Worker, error) {
	conn, err := api.Dial(ctx, cfg.API, func(ctx context.Context, req rpc.Request) (any, error) {
		switch {
		case req.Facade == params.AgentReport.Facade && req.Method == params.AgentReport.Name:
			return cfg.Report(ctx), nil
		case req.Facade == params.DumpAgent.Facade && req.Method == params.DumpAgent.Name:
			return params.Dump{Report: cfg.Report(ctx), Goroutines: worker.Goroutines()}, nil
		case cfg.Containers != nil:
			return cfg.Containers(ctx, req)
		}
		return nil, errors.NotImplemented
	})
	if err != nil {
		return nil, err
	}
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		defer conn.Close()
		return l.follow(ctx, &connection{Conn: conn}, cfg, children)
	}), nil
}

func (l *Link) follow(ctx context.Context, conn *connection, cfg Config, children *worker.Group) error {
	var heartbeat worker.Worker
	var pingEvery time.Duration
	ping := func(every time.Duration) {
		if every = min(every, cmp.Or(cfg.Heartbeat, every)); every == pingEvery {
			return
		}
		if heartbeat != nil {
			heartbeat.Kill()
		}
		pingEvery = every
		heartbeat = worker.Go(func(ctx context.Context, _ *worker.Group) error { return conn.KeepAlive(ctx, every) })
		children.Add(heartbeat)
	}
	ping(slowPing)

	caller := persistent{conn}
	hello := params.HelloArgs{Hostname: cfg.Hostname, Boot: cfg.Boot, Running: l.greet(conn)}
	if cfg.HostKeys != nil {
		hello.HostKeys = cfg.HostKeys()
	}
	if _, err := rpc.Call(ctx, caller, params.Hello, hello); err != nil {
		return errors.Annotate(err, "cannot greet the controller")
	}
	for first := true; ; first = false {
		update, err := rpc.Call(ctx, caller, params.NextUpdate, params.None{})
		if err != nil {
			return errors.Annotate(err, "lost the controller")
		}
		ping(pingInterval(l.apply(conn, update)))
		if first {
			// Only now, so that no answer on it is newer than the replica's start.
			children.Add(l.conn.Publish("", conn, worker.Go(func(ctx context.Context, _ *worker.Group) error {
				<-ctx.Done()
				return nil
			})))
		}
	}
}

// pingInterval is short only where silence would cost a unit its leadership.
func pingInterval(r replica.Replica) time.Duration {
	for _, leadership := range r.Leaders {
		if _, here := r.Units[leadership.Holder]; here {
			return min(r.Machine.ModelConfig.LeadershipGrace()/5, slowPing)
		}
	}
	return slowPing
}
