package chaos

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/reeve-project/reeve/test/dbprobe"
)

// host is a local instance.
type host struct {
	// name is for people. Only a host that lasts the whole test has machine, address and group.
	name, dir        string
	machine, address string
	group            int
	// db is a controller's.
	db *dbprobe.Probe
}

// The files that name a host's processes.
const (
	initProcess   = "init.pid"
	daemonProcess = "daemon.pid"
	mongodProcess = "controller/db/db/mongod.lock"
)

// process returns one of the host's, or nil if it is not running.
func (h *host) process(file string) *os.Process {
	text, _ := os.ReadFile(filepath.Join(h.dir, file))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil
	}
	// The file may be stale, so the process is pinned first, and then identified.
	p, _ := os.FindProcess(pid)
	if cmdline, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline"); !strings.Contains(string(cmdline), h.dir) {
		return nil
	}
	return p
}

// kill reports whether there was such a process.
func (h *host) kill(file string) bool {
	p := h.process(file)
	return p != nil && p.Kill() == nil
}

// freeze stops those of the processes that are running. It returns nil if none is.
func (c *cluster) freeze(h *host, files ...string) (thaw func()) {
	var frozen []*os.Process
	for _, file := range files {
		if p := h.process(file); p != nil && p.Signal(syscall.SIGSTOP) == nil {
			frozen = append(frozen, p)
		}
	}
	if frozen == nil {
		return nil
	}
	thaw = sync.OnceFunc(func() {
		for _, p := range frozen {
			_ = p.Signal(syscall.SIGCONT) // It may have been killed meanwhile.
		}
	})
	c.T.Cleanup(thaw)
	return thaw
}

// powerOff ends all of a host's processes at once. It returns nil if it is off already.
func (c *cluster) powerOff(h *host) (boot func()) {
	if !h.kill(initProcess) {
		return nil
	}
	return func() {
		id := filepath.Base(h.dir)
		start := func() error {
			ctx, cancel := context.WithTimeout(context.Background(), c.Patience)
			defer cancel()
			for c.cloud.Running(id) && ctx.Err() == nil {
				pause(ctx, c.Poll)
			}
			_, err := c.cloud.Boot(ctx, id)
			return err
		}
		var err error
		if isolated {
			err = asGroup(h.group, start)
		} else {
			err = start()
		}
		if err != nil {
			c.T.Errorf("cannot boot %s: %v", h.name, err)
		}
	}
}

// pause lets time pass, and reports whether ctx is still live. The length of a fault
// is part of the scenario, and real processes have only the real clock.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
