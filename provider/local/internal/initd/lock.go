package initd

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

const lockName = "reeve-init.lock"

// A slot is one byte of the lock file.
type slot int64

const (
	// slotUp is held by the init that won the boot, until it begins to stop.
	slotUp slot = iota
	// slotInit and slotMonitor are held to the end, and so make a new boot
	// wait for the last one's clean-up.
	slotInit
	slotMonitor
)

// lockFile uses POSIX record locks, because the kernel names their holder and
// children do not inherit them. The price: closing any descriptor of the file
// drops the process's locks, so a holder must never open it a second time.
type lockFile struct {
	fd int
	id string
}

func openLock(dir string, flags int) (lockFile, error) {
	path := filepath.Join(dir, lockName)
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return lockFile{}, &os.PathError{Op: "open", Path: path, Err: err}
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		_ = unix.Close(fd)
		return lockFile{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return lockFile{fd: fd, id: statID(&st)}, nil
}

func (l lockFile) close() { _ = unix.Close(l.fd) }

func (l lockFile) fcntl(cmd int, kind int16, s slot) (unix.Flock_t, error) {
	for {
		lk := unix.Flock_t{Type: kind, Whence: io.SeekStart, Start: int64(s), Len: 1}
		if err := unix.FcntlFlock(uintptr(l.fd), cmd, &lk); !errors.Is(err, unix.EINTR) {
			return lk, errors.Annotatef(err, "cannot use %s", lockName)
		}
	}
}

// take waits for a slot.
func (l lockFile) take(s slot) error {
	_, err := l.fcntl(unix.F_SETLKW, unix.F_WRLCK, s)
	return err
}

// try takes a slot if it is free.
func (l lockFile) try(s slot) (bool, error) {
	_, err := l.fcntl(unix.F_SETLK, unix.F_WRLCK, s)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return false, nil
	}
	return err == nil, err
}

func (l lockFile) release(s slot) { _, _ = l.fcntl(unix.F_SETLK, unix.F_UNLCK, s) }

// holders lists the other processes that hold any of the slots. One that is
// outside the caller's pid namespace has a pid of zero or less.
func (l lockFile) holders(slots ...slot) ([]int, error) {
	var pids []int
	for _, s := range slots {
		lk, err := l.fcntl(unix.F_GETLK, unix.F_WRLCK, s)
		if err != nil {
			return nil, err
		}
		if lk.Type != unix.F_UNLCK && !slices.Contains(pids, int(lk.Pid)) {
			pids = append(pids, int(lk.Pid))
		}
	}
	return pids, nil
}

// holdersIn is holders for an outsider. An instance that never booted has none.
func holdersIn(dir string, slots ...slot) ([]int, error) {
	l, err := openLock(dir, unix.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer l.close()
	return l.holders(slots...)
}

// keepers lists the inits and monitors of the instance in dir.
func keepers(dir string) ([]int, error) {
	return holdersIn(dir, slotUp, slotInit, slotMonitor)
}

func isKeeper(dir string, pid int) bool {
	pids, _ := keepers(dir)
	return slices.Contains(pids, pid)
}

func isUp(dir string) bool {
	pids, _ := holdersIn(dir, slotUp)
	return len(pids) > 0
}

// Running reports whether the instance in dir has an init or a monitor. Once it
// turns false, they have ended the instance's other processes.
func Running(dir string) bool {
	pids, _ := keepers(dir)
	return len(pids) > 0
}
