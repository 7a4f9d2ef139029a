package bootstrap

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker"
)

const (
	checkEvery = 250 * time.Millisecond
	// maxSilence is generous: a controller listens before it does anything slow.
	maxSilence = 30 * time.Second
	// maxMongodFailures allows for a failure that a restart mends.
	maxMongodFailures = 3
	logTailLines      = 10
)

// awaitReady returns once the controller on instance serves its own model, or
// as soon as it is plain that it never will.
func (h *Host) awaitReady(ctx context.Context, c clientstore.Controller, instance provider.Instance, timeout time.Duration) error {
	const ready = errors.ConstError("ready")
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	startup := startup{heard: time.Now()}
	group, groupCtx := errgroup.WithContext(limited)
	group.Go(func() error {
		// The controller holds this call until it is ready, so only the first
		// moments, before it listens, need quick retries.
		backoff := worker.Backoff{Min: 2 * time.Millisecond, Max: 25 * time.Millisecond}
		for n := 1; ; n++ {
			_, err := callOnce(groupCtx, c.APIInfo(instance.Tags.Model), params.GetStatus, params.StatusArgs{})
			if err == nil {
				return ready
			} else if !api.IsOutage(err) {
				return err
			}
			if err := worker.Sleep(groupCtx, backoff.Delay(n)); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		for worker.Sleep(groupCtx, checkEvery) == nil {
			if !h.cloud.Running(instance.ID) {
				return errors.New("its instance has stopped")
			}
			if report, err := callOnce(groupCtx, c.APIInfo(""), params.ControllerReport, params.None{}); err == nil {
				startup.observe(report, time.Now())
			}
			if err := startup.hopeless(time.Now()); err != nil {
				return err
			}
		}
		return groupCtx.Err()
	})

	err := group.Wait()
	switch {
	case errors.Is(err, ready):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("it was not ready after %v%s", timeout, startup.trouble())
	}
	if startup.trouble() == "" {
		h.showLog(instance.ID)
	}
	return errors.Annotate(err, "the controller did not start")
}

// callOnce makes a call on a connection of its own, with no second try.
func callOnce[P, R any](ctx context.Context, info api.Info, m params.Method[P, R], args P) (result R, err error) {
	conn, err := api.Dial(ctx, info, nil)
	if err != nil {
		return result, err
	}
	defer conn.Close()
	return rpc.Call(ctx, conn, m, args)
}

// startup follows a starting controller through its engine reports.
type startup struct {
	heard          time.Time
	workers        map[string]worker.Report
	mongodFailures int
}

func (s *startup) observe(report worker.Report, now time.Time) {
	failedAt := report.Workers["mongod"].LastErrorAt
	if !failedAt.IsZero() && !failedAt.Equal(s.workers["mongod"].LastErrorAt) {
		s.mongodFailures++
	}
	s.heard, s.workers = now, report.Workers
}

// hopeless returns the reason to stop waiting, if there is one.
func (s *startup) hopeless(now time.Time) error {
	switch {
	case s.mongodFailures >= maxMongodFailures:
		return errors.Errorf("its database keeps failing: %s", s.workers["mongod"].LastError)
	case now.Sub(s.heard) > maxSilence:
		return errors.Errorf("it has not answered for %v", maxSilence)
	}
	return nil
}

// trouble returns a clause for each worker that has failed.
func (s *startup) trouble() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.workers)) {
		if cause := s.workers[name].LastError; cause != "" {
			fmt.Fprintf(&text, "; %s: %s", name, cause)
		}
	}
	return text.String()
}

// showLog shows the end of an instance's log, which is about to be removed.
func (h *Host) showLog(id string) {
	data, err := os.ReadFile(h.cloud.LogPath(id))
	if err != nil || len(data) == 0 {
		return
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	lines = lines[max(0, len(lines)-logTailLines):]
	fmt.Fprintf(h.progress, "The controller's log ends:\n  %s\n", strings.Join(lines, "\n  "))
}
