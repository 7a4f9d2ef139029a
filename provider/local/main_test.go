package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local/internal/initd"
)

// graceEnv shortens the time that the test binary's init gives its daemon.
const graceEnv = "TEST_GRACE"

// A daemon's exec keeps its parent-death signal only on the first thread.
func init() {
	if len(os.Args) == 3 && (os.Args[1] == "machine-agent" || os.Args[1] == "controller-daemon") {
		runtime.LockOSThread()
	}
}

// TestMain lets the test binary stand in for reeve. Its daemon is a shell that
// runs the seed as a script.
func TestMain(m *testing.M) {
	if IsInit(os.Args) {
		if grace, err := time.ParseDuration(os.Getenv(graceEnv)); err == nil {
			os.Exit(initd.Main(os.Args, initd.Config{Daemon: daemonCommand, Grace: grace}))
		}
		os.Exit(RunInit(os.Args))
	}
	if len(os.Args) == 3 {
		switch command, dir := os.Args[1], os.Args[2]; command {
		case "machine-agent", "controller-daemon":
			panic(syscall.Exec("/bin/sh", []string{"sh", filepath.Join(dir, seedName), command, dir}, os.Environ()))
		case "start-machine":
			inst, err := New(dir, os.Args[0]).Start(context.Background(), spec(litter))
			if err != nil {
				panic(err)
			}
			fmt.Println(inst.ID)
			return
		case "keep-marking":
			keepMarking(dir)
		}
	}
	os.Exit(runTests(m))
}

// runTests also fails on a data race in an init, whose stderr goes nowhere.
func runTests(m *testing.M) int {
	dir, err := os.MkdirTemp("", "races")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(dir, "race"))
	code := m.Run()
	reports, _ := filepath.Glob(filepath.Join(dir, "race*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		fmt.Printf("%s\n", report)
		code = 1
	}
	return code
}

const idle = "exec sleep 600\n"

// litter leaves behind the processes that are hardest to find and to kill, once
// per boot. They list themselves in the file "litter".
const litter = `
if [ "$(cat littered)" != "$REEVE_BOOT_ID" ]; then
	stay='echo $$ >>litter; exec sleep 600'
	sh -c "$stay" &
	(setsid env -i PATH="$PATH" sh -c "$stay" &)
	(setsid sh -c "trap '' TERM HUP; sh -c 'sh -c \"\$0\" & wait' '$stay' & $stay" &)
	(setsid sh -c 'echo $$ >>litter; kill -STOP $$; exec sleep 600' &)
	echo "$REEVE_BOOT_ID" >littered
fi
` + idle

const litterCount = 5

func spec(script string) provider.Spec {
	return provider.Spec{
		Tags: provider.Tags{Controller: "c1", Model: "m1", Machine: "0", Token: "t1"},
		Seed: []byte(script),
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCloud returns an empty cloud, whose instances end with the test.
func newCloud(t testing.TB) *Cloud {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	c := New(filepath.Join(t.TempDir(), "client dir"), self)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		for _, id := range names(c.root) {
			if err := initd.Halt(ctx, c.Dir(id)); err != nil {
				t.Error(err)
			}
		}
	})
	return c
}

func start(t testing.TB, c *Cloud, script string) string {
	t.Helper()
	inst, err := c.Start(t.Context(), spec(script))
	check(t, err)
	return inst.ID
}

// create makes an instance that is ready to boot.
func create(t testing.TB, c *Cloud, script string) string {
	t.Helper()
	inst, err := c.create(spec(script), randomID)
	check(t, err)
	return inst.ID
}

func boot(t testing.TB, c *Cloud, id string) {
	t.Helper()
	if started, err := c.Boot(t.Context(), id); err != nil || !started {
		t.Fatalf("Boot = %v, %v; want it started", started, err)
	}
}

func names(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// read returns a file's content, or nothing if there is no such file yet.
func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

// patience only bounds how long a broken test hangs.
const patience = time.Minute

func waitFor(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// words waits for a script to write n words to a file in its instance.
func words(t testing.TB, c *Cloud, id, name string, n int) []string {
	t.Helper()
	var got []string
	waitFor(t, fmt.Sprintf("%d words in %s", n, name), func() bool {
		got = strings.Fields(read(c.Dir(id), name))
		return len(got) >= n
	})
	return got
}

// process is one of an instance's, and is killed at the end of the test.
type process struct{ *os.Process }

// listed waits for n pids in an instance's file.
func listed(t testing.TB, c *Cloud, id, name string, n int) []process {
	t.Helper()
	var procs []process
	for _, word := range words(t, c, id, name, n) {
		pid, err := strconv.Atoi(word)
		check(t, err)
		p, err := os.FindProcess(pid)
		check(t, err)
		t.Cleanup(func() { _ = p.Kill() })
		procs = append(procs, process{p})
	}
	return procs
}

func (p process) path(file string) string { return fmt.Sprintf("/proc/%d/%s", p.Pid, file) }

// stat returns the state, parent, group and session.
func (p process) stat() []string {
	stat := read(p.path("stat"))
	return append(strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]), "X", "", "", "")[:4]
}

// alive does not count a zombie, since pid 1 in a container may never reap it.
// But a process shows as one as soon as its first thread has ended.
func (p process) alive() bool {
	zombie := strings.ContainsAny(p.stat()[0], "ZX") && len(names(p.path("task"))) <= 1
	return !zombie && p.Signal(syscall.Signal(0)) == nil
}

func (p process) childOf(parent process) bool { return p.stat()[1] == strconv.Itoa(parent.Pid) }

func (p process) freeze(t testing.TB) {
	t.Helper()
	check(t, p.Signal(syscall.SIGSTOP))
	waitFor(t, "a process to freeze", func() bool { return p.stat()[0] == "T" })
}

// tree is the processes of a running instance.
type tree struct {
	init, monitor, daemon process
	litter                []process
}

func treeOf(t testing.TB, c *Cloud, id string) tree {
	t.Helper()
	return tree{
		init:    listed(t, c, id, "init.pid", 1)[0],
		monitor: listed(t, c, id, "monitor.pid", 1)[0],
		daemon:  listed(t, c, id, "daemon.pid", 1)[0],
	}
}

// litteredTree waits for the litter script to have done its work.
func litteredTree(t testing.TB, c *Cloud, id string) tree {
	t.Helper()
	tr := treeOf(t, c, id)
	tr.litter = listed(t, c, id, "litter", litterCount)
	words(t, c, id, "littered", 1)
	wantAlive(t, tr.all()...)
	return tr
}

func (tr tree) all() []process {
	return append([]process{tr.init, tr.monitor, tr.daemon}, tr.litter...)
}

func wantAlive(t testing.TB, procs ...process) {
	t.Helper()
	for _, p := range procs {
		if !p.alive() {
			t.Errorf("process %d has ended", p.Pid)
		}
	}
}

func wantEnded(t testing.TB, procs ...process) {
	t.Helper()
	for _, p := range procs {
		if p.alive() {
			t.Errorf("process %d is still there: %q", p.Pid, read(p.path("cmdline")))
		}
	}
}

// awaitEnd waits for an instance to stop, which must leave nothing.
func (tr tree) awaitEnd(t testing.TB) {
	t.Helper()
	waitFor(t, "the init and monitor to end", func() bool { return !tr.init.alive() && !tr.monitor.alive() })
	wantEnded(t, tr.all()...)
}
