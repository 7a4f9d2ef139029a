package worker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
)

const defaultResetAfter = time.Minute

// Slot runs one worker's successive instances and keeps their history, for the
// log and for [ReportSlots]. It is what a [Runner] and a dependency engine have
// in common; they decide when to run the next instance.
//
// One goroutine drives a slot. Reports may be taken from any.
type Slot struct {
	Name    string
	Logger  loggo.Logger
	Backoff Backoff
	// ResetAfter is how long an instance must run for the trouble before it to
	// be forgiven (a minute if zero).
	ResetAfter time.Duration

	failures int  // in a row
	bounces  int  // in a row
	repeats  int  // of the last error
	alarmed  bool // the log's last word on this worker is an error

	mu       sync.Mutex
	report   Report
	instance context.Context // of the instance that is starting or running, if any
	reporter Reporter
}

// Run starts an instance and waits for it, killing it when ctx ends. It returns
// the error of start or of the instance. The context given to start bounds only
// the start.
func (s *Slot) Run(ctx context.Context, start func(context.Context) (Worker, error)) error {
	s.update(func() { s.instance, s.report.State = ctx, StateStarting })
	defer s.update(func() { s.instance, s.reporter = nil, nil })

	return unlessCancelled(ctx, Protect(func() error {
		w, err := launch(ctx, start)
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return Stop(w)
		}
		began := s.started(w)
		err = Run(ctx, w)
		if time.Since(began) >= cmp.Or(s.ResetAfter, defaultResetAfter) {
			s.failures, s.bounces, s.repeats = 0, 0, 0
		}
		return err
	}))
}

func launch(ctx context.Context, start func(context.Context) (Worker, error)) (Worker, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := start(ctx)
	if err == nil && w == nil {
		err = errors.New("start returned neither a worker nor an error")
	}
	return w, err
}

func (s *Slot) started(w Worker) time.Time {
	now := time.Now()
	s.update(func() {
		s.report.State, s.report.StartedAt = StateStarted, now
		s.report.StartCount++
		s.reporter, _ = w.(Reporter)
	})
	if s.alarmed {
		s.alarmed = false
		s.Logger.Infof("worker %q started again", s.Name)
	} else {
		s.Logger.Debugf("worker %q started", s.Name)
	}
	return now
}

// Failed records and logs a failure, and returns the delay before the next try.
func (s *Slot) Failed(err error) time.Duration {
	s.failures++
	delay := s.Backoff.Delay(s.failures)
	s.log(loggo.ERROR, fmt.Sprintf("failed, restarting in %v", delay.Round(time.Millisecond)), err)
	return delay
}

// FailedToStop records and logs the error of an instance that had been asked to
// stop. It does not lengthen the backoff.
func (s *Slot) FailedToStop(err error) {
	s.log(loggo.WARNING, "did not stop cleanly", err)
}

// Bounced counts a restart that the instance asked for, and returns how many
// have come in quick succession.
func (s *Slot) Bounced() int {
	s.bounces++
	return s.bounces
}

// Record puts err in the slot's report without logging it.
func (s *Slot) Record(err error) {
	line := oneLine(err)
	s.update(func() {
		if line != s.report.LastError {
			s.repeats = 0
		}
		s.report.LastError, s.report.LastErrorAt = line, time.Now()
	})
	s.repeats++
}

// log records err, and logs it the 1st, 10th, 100th... time in a row that it
// is seen, so that a long outage neither floods the log nor vanishes from it.
func (s *Slot) log(level loggo.Level, what string, err error) {
	s.Record(err)
	switch {
	case s.repeats == 1:
		s.Logger.Logf(level, "worker %q %s: %v", s.Name, what, err)
	case isPowerOfTen(s.repeats):
		s.Logger.Logf(level, "worker %q %s: %s (%d times in a row)", s.Name, what, oneLine(err), s.repeats)
	default:
		return
	}
	s.alarmed = true
}

func isPowerOfTen(n int) bool {
	for n >= 10 && n%10 == 0 {
		n /= 10
	}
	return n == 1
}

// Pause waits for d, showing its end in the report as the next retry. The end
// of ctx, or a receive from wake (which may be nil), cuts it short.
func (s *Slot) Pause(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	s.update(func() { s.report.NextRetry = time.Now().Add(d) })
	defer s.update(func() { s.report.NextRetry = time.Time{} })
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-wake:
	}
}

func (s *Slot) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// snapshot returns the slot's part of the report, and whom to ask for the rest.
func (s *Slot) snapshot() (Report, Reporter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	report := s.report
	switch {
	case s.instance == nil:
		report.State = StateStopped
	case s.instance.Err() != nil:
		report.State = StateStopping
	}
	return report, s.reporter
}
