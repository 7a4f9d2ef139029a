package initd

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// lifelineFD is the monitor's end of a pipe from the init. A byte asks for a
// clean stop. Its closing, which even SIGKILL brings about, asks for a halt.
const lifelineFD = 4

// monitorSlack is how much longer than the daemon the monitor may take to stop.
const monitorSlack = 5 * time.Second

// runInit starts the monitor, passes on requests to stop, and cleans up if the
// monitor did not.
func runInit(dir string, cfg Config, reply *os.File) error {
	r, err := newReaper(unix.O_CREAT)
	if err != nil {
		return err
	}
	if won, err := r.lock.try(slotUp); err != nil {
		return err
	} else if !won {
		fmt.Fprint(reply, replyRunning)
		return nil
	}
	if err := r.lock.take(slotInit); err != nil {
		return err
	}

	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return errors.Annotate(err, "cannot make a pipe")
	}
	defer lifeline.Close()
	// SIGCONT, because a frozen monitor must wake to see that the init is gone.
	monitor, err := spawn("/proc/self/exe", []string{monitorName, dir}, syscall.SIGCONT, 0, 1, 2, reply.Fd(), theirs.Fd())
	theirs.Close()
	if err != nil {
		return err
	}
	reply.Close()

	trouble := awaitMonitor(r, monitor, lifeline, cfg.Grace+monitorSlack)
	r.lock.release(slotUp)
	err = r.killAll()
	if trouble != "" {
		log := logFile{limit: logLimit}
		defer log.close()
		note(&log, "%s; the instance has stopped", trouble)
	}
	if err == nil {
		endBoot()
	}
	return err
}

// awaitMonitor returns when the monitor has ended or has run out of time, and
// says what went wrong if the monitor could not.
func awaitMonitor(r *reaper, monitor int, lifeline *os.File, patience time.Duration) (trouble string) {
	var overdue <-chan time.Time
	for {
		select {
		case <-r.exits:
			if status, ended := r.reap()[monitor]; ended && status.Signaled() {
				return "the monitor " + describe(status)
			} else if ended {
				return ""
			}
		case sig := <-r.stops:
			r.lock.release(slotUp)
			if sig == haltSignal {
				lifeline.Close()
			} else {
				_, _ = lifeline.Write([]byte{0})
			}
			_ = syscall.Kill(monitor, syscall.SIGCONT)
			if overdue == nil {
				overdue = time.After(patience)
			}
		case <-overdue:
			return "the monitor did not stop in time"
		}
	}
}
