package local

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
)

var kept = harvest.Marks{Mode: harvest.ModeNone, Kept: true}

// keepMarking changes the marks of the instance in dir until that is gone. It
// never asks for Kept.
func keepMarking(dir string) {
	c := New(filepath.Dir(filepath.Dir(dir)), "")
	for {
		for _, marks := range []harvest.Marks{{Mode: harvest.ModeAll}, {Mode: harvest.ModeUnknown, Stray: true}} {
			if err := c.Mark(context.Background(), filepath.Base(dir), marks); errors.Is(err, errors.NotFound) {
				os.Exit(0)
			} else if err != nil {
				panic(err)
			}
		}
	}
}

// startRival runs keepMarking in another process.
func startRival(t *testing.T, c *Cloud, id string) *exec.Cmd {
	t.Helper()
	rival := exec.CommandContext(t.Context(), c.binary, "keep-marking", c.Dir(id))
	rival.Stderr = os.Stderr
	check(t, rival.Start())
	t.Cleanup(func() { _ = rival.Wait() })
	waitFor(t, "the rival's first mark", func() bool { return marksOf(t, c, id).Mode != "" })
	return rival
}

func marksOf(t *testing.T, c *Cloud, id string) harvest.Marks {
	t.Helper()
	inst, err := c.Instance(t.Context(), id)
	check(t, err)
	return inst.Tags.Marks
}

func drafts(c *Cloud, id string) []string {
	paths, _ := filepath.Glob(filepath.Join(c.Dir(id), draftPrefix+"*"))
	return paths
}

// freezeMidway stops a rival after it has read the record, and before it has
// replaced it.
func freezeMidway(t *testing.T, c *Cloud, id string, rival *exec.Cmd) {
	t.Helper()
	waitFor(t, "the rival to be caught midway", func() bool {
		check(t, rival.Process.Signal(syscall.SIGCONT))
		waitFor(t, "a draft", func() bool { return len(drafts(c, id)) > 0 })
		process{rival.Process}.freeze(t)
		paths := drafts(c, id)
		return len(paths) == 1 && read(paths[0]) != ""
	})
}

func TestAFrozenMarkerNeitherBlocksNorUndoesAKeep(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, "")
	rival := startRival(t, c, id)
	freezeMidway(t, c, id, rival)
	check(t, c.Mark(t.Context(), id, kept))
	check(t, rival.Process.Signal(syscall.SIGCONT))
	waitFor(t, "the rival's next mark", func() bool { return marksOf(t, c, id).Mode != kept.Mode })
	if got := marksOf(t, c, id); !got.Kept {
		t.Errorf("got %+v", got)
	}
}

func TestAKilledMarkerLeavesTheOldMarks(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, "")
	rival := startRival(t, c, id)
	freezeMidway(t, c, id, rival)
	check(t, rival.Process.Kill())
	_ = rival.Wait()
	if got := marksOf(t, c, id); got.Mode == "" || got.Stray != (got.Mode == harvest.ModeUnknown) {
		t.Errorf("got %+v, which nobody asked for", got)
	}
	check(t, c.Mark(t.Context(), id, kept))
	if got := marksOf(t, c, id); got != kept || len(drafts(c, id)) != 0 {
		t.Errorf("got %+v, and drafts %v", got, drafts(c, id))
	}
}

func TestAFrozenMarkerNeitherBlocksNorUndoesADestroy(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, "")
	rival := startRival(t, c, id)
	freezeMidway(t, c, id, rival)
	check(t, c.Destroy(t.Context(), id))
	check(t, rival.Process.Signal(syscall.SIGCONT))
	check(t, rival.Wait())
	if left := append(names(c.root), names(c.staging)...); len(left) != 0 {
		t.Errorf("left %v", left)
	}
}
