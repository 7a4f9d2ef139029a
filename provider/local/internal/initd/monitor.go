package initd

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/juju/errors"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
	// healthyRun is how long a daemon must last for its past to be forgiven.
	healthyRun = 10 * time.Second
)

// backoff holds the wait before the next restart.
type backoff struct{ next time.Duration }

// after returns how long to wait after a daemon that ran for so long.
func (b *backoff) after(ran time.Duration) time.Duration {
	if ran >= healthyRun {
		b.next = 0
	}
	wait := b.next
	b.next = min(max(2*wait, firstBackoff), maxBackoff)
	return wait
}

// monitor keeps the daemon running.
type monitor struct {
	*reaper
	dir    string
	spec   Daemon
	grace  time.Duration
	output *os.File // of the daemon, and of the monitor's own notes

	daemon  int // its pid, or 0 while there is none
	started time.Time
	idle    bool // the daemon has been uninstalled
}

func runMonitor(dir string, cfg Config, reply *os.File) error {
	initPID := os.Getppid()
	r, err := newReaper(0)
	if err != nil {
		return err
	}
	if err := r.lock.take(slotMonitor); err != nil {
		return err
	}
	m := &monitor{reaper: r, dir: dir, grace: cfg.Grace}
	// Look only now: whoever removes the folder later will see the lock or set
	// off the watch.
	deletions, watchErr := watchDeletions()
	if m.evicted() {
		return fmt.Errorf("its folder %s is gone", dir)
	}
	if m.spec, err = cfg.Daemon(dir); err != nil {
		return err
	}
	if err := beginBoot(); err != nil {
		return err
	}
	writePID(initPIDName, initPID)
	writePID(monitorPIDName, os.Getpid())

	output, flush, err := openOutput()
	if err != nil {
		return err
	}
	defer flush()
	m.output = output
	if watchErr != nil {
		note(output, "deleting the folder will not stop this instance: %v", watchErr)
	}
	stop, halt := watchLifeline()
	if err := m.start(); err != nil {
		return err
	}
	fmt.Fprint(reply, replyStarted)
	reply.Close()

	why := m.supervise(stop, halt, deletions)
	if err := m.killAll(); err != nil {
		note(output, "%v", err)
		return err
	}
	endBoot()
	note(output, "the instance has stopped: %s", why)
	return nil
}

// supervise restarts the daemon until the instance must end, and says why.
func (m *monitor) supervise(stop, halt <-chan struct{}, deletions <-chan os.Signal) (why string) {
	const folderGone = "its folder is gone"
	var (
		delay   backoff
		restart <-chan time.Time
		overdue <-chan time.Time // set once a clean stop has begun
	)
	retry := func(what string) {
		if m.retired() {
			return
		}
		wait := delay.after(time.Since(m.started))
		note(m.output, "%s; restarting in %v", what, wait)
		restart = time.After(wait)
	}
	terminate := func() {
		if overdue != nil {
			return
		}
		overdue = time.After(m.grace)
		if m.daemon != 0 {
			_ = syscall.Kill(m.daemon, syscall.SIGTERM)
			_ = syscall.Kill(m.daemon, syscall.SIGCONT)
		}
	}
	for overdue == nil || m.daemon != 0 {
		select {
		case <-m.exits:
			if status, ended := m.reap()[m.daemon]; ended {
				m.daemon = 0
				switch {
				case overdue != nil:
				case status.ExitStatus() == RebootStatus:
					if err := m.reboot(); err != nil {
						return fmt.Sprintf("it could not reboot: %v", err)
					}
					retry("the instance has rebooted")
				default:
					retry("the daemon " + describe(status))
				}
			}
		case <-restart:
			if m.evicted() {
				return folderGone
			}
			if err := m.start(); err != nil {
				retry(err.Error())
			}
		case <-deletions:
			if m.evicted() {
				return folderGone
			}
			// A daemon that is installed anew arrives by a rename, which counts as one.
			if m.idle && overdue == nil && m.installed() {
				m.idle, restart = false, time.After(0)
			}
		case sig := <-m.stops:
			if sig == haltSignal {
				return "it was halted"
			}
			terminate()
		case <-stop:
			terminate()
		case <-halt:
			return "its init was halted or killed"
		case <-overdue:
			return fmt.Sprintf("the daemon was killed %v after it was asked to stop", m.grace)
		}
	}
	return "it was asked to"
}

// reboot ends all that the daemon has left behind, and begins a new boot.
func (m *monitor) reboot() error {
	if err := m.killAll(); err != nil {
		return err
	}
	return renewBoot()
}

// start starts the daemon, unless that has been uninstalled.
func (m *monitor) start() (err error) {
	if m.retired() {
		return nil
	}
	m.started = time.Now()
	out := m.output.Fd()
	if m.daemon, err = spawn(m.spec.Argv[0], m.spec.Argv, syscall.SIGKILL, 0, out, out); err != nil {
		return err
	}
	writePID(daemonPIDName, m.daemon)
	return nil
}

// retired reports whether the daemon has been uninstalled, and logs it if so.
func (m *monitor) retired() bool {
	if m.installed() || m.evicted() {
		return false
	}
	m.idle = true
	_ = os.Remove(daemonPIDName)
	note(m.output, "%s is gone; the instance runs on without a daemon", m.spec.Home)
	return true
}

func (m *monitor) installed() bool {
	_, err := os.Lstat(m.spec.Home)
	return !errors.Is(err, fs.ErrNotExist)
}

// evicted reports whether the instance can no longer be found by its folder.
func (m *monitor) evicted() bool {
	return !isHere(m.dir) || fileID(lockName) != m.lock.id
}

// watchLifeline reports what the init asks for.
func watchLifeline() (stop, halt <-chan struct{}) {
	syscall.CloseOnExec(lifelineFD)
	_ = syscall.SetNonblock(lifelineFD, true) // Saves a thread.
	lifeline := os.NewFile(lifelineFD, "lifeline")
	stopc, haltc := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(haltc)
		if _, err := lifeline.Read(make([]byte, 1)); err == nil {
			stopc <- struct{}{}
			_, _ = io.Copy(io.Discard, lifeline)
		}
	}()
	return stopc, haltc
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return fmt.Sprintf("ended on signal %d (%v)", status.Signal(), status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}
