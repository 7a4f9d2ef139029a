// Package e2e tests Reeve as its users meet it: real commands, daemons, hooks
// and mongod, on the local cloud.
package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/cmd/multicall"
	"github.com/reeve-project/reeve/test/facades"
	"github.com/reeve-project/reeve/test/harness"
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
		facades.CheckReplies()
		// os.Exit would let the race detector linger for a second.
		syscall.Exit(multicall.Main(os.Args, saboteur()))
	}
	// These tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "4")
	harness.Main(func(binary string) error {
		shipped, instrumented = binary, filepath.Join(filepath.Dir(binary), "instrumented")
		self, err := os.Executable()
		if err == nil {
			err = os.Symlink(self, instrumented)
		}
		if err == nil {
			m.Run()
		}
		return err
	})
}
