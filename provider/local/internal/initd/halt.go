package initd

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// Halt ends the instance in dir at once, frozen or not, and returns when its
// processes are gone.
func Halt(ctx context.Context, dir string) error {
	for {
		// Read this first. If nobody holds a lock afterwards, that boot is over.
		last := readBoot(dir)
		pids, err := keepers(dir)
		if err != nil {
			return err
		}
		if len(pids) == 0 {
			return last.killSurvivors(ctx, dir)
		}
		if slices.Min(pids) <= 0 {
			return errors.New("it runs in another pid namespace; run the command there")
		}
		// Not SIGKILL: these are the only ones that can find the rest.
		if err := end(ctx, pids, func(pid int) bool { return isKeeper(dir, pid) }, haltSignal); err != nil {
			return err
		}
	}
}

// end signals those of the processes that are still ours, and waits for them.
func end(ctx context.Context, pids []int, ours func(pid int) bool, sig syscall.Signal) error {
	var procs []*os.Process
	defer func() {
		for _, p := range procs {
			_ = p.Release()
		}
	}()
	for _, pid := range pids {
		p, err := os.FindProcess(pid)
		if err != nil {
			return err
		}
		// Ask again now that a pidfd pins the process: its pid may have been reused.
		if ours(pid) {
			procs = append(procs, p)
		} else {
			_ = p.Release()
		}
	}
	for _, p := range procs {
		if err := p.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return errors.Annotatef(err, "cannot signal process %d", p.Pid)
		}
		_ = p.Signal(syscall.SIGCONT)
	}
	for _, p := range procs {
		for !awaitExit(p, ours) {
			if err := ctx.Err(); err != nil {
				return errors.Annotatef(err, "process %d has not ended", p.Pid)
			}
			// It may have been frozen again meanwhile.
			for _, p := range procs {
				if ours(p.Pid) {
					_ = p.Signal(syscall.SIGCONT)
				}
			}
		}
	}
	return nil
}

// awaitExit waits a moment for a process that is not our child to end.
func awaitExit(p *os.Process, ours func(pid int) bool) (ended bool) {
	err := p.WithHandle(func(pidfd uintptr) {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 100)
		ended = n > 0
	})
	if err != nil { // It is gone, or the kernel has no pidfds.
		time.Sleep(2 * time.Millisecond)
		return !ours(p.Pid)
	}
	return ended
}
