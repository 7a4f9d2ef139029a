package mongod_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
)

const parentEnv = "MONGOD_TEST_PARENT"

func TestMain(m *testing.M) {
	// No mistake in a test may reach the real download site.
	os.Setenv("REEVE_MONGOD_MIRROR", "http://127.0.0.1:1")
	if config := os.Getenv(parentEnv); config != "" {
		beParent(config)
	}
	os.Exit(m.Run())
}

// beParent starts a mongod, prints its id and waits to be killed.
func beParent(config string) {
	var cfg mongod.Config
	if err := json.Unmarshal([]byte(config), &cfg); err != nil {
		panic(err)
	}
	p, err := mongod.Start(context.Background(), cfg)
	if err != nil {
		panic(err)
	}
	fmt.Println(p.PID())
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = p.Stop()
	os.Exit(1)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got error %v, want one line with %q", err, words)
	}
}

func newConfig(t testing.TB) mongod.Config {
	t.Helper()
	cfg, err := mongodtest.NewConfig(t.TempDir())
	check(t, err)
	return cfg
}

func start(t *testing.T, cfg mongod.Config) *mongod.Process {
	t.Helper()
	p, err := mongod.Start(t.Context(), cfg)
	check(t, err)
	t.Cleanup(func() { kill(p) })
	return p
}

func kill(p *mongod.Process) {
	_ = p.Signal(syscall.SIGKILL)
	_ = p.Stop()
}

// orphan starts a mongod from another process, and then kills that process.
// It returns mongod's id, and a function that waits for mongod to end.
func orphan(t *testing.T, cfg mongod.Config) (pid int, awaitEnd func()) {
	t.Helper()
	config, err := json.Marshal(cfg)
	check(t, err)
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentEnv+"="+string(config))
	parent.Stderr = os.Stderr
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = parent.StdinPipe()
	check(t, err)
	out, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	_, err = fmt.Fscanln(bufio.NewReader(out), &pid)
	check(t, err)

	pidfd, err := unix.PidfdOpen(pid, 0)
	check(t, err)
	awaitEnd = func() {
		eventually(t, "mongod ends", func() bool {
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
			return n == 1
		})
	}
	t.Cleanup(func() {
		_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
		awaitEnd()
		_ = unix.Close(pidfd)
	})
	check(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL))
	_ = parent.Wait()
	return pid, awaitEnd
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func hostPort(cfg mongod.Config) string {
	return net.JoinHostPort(cfg.Address, strconv.Itoa(cfg.Port))
}

func logPath(cfg mongod.Config) string { return filepath.Join(cfg.Dir, "mongod.log") }

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

// command sends {name: 1, $db: "admin"} without logging in, and returns the
// reply's raw bytes.
func command(t *testing.T, cfg mongod.Config, name string) string {
	t.Helper()
	conn, err := net.Dial("tcp", hostPort(cfg))
	check(t, err)
	defer conn.Close()
	sized := func(body string) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(4+len(body)))) + body
	}
	const opMsg = "\x01\x00\x00\x00" + "\x00\x00\x00\x00" + "\xdd\x07\x00\x00" + "\x00\x00\x00\x00" + "\x00"
	_, err = io.WriteString(conn, sized(opMsg+sized("\x10"+name+"\x00\x01\x00\x00\x00"+"\x02$db\x00\x06\x00\x00\x00admin\x00"+"\x00")))
	check(t, err)
	var size uint32
	check(t, binary.Read(conn, binary.LittleEndian, &size))
	reply := make([]byte, size-4)
	_, err = io.ReadFull(conn, reply)
	check(t, err)
	return string(reply)
}

