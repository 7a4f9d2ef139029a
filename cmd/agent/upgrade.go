package agent

import (
	"context"
	"os"
	"sync"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

// upgrader keeps the agent on its model's build.
type upgrader struct {
	builds.Follower
	link *uplink.Link
	// installed is closed once the hook tools are of the build that is running.
	installed chan struct{}
	once      sync.Once
}

func newUpgrader(in builds.Installation, link *uplink.Link, log *logqueue.Queue, isService bool, end context.CancelCauseFunc) *upgrader {
	u := &upgrader{link: link, installed: make(chan struct{}), Follower: builds.Follower{
		Installation: in, Supervised: isService || os.Getenv(local.BootIDEnv) != "", Logger: log.Logger("reeve.upgrader"),
		Next: link.NextBuild, Chunk: link.ReadBuild, Pause: link.Pause, End: func() { end(nil) },
	}}
	if !in.OnTrial() {
		u.once.Do(func() { close(u.installed) })
	}
	return u
}

func (u *upgrader) run(ctx context.Context, _ *worker.Group) error {
	if _, err := u.link.Await(ctx, func(r replica.Replica) bool { return r.Machine.Address != "" }); err != nil {
		return err
	}
	if err := u.Prove(); err != nil {
		return err
	}
	u.once.Do(func() { close(u.installed) })
	return u.Run(ctx)
}

func (u *upgrader) awaitInstalled(ctx context.Context) error {
	select {
	case <-u.installed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
