package mongod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/disk"
)

// stopTimeout is how long mongod gets to obey each signal. Killing it loses
// nothing that it has acknowledged, and only makes the next start slower.
const stopTimeout = 20 * time.Second

// Process is a running mongod, started or adopted. Its methods may be called
// repeatedly and from any goroutine.
type Process struct {
	proc    *os.Process
	logPath string

	stopping atomic.Bool
	done     chan struct{}
	err      error // Why it ended; set before done is closed.
}

func newProcess(logPath string) *Process {
	return &Process{logPath: logPath, done: make(chan struct{})}
}

// PID returns the process's id.
func (p *Process) PID() int { return p.proc.Pid }

// Signal sends sig to mongod, and never to a later process with the same id.
func (p *Process) Signal(sig os.Signal) error { return p.proc.Signal(sig) }

// Wait returns when mongod has ended or, leaving it running, when ctx has. The
// error is nil only if Stop ended it, and otherwise quotes mongod's last fatal
// log line, if it left one.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stop asks mongod to shut down, kills it if it takes too long, and returns
// when it has ended. It fails only if mongod is still there.
func (p *Process) Stop() error { return p.stop(stopTimeout) }

func (p *Process) stop(grace time.Duration) error {
	p.stopping.Store(true)
	// A frozen process acts on SIGTERM only once it is continued.
	if p.signalAndWait(grace, syscall.SIGTERM, syscall.SIGCONT) == nil {
		return nil
	}
	return errors.Annotatef(p.signalAndWait(stopTimeout, syscall.SIGKILL), "cannot stop mongod (process %d)", p.PID())
}

func (p *Process) signalAndWait(timeout time.Duration, signals ...os.Signal) error {
	for _, sig := range signals {
		if err := p.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	select {
	case <-p.done:
		return nil
	case <-time.After(timeout):
		return errors.Errorf("still running after %v; check the disk under %s", timeout, p.logPath)
	}
}

// await returns nil once ready does, or the reason that it never will.
func (p *Process) await(ctx context.Context, ready func() bool) error {
	tick := time.NewTicker(startPoll)
	defer tick.Stop()
	for !ready() {
		select {
		case <-tick.C:
		case <-p.done:
			return p.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// finish records that the process has ended. Only its parent can know how.
func (p *Process) finish(how string) {
	defer close(p.done)
	if p.stopping.Load() {
		return
	}
	msg := "mongod ended"
	if how != "" {
		msg += fmt.Sprintf(" (%s)", how)
	}
	if full := disk.Need(filepath.Dir(p.logPath), disk.Least); full != nil {
		msg += ": " + full.Error() // Its last words had nowhere to go.
	} else if words := lastWords(readTail(p.logPath, tailSize), time.Now()); words != "" {
		msg += ": " + words
	}
	p.err = errors.Errorf("%s; see %s", msg, p.logPath)
}
