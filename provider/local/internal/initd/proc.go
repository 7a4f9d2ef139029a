package initd

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/proc"
)

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// children lists this process's children, zombies included.
func children() ([]int, error) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	if errors.Is(err, unix.ECHILD) {
		return nil, nil
	}
	if pids, err := childrenOfThreads(); err == nil {
		return pids, nil
	}
	return childrenByScan()
}

// childrenOfThreads needs a kernel with CONFIG_PROC_CHILDREN.
func childrenOfThreads() ([]int, error) {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return nil, err
	}
	var pids []int
	for _, thread := range threads {
		list, err := os.ReadFile("/proc/self/task/" + thread.Name() + "/children")
		if err != nil {
			return nil, err
		}
		pids = append(pids, proc.IDs(strings.Fields(string(list)))...)
	}
	return pids, nil
}

// childrenByScan works anywhere, but looks at every process on the host.
func childrenByScan() ([]int, error) {
	self := strconv.Itoa(os.Getpid())
	return proc.Scan(func(pid int) bool {
		stat, _ := os.ReadFile(proc.Path(pid, "stat"))
		// "pid (name) state ppid ...", where the name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		return len(fields) > 1 && string(fields[1]) == self
	})
}
