package initd

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/proc"
)

// reaper is what the init and the monitor have in common: each adopts the
// orphans below it, and can kill them all.
type reaper struct {
	lock  lockFile
	exits chan os.Signal // a child may have ended
	stops chan os.Signal // someone wants the instance to end
}

func newReaper(lockFlags int) (*reaper, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, errors.Annotate(err, "cannot become a subreaper")
	}
	r := &reaper{exits: make(chan os.Signal, 1), stops: make(chan os.Signal, 4)}
	// Listen before any lock tells outsiders whom to signal.
	signal.Notify(r.exits, syscall.SIGCHLD)
	signal.Notify(r.stops, haltSignal, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var err error
	r.lock, err = openLock(".", unix.O_RDWR|lockFlags)
	return r, err
}

// reap collects the children that have ended.
func (r *reaper) reap() map[int]syscall.WaitStatus {
	ended := map[int]syscall.WaitStatus{}
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			return ended
		}
		ended[pid] = status
	}
}

// killAll ends every descendant, except other instances and processes that it
// has no right to signal.
//
// It signals only its own children, whose pids cannot be reused until it has
// reaped them. As each dies, its children become ours for the next round.
func (r *reaper) killAll() error {
	dying := map[int]bool{} // false for a child that is spared
	for {
		for pid := range r.reap() {
			delete(dying, pid)
		}
		pids, err := children()
		if err != nil {
			return errors.Annotate(err, "cannot list the instance's processes")
		}
		done := true
		for _, pid := range pids {
			if _, seen := dying[pid]; !seen {
				dying[pid] = !r.keepsAnother(pid) && syscall.Kill(pid, syscall.SIGKILL) == nil
			}
			done = done && !dying[pid]
		}
		if done {
			return nil
		}
		select {
		case <-r.exits:
		case <-time.After(100 * time.Millisecond): // A traced child's end is told to its tracer first.
		}
	}
}

// keepsAnother reports whether pid is the init or monitor of another instance,
// booted from inside this one. Its name would be no proof, but its lock is. One
// whose folder is inside this one's is its container, and does not count.
func (r *reaper) keepsAnother(pid int) bool {
	// Pin the folder, lest the process move into ours between the two looks
	// and make us open our own lock.
	fd, err := unix.Open(proc.Path(pid, "cwd"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	dir := fdPath(fd)
	return fileID(dir+"/"+lockName) != r.lock.id && fileID(dir+"/../../"+lockName) != r.lock.id && isKeeper(dir, pid)
}
