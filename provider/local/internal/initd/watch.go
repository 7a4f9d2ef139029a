package initd

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// From <linux/fcntl.h>.
const (
	dnDelete    = 0x8
	dnMultishot = 0x80000000
)

// watchDeletions signals whenever an entry leaves the working directory, for
// the life of the process.
//
// It prefers dnotify, because a user gets only 128 inotify descriptors by
// default, and a large model would leave none for anything else.
func watchDeletions() (<-chan os.Signal, error) {
	c := make(chan os.Signal, 1)
	if dnotify(".", c) == nil {
		return c, nil
	}
	return c, inotify(".", c)
}

func dnotify(dir string, c chan<- os.Signal) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	signal.Notify(c, unix.SIGIO)
	if _, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_NOTIFY, dnDelete|dnMultishot); errno != 0 {
		_ = unix.Close(fd)
		return os.NewSyscallError("fcntl", errno)
	}
	return nil
}

func inotify(dir string, c chan<- os.Signal) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("inotify_init", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_DELETE|unix.IN_MOVED_FROM); err != nil {
		events.Close()
		return os.NewSyscallError("inotify_add_watch", err)
	}
	go func() {
		buf := make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1)
		for {
			if _, err := events.Read(buf); err != nil {
				return
			}
			c <- unix.SIGIO
		}
	}()
	return nil
}
