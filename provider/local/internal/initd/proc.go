package initd

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

func procPath(pid int, file string) string {
	return "/proc/" + strconv.Itoa(pid) + "/" + file
}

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
		pids = append(pids, numbers(strings.Fields(string(list)))...)
	}
	return pids, nil
}

// childrenByScan works anywhere, but looks at every process on the host.
func childrenByScan() ([]int, error) {
	self := strconv.Itoa(os.Getpid())
	return scan(func(pid int) bool {
		stat, _ := os.ReadFile(procPath(pid, "stat"))
		// "pid (name) state ppid ...", where the name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		return len(fields) > 1 && string(fields[1]) == self
	})
}

// hasEnv reports whether a process was started with a NAME=value entry.
func hasEnv(pid int, entry string) bool {
	env, _ := os.ReadFile(procPath(pid, "environ"))
	return slices.Contains(strings.Split(string(env), "\x00"), entry)
}

// scan lists the host's processes that match.
func scan(match func(pid int) bool) ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(numbers(names), func(pid int) bool { return !match(pid) }), nil
}

// numbers returns those of the words that are numbers.
func numbers(words []string) []int {
	var ns []int
	for _, w := range words {
		if n, err := strconv.Atoi(w); err == nil {
			ns = append(ns, n)
		}
	}
	return ns
}
