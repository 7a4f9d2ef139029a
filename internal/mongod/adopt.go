package mongod

import (
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/proc"
)

// errGone says that the mongod that was found has ended, making way for another.
const errGone = errors.ConstError("the running mongod has gone")

// adopt takes charge of the mongod that holds lock, once it accepts
// connections. The error is NotFound if there is none to be seen.
func adopt(ctx context.Context, cfg Config, lock *os.File) (*Process, error) {
	lockInfo, err := lock.Stat()
	if err != nil {
		return nil, err
	}
	pid, err := findRunning(lockInfo)
	if err != nil {
		return nil, err
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil, errGone
	} else if err != nil {
		return nil, errors.Annotatef(err, "cannot watch running process %d (this needs Linux 5.3 or later)", pid)
	}
	p := newProcess(cfg.path(logFile))
	p.proc, _ = os.FindProcess(pid) // On Linux it cannot fail, and pins the process.
	// Look again now that the process is pinned: its id may have been reused.
	args, ok := holderArgs(pid, lockInfo)
	if !ok {
		_ = unix.Close(fd)
		return nil, errGone
	}
	go func() {
		awaitExit(fd)
		p.finish("")
	}()

	if !cfg.describes(args) {
		if err := p.Stop(); err != nil {
			return nil, err
		}
		return nil, errGone
	}
	if err := p.await(ctx, func() bool { return accepts(ctx, cfg) }); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, errGone
	}
	return p, nil
}

// findRunning returns the id of the mongod that inherited the lock.
func findRunning(lock os.FileInfo) (int, error) {
	pids, err := proc.Scan(func(pid int) bool {
		_, ok := holderArgs(pid, lock)
		return ok
	})
	if err != nil {
		return 0, err
	} else if len(pids) == 0 {
		return 0, errors.NotFoundf("running mongod")
	}
	return pids[0], nil
}

// holderArgs returns a process's arguments if it is a mongod that holds the
// lock. Comparing files, not paths, sees through any spelling of the folder.
func holderArgs(pid int, lock os.FileInfo) ([]string, bool) {
	cmdline, _ := os.ReadFile(proc.Path(pid, "cmdline"))
	args := strings.Split(string(cmdline), "\x00")
	if !slices.Contains(args, replicaSetArg) {
		return nil, false
	}
	held, err := os.Stat(proc.Path(pid, "fd/3")) // The first of exec's ExtraFiles.
	return args, err == nil && os.SameFile(held, lock)
}

// describes reports whether a mongod running on c.Dir with these arguments can
// be reached and logged in to as c says. A key file that cannot be read proves
// nothing, and is no reason to stop a database.
func (c Config) describes(args []string) bool {
	for _, arg := range c.listenArgs() {
		if !slices.Contains(args, arg) {
			return false
		}
	}
	key, err := os.ReadFile(c.path(keyFile))
	return err != nil || string(key) == c.Key
}

func accepts(ctx context.Context, cfg Config) bool {
	dialer := net.Dialer{Timeout: time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(cfg.Address, strconv.Itoa(cfg.Port)))
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// awaitExit blocks until the process behind pidfd has ended, then closes pidfd.
func awaitExit(pidfd int) {
	defer unix.Close(pidfd)
	fds := []unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}
	for {
		// With no timeout, poll fails only for reasons that pass.
		if _, err := unix.Poll(fds, -1); err == nil {
			return
		}
	}
}
