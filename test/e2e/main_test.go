// Package e2e tests Reeve as its users meet it: real commands, daemons, hooks
// and mongod, on the local cloud.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/cmd/multicall"
	"github.com/reeve-project/reeve/internal/mongod"
)

// The two builds of reeve that tests run.
var (
	// shipped is built as `make build` does.
	shipped string
	// instrumented is this test binary under another name. It has the race
	// detector if the tests do, and a controller whose workers can be failed.
	instrumented string
)

func TestMain(m *testing.M) {
	if !strings.HasSuffix(os.Args[0], ".test") {
		// os.Exit would let the race detector linger for a second.
		syscall.Exit(multicall.Main(os.Args, saboteur()))
	}
	// These tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "4")
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	// Found here, so that no bootstrap ever installs one.
	path, err := mongod.Find()
	if err != nil {
		return err
	}
	os.Setenv("REEVE_MONGOD", path)
	dir, err := os.MkdirTemp("", "reeve-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	shipped, instrumented = filepath.Join(dir, "reeve"), filepath.Join(dir, "instrumented")
	build := exec.Command("go", "build", "-trimpath", "-o", shipped, "../../cmd/reeve")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build reeve: %w\n%s", err, out)
	}
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, instrumented)
	}
	if err == nil {
		m.Run()
	}
	return err
}
