package initd

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// Whole instances are tested in package local.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBackoffGrowsToItsCapAndForgives(t *testing.T) {
	const ms = time.Millisecond
	var b backoff
	for i, step := range []struct{ ran, want time.Duration }{
		{ms, 0}, {ms, 100 * ms}, {ms, 200 * ms}, {ms, 400 * ms}, {ms, 800 * ms}, {ms, 1600 * ms},
		{ms, 2000 * ms}, {ms, 2000 * ms}, {time.Minute, 0}, {ms, 100 * ms},
	} {
		if got := b.after(step.ran); got != step.want {
			t.Errorf("death %d: wait %v, want %v", i, got, step.want)
		}
	}
}

func TestEachWayOfListingChildrenFindsThemAll(t *testing.T) {
	// A name that misleads a careless reader of /proc/PID/stat.
	program := filepath.Join(t.TempDir(), "a) S 1 (b")
	check(t, os.Symlink("/bin/sh", program))
	var want []int
	for _, script := range []string{"read line", "exit"} {
		cmd := &exec.Cmd{Path: program, Args: []string{"sh", "-c", script}}
		stdin, err := cmd.StdinPipe()
		check(t, err)
		check(t, cmd.Start())
		t.Cleanup(func() {
			stdin.Close()
			_ = cmd.Wait()
		})
		want = append(want, cmd.Process.Pid)
	}
	slices.Sort(want)
	for name, list := range map[string]func() ([]int, error){"best": children, "scan": childrenByScan} {
		got, err := list()
		check(t, err)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTheFallbackWatchSeesEachDeletion(t *testing.T) {
	dir := t.TempDir()
	c := make(chan os.Signal, 1)
	check(t, inotify(dir, c))
	for range 2 {
		check(t, os.WriteFile(filepath.Join(dir, lockName), nil, 0o600))
		check(t, os.Remove(filepath.Join(dir, lockName)))
		select {
		case <-c:
		case <-time.After(time.Minute):
			t.Fatal("no event")
		}
	}
}

func TestTheLogKeepsTheNewestOutputAcrossBoots(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, boot := range [][]string{{"aaa", "bbb", "ccc"}, {"ddd", "eee"}} {
		log := logFile{limit: 6}
		for _, s := range boot {
			_, _ = log.Write([]byte(s))
		}
		log.close()
	}
	for name, want := range map[string]string{LogName + ".1": "cccddd", LogName: "eee"} {
		if got, err := os.ReadFile(name); string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestALogThatCannotBeWrittenBlocksNobody(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir(LogName, 0o700))
	w, flush, err := openOutput()
	check(t, err)
	defer flush()
	check(t, w.SetWriteDeadline(time.Now().Add(time.Minute)))
	_, err = w.Write(make([]byte, 1<<20))
	check(t, err)
}
