package local

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"
)

// An ending is one way for an instance to end. It returns once that is over.
type ending struct {
	name string
	end  func(t *testing.T, c *Cloud, id string, tr tree)
}

func endings() []ending {
	return []ending{
		{"SIGTERM to the init", func(t *testing.T, _ *Cloud, _ string, tr tree) {
			check(t, tr.init.Signal(syscall.SIGTERM))
			_ = tr.init.Signal(syscall.SIGCONT)
			tr.awaitEnd(t)
		}},
		{"SIGKILL to the init", func(t *testing.T, _ *Cloud, _ string, tr tree) {
			check(t, tr.init.Kill())
			tr.awaitEnd(t)
		}},
		{"SIGKILL to the monitor", func(t *testing.T, _ *Cloud, _ string, tr tree) {
			check(t, tr.monitor.Kill())
			_ = tr.init.Signal(syscall.SIGCONT)
			tr.awaitEnd(t)
		}},
		{"deleting the folder", func(t *testing.T, c *Cloud, id string, tr tree) {
			check(t, os.RemoveAll(c.Dir(id)))
			_ = tr.monitor.Signal(syscall.SIGCONT)
			_ = tr.init.Signal(syscall.SIGCONT)
			tr.awaitEnd(t)
		}},
		{"Destroy", func(t *testing.T, c *Cloud, id string, _ tree) {
			check(t, c.Destroy(t.Context(), id))
		}},
	}
}

func TestTheEndOfAnInstanceTakesAllItsProcesses(t *testing.T) {
	for _, e := range endings() {
		for _, state := range []string{"running", "frozen"} {
			t.Run(e.name+"/"+state, func(t *testing.T) {
				c := newCloud(t)
				id := start(t, c, litter)
				tr := litteredTree(t, c, id)
				if state == "frozen" {
					for _, p := range tr.all() {
						p.freeze(t)
					}
				}
				e.end(t, c, id, tr)
				wantEnded(t, tr.all()...)
				if c.Running(id) || read(c.Dir(id), "init.pid") != "" {
					t.Error("it still seems to run")
				}
			})
		}
	}
}

func TestMachinesOutliveTheControllerThatStartedThem(t *testing.T) {
	for _, e := range endings() {
		t.Run(e.name, func(t *testing.T) {
			c := newCloud(t)
			controller := start(t, c, "./reeve start-machine ../.. >id; mv id machine\n"+litter)
			outer := litteredTree(t, c, controller)
			machine := words(t, c, controller, "machine", 1)[0]
			inner := litteredTree(t, c, machine)
			if !inner.init.childOf(outer.monitor) {
				t.Fatal("the machine was not adopted by the controller's instance")
			}
			e.end(t, c, controller, outer)
			wantEnded(t, outer.all()...)
			wantAlive(t, inner.all()...)
			e.end(t, c, machine, inner)
			wantEnded(t, inner.all()...)
		})
	}
}

func TestAMachineEndsWithoutItsController(t *testing.T) {
	c := newCloud(t)
	controller := start(t, c, "./reeve start-machine ../.. >id; mv id machine\n"+litter)
	outer := litteredTree(t, c, controller)
	inner := litteredTree(t, c, words(t, c, controller, "machine", 1)[0])
	check(t, inner.init.Kill())
	inner.awaitEnd(t)
	wantAlive(t, outer.all()...)
}

func TestAProcessInAnotherInstancesFolderIsNotSpared(t *testing.T) {
	c := newCloud(t)
	other := start(t, c, idle)
	id := start(t, c, `(here=$PWD; cd ../`+other+`; sleep 600 & echo $! >"$here/guest"); `+idle)
	guest := listed(t, c, id, "guest", 1)[0]
	check(t, c.Destroy(t.Context(), id))
	wantEnded(t, guest)
	wantAlive(t, treeOf(t, c, other).all()...)
}

func TestAnInstanceEndsWhileItsProcessesMultiply(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, `for i in 1 2 3; do (for j in $(seq 300); do (setsid sleep 600 & echo $! >>spawned); done) & done; wait`)
	words(t, c, id, "spawned", 30)
	spawned, err := os.Open(filepath.Join(c.Dir(id), "spawned"))
	check(t, err)
	defer spawned.Close()
	check(t, c.Destroy(t.Context(), id))
	for pid := range strings.FieldsSeq(read("/proc/self/fd", strconv.Itoa(int(spawned.Fd())))) {
		if cwd, _ := os.Readlink("/proc/" + pid + "/cwd"); strings.Contains(cwd, oldPrefix) {
			t.Errorf("process %s escaped", pid)
		}
	}
}

