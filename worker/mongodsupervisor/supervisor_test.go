package mongodsupervisor

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
	"github.com/reeve-project/reeve/worker"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newConfig(t *testing.T) mongod.Config {
	t.Helper()
	cfg, err := mongodtest.NewConfig(t.TempDir())
	must(t, err)
	return cfg
}

func alone() bool { return false }

// supervise returns a running worker and the process id that it reports.
func supervise(t *testing.T, cfg mongod.Config) (worker.Worker, int) {
	t.Helper()
	// As in the engine, the context ends as soon as the worker has started.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w, err := start(ctx, cfg, alone, time.Millisecond)
	must(t, err)
	t.Cleanup(func() { _ = worker.Stop(w) })
	pid, err := strconv.Atoi(w.(worker.Reporter).Report(ctx).Details["pid"])
	must(t, err)
	return w, pid
}

func TestFailsWithMongodsLastWordsAndCanStartAgain(t *testing.T) {
	cfg := newConfig(t)
	w, pid := supervise(t, cfg)
	must(t, unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil))
	must(t, syscall.Kill(pid, syscall.SIGSEGV))
	if err := w.Wait(); err == nil || !strings.Contains(err.Error(), "Got signal: 11") {
		t.Fatalf("got %v", err)
	}

	// A nil error would leave the database down for good.
	w, pid = supervise(t, cfg)
	must(t, syscall.Kill(pid, syscall.SIGTERM))
	if err := w.Wait(); err == nil || !strings.Contains(err.Error(), "Received signal: Terminated") {
		t.Errorf("after a shutdown that we did not ask for, got %v", err)
	}
}

func TestAdoptsARunningMongodAndStopsItWhenKilled(t *testing.T) {
	s, err := mongodtest.Start()
	must(t, err)
	defer s.Stop()
	w, pid := supervise(t, s.Config)
	if pid != s.Process.PID() {
		t.Errorf("reports process %d, want %d", pid, s.Process.PID())
	}
	must(t, worker.Stop(w))
	if conn, err := net.Dial("tcp", s.HostPort); err == nil {
		conn.Close()
		t.Error("mongod still listens")
	}
}

func TestKeepsTheLogBounded(t *testing.T) {
	cfg := newConfig(t)
	supervise(t, cfg)
	const tooLong = 20 << 20
	log := filepath.Join(cfg.Dir, "mongod.log")
	for range 2 {
		must(t, os.Truncate(log, tooLong))
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			info, err := os.Stat(log)
			must(t, err)
			if info.Size() < tooLong {
				break
			}
			if time.Now().After(deadline) {
				t.Fatal("the log was not trimmed")
			}
		}
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	cfg := newConfig(t)
	other, err := net.Listen("tcp", net.JoinHostPort(cfg.Address, strconv.Itoa(cfg.Port)))
	must(t, err)
	defer other.Close()
	if w, err := Start(t.Context(), cfg, alone); w != nil || err == nil || !strings.Contains(err.Error(), "Address already in use") {
		t.Errorf("got %v, %v", w, err)
	}
}
