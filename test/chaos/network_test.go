package chaos

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// Every connection between local instances comes from 127.0.0.1. So each host is booted
// under a group of its own, and a connection is marked with the group that opened it.
// An instance that a controller starts meanwhile has that controller's group, and so
// stays on its side of a partition.
const (
	firstGroup = 60000
	marking    = `table ip chaos {
	chain marks { type filter hook output priority 0; }
	chain cuts { type filter hook input priority 0; }
}
add rule ip chaos marks ct state new ct mark set 0
`
)

var groups atomic.Int32

func prepareNetwork() error {
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %w: %s", err, out)
	}
	return nft(exec.Command, marking)
}

func nft(command func(string, ...string) *exec.Cmd, script string) error {
	cmd := command("nft", "-f", "-")
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w %s", err, out)
	}
	return nil
}

// newGroup returns one whose connections are marked.
func newGroup() (int, error) {
	group := firstGroup + int(groups.Add(1))
	return group, nft(exec.Command, fmt.Sprintf("add rule ip chaos marks ct state new meta skgid %d ct mark set %[1]d\n", group))
}

// asGroup runs f on a thread that has a group, which the processes that it starts inherit.
func asGroup(group int, f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // For good, so that the thread ends with the goroutine.
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETGID, uintptr(group), 0, 0); errno != 0 {
			done <- errno
			return
		}
		done <- f()
	}()
	return <-done
}

// cuts are the rules in force, of all the clusters.
var cuts struct {
	sync.Mutex
	rules []string
}

// cut silently drops the packets that match any of the rules, until heal is called.
// They are dropped as they arrive, so their senders go on trying to deliver them.
func (c *cluster) cut(rules ...string) (heal func()) {
	c.editCuts(func(all []string) []string { return append(all, rules...) })
	heal = sync.OnceFunc(func() {
		c.editCuts(func(all []string) []string {
			for _, rule := range rules {
				i := slices.Index(all, rule)
				all = slices.Delete(all, i, i+1)
			}
			return all
		})
	})
	c.T.Cleanup(heal)
	return heal
}

func (c *cluster) editCuts(edit func([]string) []string) {
	if !isolated {
		panic("the host's own firewall is not the tests' to change")
	}
	cuts.Lock()
	defer cuts.Unlock()
	cuts.rules = edit(cuts.rules)
	script := "flush chain ip chaos cuts\n"
	for _, rule := range cuts.rules {
		script += "add rule ip chaos cuts " + rule + " drop\n"
	}
	if err := nft(exec.Command, script); err != nil {
		c.T.Error(err)
	}
}

// around matches all between a host and anything else, clients included.
func around(h *host) []string {
	return []string{
		fmt.Sprintf("ct mark %d ct original ip daddr != %s", h.group, h.address),
		fmt.Sprintf("ct mark != %d ct original ip daddr %s", h.group, h.address),
	}
}

// between matches all between a host and each of some others.
func between(h *host, others ...*host) (rules []string) {
	for _, other := range others {
		if other != h {
			rules = append(rules, opened(h, other), opened(other, h))
		}
	}
	return rules
}

func opened(by, to *host) string {
	return fmt.Sprintf("ct mark %d ct original ip daddr %s", by.group, to.address)
}

// requests matches what a host sends to another's mongod, and replies what comes back.
func requests(by, to *host) string { return fmt.Sprintf("%s tcp dport %d", opened(by, to), to.db.Port) }
func replies(by, to *host) string  { return fmt.Sprintf("%s tcp sport %d", opened(by, to), to.db.Port) }
