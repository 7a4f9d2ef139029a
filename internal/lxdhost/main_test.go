package lxdhost

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/network"
)

const (
	hostMAC = "02:00:00:00:00:05"
	// controller is beyond the host's gateway.
	controller = "172.16.0.1:17070"
	rootEnv    = "LXDHOST_TEST_ROOT"
)

var onEth0 = network.NIC{Link: network.Link{Address: netip.MustParsePrefix("10.0.0.200/24")}, HostMAC: hostMAC}

// TestMain also serves as the agent, which the tests run in a namespace and kill.
// It is given how long to wait for a proof, or nothing if it is only to start.
func TestMain(m *testing.M) {
	root := os.Getenv(rootEnv)
	if root == "" {
		os.Exit(m.Run())
	}
	os.Setenv("AGENT_PID", strconv.Itoa(os.Getpid()))
	h := newHost(Config{Dir: filepath.Join(root, "agent"), Logger: loggo.GetLogger("test"), Controllers: func() []string { return []string{controller} }}, root)
	if h.guard.patience, _ = time.ParseDuration(os.Args[1]); h.guard.patience > 0 {
		bridge, err := h.bridge(context.Background(), onEth0)
		if err != nil {
			fmt.Print(err)
			os.Exit(1)
		}
		fmt.Print(bridge.Name)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func putFile(t testing.TB, path, content string) {
	t.Helper()
	// A file that is open for writing while another test forks cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))
}

func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func wantWords(t testing.TB, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from:\n%s", word, got)
		}
	}
}

// namespace is a thread with a network of its own, which its sockets and children share.
type namespace struct {
	t    *testing.T
	path string
	work chan func()
}

func newNamespace(t *testing.T) *namespace {
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("needs iproute2")
	}
	n := &namespace{t: t, work: make(chan func())}
	t.Cleanup(func() { close(n.work) })
	go func() {
		runtime.LockOSThread() // It ends with the goroutine.
		for do := range n.work {
			do()
		}
	}()
	var err error
	n.do(func() {
		err, n.path = syscall.Unshare(syscall.CLONE_NEWNET), fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), syscall.Gettid())
	})
	if err != nil {
		t.Skipf("making a network namespace needs root: %v", err)
	}
	return n
}

func (n *namespace) do(work func()) {
	done := make(chan struct{})
	n.work <- func() { work(); close(done) }
	<-done
}

func (n *namespace) try(cmd *exec.Cmd) (text string, err error) {
	n.do(func() {
		var out []byte
		out, err = cmd.CombinedOutput()
		text = string(out)
	})
	return text, err
}

func (n *namespace) sh(script string) string {
	n.t.Helper()
	out, err := n.try(exec.Command("sh", "-ec", script))
	if err != nil {
		n.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

// site is a host, joined by its eth0 to a router that has the controller behind it.
type site struct {
	*namespace
	router   *namespace
	listener net.Listener
	root     string
}

func newSite(t *testing.T) *site {
	s := &site{namespace: newNamespace(t), router: newNamespace(t), root: t.TempDir()}
	s.sh(`ip -batch - <<END
		link add eth0 address ` + hostMAC + ` mtu 1400 type veth peer name down0 netns ` + s.router.path + `
		link set eth0 up
		link add eth1 up type veth peer name idle
		link set idle up
		address add 10.0.0.5/24 broadcast + dev eth0
		address add 10.0.0.6/24 dev eth0
		address add fd00::5/64 dev eth0 nodad
		address add 10.1.0.5/24 dev eth1
		route add default via 10.0.0.1 proto static
		route add default via fd00::1 metric 50
		route add 192.168.9.1 dev eth0
		route add 192.168.0.0/24 via 192.168.9.1 src 10.0.0.6 mtu 1300 table 7
		route add 192.168.1.0/24 nexthop via 10.0.0.2 weight 2 nexthop via 10.1.0.2
END`)
	s.router.sh(`ip link set down0 up; ip link set lo up; ip address add 10.0.0.1/24 dev down0; ip address add 172.16.0.1 dev lo`)
	var err error
	s.router.do(func() { s.listener, err = net.Listen("tcp", controller) })
	must(t, err)
	t.Cleanup(func() { s.listener.Close() })
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

// standIn puts a script on the agent's PATH.
func (s *site) standIn(name, script string) { putFile(s.t, s.path("bin/"+name), "#!/bin/sh\n"+script) }

func (s *site) agent(patience string) *exec.Cmd {
	self, err := os.Executable()
	must(s.t, err)
	cmd := exec.Command(self, patience)
	cmd.Env = append(os.Environ(), rootEnv+"="+s.root, "PATH="+s.path("bin")+":"+os.Getenv("PATH"))
	return cmd
}

// state is all of the network that a change must carry over, or put back.
func (s *site) state() string {
	return s.sh(`{ ip -o address show scope global | cut -d' ' -f2-; ip -o link | grep -o 'br-[a-z0-9]*:\|master [^ ]*' || true
		ip -o route show table all; } | grep -v 'table local\|fe80::' | sed 's/ linkdown//g' | tr -s ' ' | sort`)
}

func (s *site) wantState(when, want string) {
	s.t.Helper()
	if got := s.state(); got != want {
		s.t.Fatalf("%s, the network is:\n%swant:\n%s", when, got, want)
	}
	s.wantReach(s.namespace, controller)
}

func (s *site) wantReach(from *namespace, address string) {
	s.t.Helper()
	var conn net.Conn
	var err error
	from.do(func() { conn, err = net.DialTimeout("tcp", address, time.Minute) })
	must(s.t, err)
	conn.Close()
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	must(s.t, eventually(s.t.Context(), time.Minute, func(context.Context) error {
		if !done() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	}))
}

func (s *site) awaitGuard() {
	s.t.Helper()
	s.await("the guard has finished", func() bool { return !exists(s.path("agent/lxd-host/trial")) })
}