func TestSIGTERMLetsTheDaemonStopCleanly(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, `trap 'kill -0 $! && echo goodbye; exit' TERM; sleep 600 & echo $! >child; wait`)
	tr := treeOf(t, c, id)
	tr.litter = listed(t, c, id, "child", 1)
	tr.daemon.freeze(t)
	check(t, tr.init.Signal(syscall.SIGTERM))
	tr.awaitEnd(t)
	if log := read(c.LogPath(id)); !strings.HasPrefix(log, "goodbye\n") || strings.Contains(log, "restarting") {
		t.Errorf("log: %s", log)
	}
}

const stubborn = "trap 'echo yes >asked' TERM; echo yes >ready; while :; do sleep 600 & wait; done"

func TestADaemonThatWillNotStopIsKilled(t *testing.T) {
	t.Setenv(graceEnv, "20ms")
	c := newCloud(t)
	id := start(t, c, stubborn)
	words(t, c, id, "ready", 1)
	tr := treeOf(t, c, id)
	check(t, tr.init.Signal(syscall.SIGTERM))
	tr.awaitEnd(t)
	if log := read(c.LogPath(id)); !strings.Contains(log, "killed 20ms after it was asked to stop") {
		t.Errorf("log: %s", log)
	}
}

func TestDestroyCutsACleanStopShort(t *testing.T) {
	t.Setenv(graceEnv, "1h")
	c := newCloud(t)
	id := start(t, c, stubborn)
	words(t, c, id, "ready", 1)
	tr := treeOf(t, c, id)
	check(t, tr.init.Signal(syscall.SIGTERM))
	words(t, c, id, "asked", 1)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, c.Destroy(ctx, id))
	wantEnded(t, tr.all()...)
}

func TestWhatOutlivesBothInitAndMonitorIsFoundLater(t *testing.T) {
	for name, next := range map[string]func(*testing.T, *Cloud, string){
		"by Destroy": func(t *testing.T, c *Cloud, id string) { check(t, c.Destroy(t.Context(), id)) },
		"by Boot":    func(t *testing.T, c *Cloud, id string) { boot(t, c, id) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			id := start(t, c, `setsid sh -c 'echo $$ >>survivor; kill -STOP $$' & `+idle)
			tr, survivor := treeOf(t, c, id), listed(t, c, id, "survivor", 1)[0]
			tr.init.freeze(t)
			check(t, tr.monitor.Kill())
			waitFor(t, "the daemon to follow the monitor", func() bool { return !tr.daemon.alive() })
			check(t, tr.init.Kill())
			waitFor(t, "the instance to stop", func() bool { return !c.Running(id) })
			wantAlive(t, survivor)
			next(t, c, id)
			wantEnded(t, survivor)
		})
	}
}

// A copy has what a reboot leaves: the files of a running instance, and no lock.
func TestStaleFilesGetNoProcessKilled(t *testing.T) {
	c, backup := newCloud(t), newCloud(t)
	id := start(t, c, litter)
	tr := litteredTree(t, c, id)
	check(t, exec.Command("cp", "-a", filepath.Dir(c.root), filepath.Dir(backup.root)).Run())
	if backup.Running(id) {
		t.Error("the copy seems to run")
	}
	check(t, backup.Destroy(t.Context(), id))
	check(t, exec.Command("cp", "-a", c.Dir(id), backup.root).Run())
	boot(t, backup, id)
	check(t, backup.Destroy(t.Context(), id))
	wantAlive(t, tr.all()...)
}

func TestDestroyWinsARaceWithBoot(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	c.binary = filepath.Join(c.Dir(create(t, c, "")), binaryName)
	for round := range 20 {
		id := create(t, c, "sleep 600 & wait")
		var g errgroup.Group
		for range 2 {
			g.Go(func() error {
				for {
					if _, err := c.Boot(ctx, id); errors.Is(err, errors.NotFound) {
						return nil
					}
				}
			})
		}
		if round%2 == 0 {
			waitFor(t, "a boot to begin", func() bool { return c.Running(id) })
		}
		for range 2 {
			g.Go(func() error { return c.Destroy(ctx, id) })
		}
		check(t, g.Wait())
		if left := inFolder(c.Dir(id), ""); len(left) != 0 {
			t.Fatalf("left %q", left)
		}
	}
}
