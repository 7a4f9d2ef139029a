package bootstrap

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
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

// errSilent means that a starting controller's API does not answer at all.
const errSilent = errors.ConstError("it has not answered")

// await returns once the controller serves the model, or as soon as it is plain
// that it never will.
func (s *startup) await(ctx context.Context, model api.Info, timeout time.Duration) error {
	const ready = errors.ConstError("ready")
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	controller := model
	controller.ModelUUID, s.heard = "", time.Now()
	group, groupCtx := errgroup.WithContext(limited)
	group.Go(func() error {
		// The controller holds this call until it is ready, so only the first
		// moments, before it listens, need quick retries.
		backoff := worker.Backoff{Min: 2 * time.Millisecond, Max: 25 * time.Millisecond}
		for n := 1; ; n++ {
			_, err := callOnce(groupCtx, model, params.GetStatus, params.StatusArgs{})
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
			if s.running != nil && !s.running() {
				return errors.New("its instance has stopped")
			}
			if report, err := callOnce(groupCtx, controller, params.ControllerReport, params.None{}); err == nil {
				s.observe(report, time.Now())
			}
			if err := s.hopeless(time.Now()); err != nil {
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
		err = fmt.Errorf("it was not ready after %v%s", timeout, s.trouble())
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
	// running may be nil.
	running func() bool

	heard          time.Time
	workers        map[string]worker.Report
	mongodFailures int
	lastFailure    string
}

func (s *startup) observe(report worker.Report, now time.Time) {
	names := []string{"mongod", "controller-state"} // The second loads any backup.
	if _, own := report.Workers["mongod"]; !own {
		// Another's database may be out of reach, or in use by another controller.
		names = []string{"database", "controller-state"}
	}
	for _, name := range names {
		if w := report.Workers[name]; !w.LastErrorAt.IsZero() && !w.LastErrorAt.Equal(s.workers[name].LastErrorAt) {
			s.mongodFailures, s.lastFailure = s.mongodFailures+1, w.LastError
		}
	}
	s.heard, s.workers = now, report.Workers
}

// hopeless returns the reason to stop waiting, if there is one.
func (s *startup) hopeless(now time.Time) error {
	switch {
	case s.mongodFailures >= maxMongodFailures:
		return errors.Errorf("its database keeps failing: %s", s.lastFailure)
	case now.Sub(s.heard) > maxSilence:
		return fmt.Errorf("%w for %v", errSilent, maxSilence)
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

// showTail shows the end of a log, which is about to be removed.
func showTail(w io.Writer, what, log string) {
	if log = strings.TrimSpace(log); log != "" {
		lines := strings.Split(log, "\n")
		fmt.Fprintf(w, "%s ends:\n  %s\n", what, strings.Join(lines[max(0, len(lines)-logTailLines):], "\n  "))
	}
}