func TestStartsALockedReplicaSetMemberAndStopsItCleanly(t *testing.T) {
	cfg := newConfig(t)
	cfg.Address = "127.31.4.9"
	cfg.Dir = filepath.Join(cfg.Dir, "not yet", "made")
	p := start(t, cfg)

	if reply := command(t, cfg, "hello"); !strings.Contains(reply, "isreplicaset") {
		t.Errorf("it is not waiting to join a replica set: %q", reply)
	}
	if reply := command(t, cfg, "replSetInitiate"); !strings.Contains(reply, "requires authentication") {
		t.Errorf("a local stranger is not refused: %q", reply)
	}
	if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", cfg.Port)); err == nil {
		conn.Close()
		t.Error("it listens on another address too")
	}
	if strings.Contains(read(fmt.Sprintf("/proc/%d/cmdline", p.PID()))+read(logPath(cfg)), cfg.Key) {
		t.Error("the key is in the arguments or the log")
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.Wait(ended); !errors.Is(err, context.Canceled) || !exists(p.PID()) {
		t.Errorf("an abandoned Wait gave %v, or ended mongod", err)
	}

	check(t, p.Signal(syscall.SIGSTOP)) // Even a frozen one.
	check(t, p.Stop())
	check(t, p.Stop())
	check(t, p.Wait(t.Context()))
	if exists(p.PID()) {
		t.Error("it was not reaped")
	}
	if !strings.Contains(read(logPath(cfg)), `"exitCode":0`) {
		t.Error("it did not shut down cleanly")
	}
}

func TestOutlivesItsParentAndIsAdopted(t *testing.T) {
	cfg := newConfig(t)
	cfg.DieWithParent = false
	pid, awaitEnd := orphan(t, cfg)

	link := filepath.Join(t.TempDir(), "another-name")
	check(t, os.Symlink(cfg.Dir, link))
	cfg.Dir = link
	p := start(t, cfg)
	if p.PID() != pid {
		t.Fatalf("got process %d, want %d adopted", p.PID(), pid)
	}
	command(t, cfg, "ping")
	check(t, p.Stop())
	awaitEnd()
}

func TestDiesWithItsParentIfAsked(t *testing.T) {
	_, awaitEnd := orphan(t, newConfig(t))
	awaitEnd()
}

func TestConcurrentStartsShareOneProcess(t *testing.T) {
	cfg := newConfig(t)
	var pids [4]int
	var wg sync.WaitGroup
	for i := range pids {
		wg.Go(func() {
			p, err := mongod.Start(t.Context(), cfg)
			if err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(func() { kill(p) })
			pids[i] = p.PID()
		})
	}
	wg.Wait()
	if pids != [4]int{pids[0], pids[0], pids[0], pids[0]} {
		t.Errorf("got processes %v", pids)
	}
}

func TestAdoptsOnlyTheMongodOfItsOwnFolder(t *testing.T) {
	first, second := newConfig(t), newConfig(t)
	want := []int{start(t, first).PID(), start(t, second).PID()}
	for i, cfg := range []mongod.Config{first, second} {
		if got := start(t, cfg).PID(); got != want[i] {
			t.Errorf("adopted %d, want %d", got, want[i])
		}
	}
	if !exists(want[0]) || !exists(want[1]) {
		t.Error("adopting one stopped the other")
	}
}

func TestReplacesOneThatRunsWithOtherSettings(t *testing.T) {
	cfg := newConfig(t)
	old := start(t, cfg)
	for _, change := range []func(){
		func() { cfg.Port = newConfig(t).Port },
		func() { cfg.Key = "anotherKey" },
	} {
		change()
		p := start(t, cfg)
		if p.PID() == old.PID() {
			t.Fatal("it was adopted")
		}
		wantError(t, old.Wait(t.Context()), "mongod ended (exit status 0)")
		command(t, cfg, "ping")
		old = p
	}
}

func TestACrashIsReportedAndDoesNotTaintTheNextRun(t *testing.T) {
	cfg := newConfig(t)
	started := start(t, cfg)
	adopted := start(t, cfg)
	check(t, unix.Prlimit(started.PID(), unix.RLIMIT_CORE, &unix.Rlimit{}, nil))
	check(t, started.Signal(syscall.SIGSEGV))
	wantError(t, started.Wait(t.Context()), "Got signal: 11")
	wantError(t, adopted.Wait(t.Context()), "Got signal: 11")
	if exists(started.PID()) {
		t.Error("it was not reaped")
	}

	// The dead one's id is still in mongod.lock, and may be anyone's by now.
	check(t, os.WriteFile(filepath.Join(cfg.Dir, "db", "mongod.lock"), fmt.Appendln(nil, os.Getpid()), 0o600))
	next := start(t, cfg)
	if next.PID() == os.Getpid() {
		t.Fatal("a stranger was adopted")
	}
	check(t, next.Signal(syscall.SIGKILL))
	wantError(t, next.Wait(t.Context()), "mongod ended (signal: killed); see ")
}

