package uniter

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
)

type logFunc func(loggo.Entry)

func (f logFunc) Write(e loggo.Entry) { f(e) }

// runScript runs a shell script as a hook, and passes on each line that it logs.
func runScript(ctx context.Context, t *testing.T, script string, each func(loggo.Entry)) (hook.Outcome, error) {
	dir := t.TempDir()
	path := filepath.Join(dir, "dispatch")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	logs := loggo.NewContext(loggo.TRACE)
	_ = logs.AddWriter("test", logFunc(func(e loggo.Entry) {
		mu.Lock()
		defer mu.Unlock()
		each(e)
	}))
	return runProcess(ctx, path, dir, []string{"PATH=/usr/bin:/bin"}, logs.GetLogger("hook"))
}

func TestOutcomeAndOutputOfAHook(t *testing.T) {
	for _, tc := range []struct {
		script string
		want   hook.Outcome
		lines  []string
	}{
		{"echo out %s; printf err >&2", hook.Done, []string{"DEBUG out %s", "WARNING err"}},
		{"cat; test -f dispatch", hook.Done, nil},
		{"exit 143", hook.Failed, nil},
		{"kill -USR1 $$", hook.Failed, nil},
		{"kill -TERM $$", hook.Interrupted, nil},
		{"kill -KILL $$", hook.Interrupted, nil},
		{fmt.Sprintf("printf %%0%dd 1", maxLine+1), hook.Done, []string{"DEBUG " + strings.Repeat("0", maxLine), "DEBUG 1"}},
	} {
		var lines []string
		got, err := runScript(t.Context(), t, tc.script, func(e loggo.Entry) { lines = append(lines, e.Level.String()+" "+e.Message) })
		if slices.Sort(lines); got != tc.want || (err == nil) != (got == hook.Done) || !slices.Equal(lines, tc.lines) {
			t.Errorf("%s: got %s, %v, %.50q", tc.script, got, err, lines)
		}
	}
}

func TestOnlyAnAbsentHookIsSkipped(t *testing.T) {
	write := func(text string, mode os.FileMode) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), mode) }
	}
	for _, tc := range []struct {
		name, file string
		create     func(string) error
		want       hook.Outcome
	}{
		{"missing", "hooks/start", write("", 0o755), ""},
		{"hooks is a file", "hooks", write("", 0o644), ""},
		{"present", "hooks/install", write("#!/bin/sh\n", 0o755), hook.Done},
		{"dangling", "dispatch", func(path string) error { return os.Symlink("nowhere", path) }, hook.Failed},
		{"not executable", "hooks/install", write("#!/bin/sh\n", 0o644), hook.Failed},
		{"no interpreter", "hooks/install", write("#!/no/such\n", 0o755), hook.Failed},
	} {
		dir := t.TempDir()
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, tc.file)), 0o755)
		if err := tc.create(filepath.Join(dir, tc.file)); err != nil {
			t.Fatal(err)
		}
		var got hook.Outcome
		if path, ok := findHook(dir, hook.Hook{Kind: hook.Install}); ok {
			got, _ = runProcess(t.Context(), path, dir, nil, loggo.Logger{})
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestSlowLogLosesNoOutput(t *testing.T) {
	n := 0
	// This is more than is read at once, and less than a pipe holds.
	_, err := runScript(t.Context(), t, "seq 8000", func(loggo.Entry) {
		if n++; n == 1 {
			time.Sleep(3 * drainGrace)
		}
	})
	if n != 8000 || err != nil {
		t.Errorf("got %d lines, %v", n, err)
	}
}

func TestDaemonOnThePipesOutlivesItsHook(t *testing.T) {
	var pid int
	got, err := runScript(t.Context(), t, "sleep 600 & echo $!", func(e loggo.Entry) { pid, _ = strconv.Atoi(e.Message) })
	if pid <= 0 || got != hook.Done {
		t.Fatalf("got %s, %v, daemon %d", got, err, pid)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon had gone: %v", err)
	}
}

func TestChattyDaemonDoesNotHoldItsHook(t *testing.T) {
	if got, err := runScript(t.Context(), t, "yes $(printf %01000d 0) &", func(loggo.Entry) {}); got != hook.Done {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestInterruptedHookLeavesNoChildToOverlapItsRerun(t *testing.T) {
	for name, end := range map[string]string{"stopped by the agent": "echo stop; wait", "killed": "kill -KILL $$"} {
		// The child holds this open for as long as it lives.
		fifo := filepath.Join(t.TempDir(), "fifo")
		_ = syscall.Mkfifo(fifo, 0o600)
		held, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
		ctx, cancel := context.WithCancel(t.Context())
		got, _ := runScript(ctx, t, "exec 3>"+fifo+"; trap '' TERM; sleep 6 & trap - TERM; "+end, func(loggo.Entry) { cancel() })
		cancel()
		_ = held.SetReadDeadline(time.Now().Add(4 * time.Second))
		if _, err := io.ReadAll(held); got != hook.Interrupted || err != nil {
			t.Errorf("%s: got %s; waiting for the child: %v", name, got, err)
		}
	}
}
