package local

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/provider"
)

func TestTheTagsChooseTheDaemon(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("INHERITED", "yes")
	c := newCloud(t)
	relative, err := filepath.Rel(os.Getenv("PWD"), filepath.Dir(c.root))
	check(t, err)
	c = New(relative, c.binary)
	for _, tc := range []struct {
		isController bool
		command, dir string
	}{
		{false, "machine-agent", "agent"},
		{true, "controller-daemon", "controller"},
	} {
		inst, err := c.Create(provider.Tags{IsController: tc.isController})
		check(t, err)
		dir := filepath.Join(c.Dir(inst.ID), tc.dir)
		check(t, os.WriteFile(filepath.Join(dir, seedName), []byte(`echo "$1|$2|$INHERITED"; echo oops >&2; `+idle), 0o600))
		boot(t, c, inst.ID)
		waitFor(t, "the daemon's output", func() bool { return strings.Contains(read(c.LogPath(inst.ID)), "oops") })
		if got, want := read(c.LogPath(inst.ID)), tc.command+"|"+dir+"|yes\noops\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnInstanceIsDetachedFromItsStarter(t *testing.T) {
	leaked, err := syscall.Open(filepath.Join(t.TempDir(), "leaked"), syscall.O_CREAT, 0o600)
	check(t, err)
	defer syscall.Close(leaked)
	high, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(leaked), syscall.F_DUPFD, 100)
	if errno != 0 {
		t.Fatal(errno)
	}
	defer syscall.Close(int(high))

	c := newCloud(t)
	id := start(t, c, idle)
	tr := treeOf(t, c, id)
	if tr.init.stat()[1] == strconv.Itoa(os.Getpid()) {
		t.Error("the init is its starter's child")
	}
	for _, p := range tr.all() {
		if session := p.stat()[3]; session != strconv.Itoa(p.Pid) {
			t.Errorf("process %d is in session %s", p.Pid, session)
		}
		if !os.SameFile(stat(t, p.path("cwd")), stat(t, c.Dir(id))) {
			t.Errorf("process %d is not in the instance's folder", p.Pid)
		}
		for _, fd := range names(p.path("fd")) {
			target, _ := os.Readlink(p.path("fd/" + fd))
			if strings.HasSuffix(target, "leaked") || p != tr.daemon && len(fd) == 1 && fd <= "2" && target != os.DevNull {
				t.Errorf("process %d has %s as descriptor %s", p.Pid, target, fd)
			}
		}
	}
	waitFor(t, "the daemon to hold only its standard descriptors", func() bool {
		return slices.Equal(names(tr.daemon.path("fd")), []string{"0", "1", "2"})
	})
}

func TestOneOfManyBootsWins(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, "echo $$ >>runs; "+idle)
	var wins atomic.Int32
	var g errgroup.Group
	for range 10 {
		g.Go(func() error {
			started, err := c.Boot(t.Context(), id)
			if started {
				wins.Add(1)
			}
			return err
		})
	}
	check(t, g.Wait())
	if runs := words(t, c, id, "runs", 1); wins.Load() != 1 || len(runs) != 1 {
		t.Errorf("%d boots won, and the daemon ran as %v", wins.Load(), runs)
	}
}

func TestTheDaemonRestartsAndItsLeftoversStay(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, litter)
	tr := litteredTree(t, c, id)
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		old := tr.daemon
		check(t, old.Signal(sig))
		waitFor(t, "a new daemon", func() bool { return read(c.Dir(id), "daemon.pid") != strconv.Itoa(old.Pid)+"\n" })
		tr.daemon = treeOf(t, c, id).daemon
		wantAlive(t, tr.all()...)
	}
	waitFor(t, "the log to give the cause", func() bool {
		return strings.Contains(read(c.LogPath(id)), "the daemon ended on signal 9 (killed); restarting in 0s")
	})
}

func TestOrphansAreReaped(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, "(sleep 600 & echo $! >orphan); "+idle)
	orphan, monitor := listed(t, c, id, "orphan", 1)[0], treeOf(t, c, id).monitor
	waitFor(t, "its adoption", func() bool { return orphan.childOf(monitor) })
	check(t, orphan.Kill())
	waitFor(t, "its zombie to go", func() bool { return !orphan.childOf(monitor) })
}

func TestTheBootIDChangesOnlyWithABoot(t *testing.T) {
	t.Setenv(BootIDEnv, "the-starters")
	c := newCloud(t)
	id := start(t, c, `echo $REEVE_BOOT_ID >>ids; [ $(wc -l <ids) -ge 3 ] || exit 0; `+idle)
	words(t, c, id, "ids", 3)
	tr := treeOf(t, c, id)
	check(t, tr.init.Kill())
	tr.awaitEnd(t)
	boot(t, c, id)
	ids := words(t, c, id, "ids", 4)
	if ids[0] == "the-starters" || ids[0] != ids[1] || ids[1] != ids[2] || ids[2] == ids[3] {
		t.Errorf("got %v", ids)
	}
}

func TestBootWaitsForAStoppingInstance(t *testing.T) {
	c := newCloud(t)
	// The daemon lingers after SIGTERM until the test has seen a second init.
	id := start(t, c, `trap 'echo yes >stopping; until [ -e go ]; do sleep 0.01; done; exit' TERM
		echo $$ >>runs; sleep 600 & wait`)
	words(t, c, id, "runs", 1)
	old := treeOf(t, c, id)
	check(t, old.init.Signal(syscall.SIGTERM))
	words(t, c, id, "stopping", 1)

	var started bool
	var g errgroup.Group
	g.Go(func() (err error) {
		started, err = c.Boot(t.Context(), id)
		return err
	})
	waitFor(t, "a second init", func() bool { return len(inFolder(c.Dir(id), "reeve-init")) == 2 })
	if runs := words(t, c, id, "runs", 1); len(runs) != 1 || !c.Running(id) {
		t.Errorf("while stopping: runs %v, running %v", runs, c.Running(id))
	}
	check(t, os.WriteFile(filepath.Join(c.Dir(id), "go"), nil, 0o600))
	check(t, g.Wait())
	if !started {
		t.Fatal("Boot took a stopping instance for a running one")
	}
	old.awaitEnd(t)
	wantAlive(t, treeOf(t, c, id).all()...)
}

// inFolder lists the command lines that start with prefix and name dir.
func inFolder(dir, prefix string) []string {
	var found []string
	for _, pid := range names("/proc") {
		if args := read("/proc", pid, "cmdline"); strings.HasPrefix(args, prefix) && strings.Contains(args, dir) {
			found = append(found, args)
		}
	}
	return found
}

func TestAFailedBootSaysWhyAndCanBeRepeated(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, idle)
	obstacle := filepath.Join(c.Dir(id), "boot.json.new")
	check(t, os.Mkdir(obstacle, 0o700))
	if _, err := c.Boot(t.Context(), id); err == nil || !strings.Contains(err.Error(), "is a directory") || c.Running(id) {
		t.Fatalf("got %v, running %v", err, c.Running(id))
	}
	check(t, os.Remove(obstacle))
	boot(t, c, id)
}

func TestAFloodOfOutputIsCapped(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, "head -c 20000000 /dev/zero; echo the end; "+idle)
	waitFor(t, "the last line", func() bool { return strings.HasSuffix(read(c.LogPath(id)), "the end\n") })
	logs, err := filepath.Glob(c.LogPath(id) + "*")
	check(t, err)
	for _, log := range logs {
		if size := stat(t, log).Size(); size > 5<<20 || len(logs) != 2 {
			t.Errorf("%s has %d bytes, and is one of %d", log, size, len(logs))
		}
	}
}