func TestAnotherServerOnThePortIsNotMistakenForMongod(t *testing.T) {
	cfg := newConfig(t)
	other, err := net.Listen("tcp", hostPort(cfg))
	check(t, err)
	defer other.Close()
	_, err = mongod.Start(t.Context(), cfg)
	wantError(t, err, "Address already in use")
}

func TestDamagedDataIsReportedInMongodsWords(t *testing.T) {
	cfg := newConfig(t)
	kill(start(t, cfg))
	check(t, os.WriteFile(filepath.Join(cfg.Dir, "db", "WiredTiger.wt"), []byte(strings.Repeat("x", 9000)), 0o600))
	_, err := mongod.Start(t.Context(), cfg)
	wantError(t, err, "--repair")
	wantError(t, err, "WiredTiger.wt")
	t.Log(err)
}

func TestAnAbandonedStartLeavesNoProcess(t *testing.T) {
	cfg := newConfig(t)
	cfg.Binary = mongod.Script(t, t.TempDir(), "mongod", "echo $$ >pid; exec sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := mongod.Start(ctx, cfg)
		result <- err
	}()
	var pid int
	eventually(t, "it has begun", func() bool {
		_, err := fmt.Sscan(read(filepath.Join(cfg.Dir, "pid")), &pid)
		return err == nil
	})
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || exists(pid) {
		t.Errorf("got error %v; process left: %v", err, exists(pid))
	}
}

func TestStopKillsOneThatWillNotEnd(t *testing.T) {
	cfg := newConfig(t)
	cfg.Binary = mongod.Script(t, t.TempDir(), "mongod", `trap '' TERM; echo '{"s":"I","id":23016}'; exec sleep 600`)
	p := start(t, cfg)
	check(t, p.StopWithin(time.Millisecond))
	if exists(p.PID()) {
		t.Error("it is still there")
	}
}

func TestTrimLogKeepsTheEndAndMongodWritesOn(t *testing.T) {
	cfg := newConfig(t)
	p := start(t, cfg)
	check(t, p.TrimLog())
	if !strings.Contains(read(logPath(cfg)), "Waiting for connections") {
		t.Fatal("a short log was trimmed")
	}

	log, err := os.OpenFile(logPath(cfg), os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer log.Close()
	_, err = log.WriteString(strings.Repeat("padding\n", mongod.MaxLogSize/4) + "the end\n")
	check(t, err)
	check(t, p.TrimLog())
	check(t, p.Stop())
	if old := read(logPath(cfg) + ".1"); len(old) > mongod.MaxLogSize || !strings.Contains(old, "the end\n") {
		t.Errorf("the old log has %d bytes, or lacks the end", len(old))
	}
	if now := read(logPath(cfg)); len(now) > mongod.MaxLogSize || !strings.Contains(now, "Now exiting") {
		t.Errorf("the new log has %d bytes, or lacks mongod's later lines", len(now))
	}
}

func TestABadConfigIsRefusedAndNothingIsMade(t *testing.T) {
	for words, spoil := range map[string]func(*mongod.Config){
		"no mongod program":  func(c *mongod.Config) { c.Binary = "" },
		"no folder":          func(c *mongod.Config) { c.Dir = "" },
		"not an IP address":  func(c *mongod.Config) { c.Address = "127.0.0.1,127.0.0.2" },
		"between 1 and":      func(c *mongod.Config) { c.Port = 0 },
		"6 to 1024":          func(c *mongod.Config) { c.Key = "short" },
		"letters and digits": func(c *mongod.Config) { c.Key = "top secret" },
	} {
		cfg := newConfig(t)
		dir := cfg.Dir
		spoil(&cfg)
		_, err := mongod.Start(t.Context(), cfg)
		wantError(t, err, words)
		if !errors.Is(err, errors.NotValid) || strings.Contains(err.Error(), cfg.Key) {
			t.Errorf("%v is of the wrong kind, or shows the key", err)
		}
		if made, _ := os.ReadDir(dir); len(made) > 0 {
			t.Errorf("%s: made %v", words, made)
		}
	}
}

func BenchmarkFirstStart(b *testing.B) {
	for b.Loop() {
		p, err := mongod.Start(b.Context(), newConfig(b))
		check(b, err)
		b.StopTimer()
		kill(p)
		b.StartTimer()
	}
}

func BenchmarkFind(b *testing.B) {
	for b.Loop() {
		_, err := mongod.Find()
		check(b, err)
	}
}
