//go:build interop

// Package interop runs code that others wrote for Juju against Reeve, on the local
// cloud. docs/compatibility.md says what it needs.
package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// wantCases is how many must pass, so that none can drop out unseen.
const wantCases = 76 + 77 // With ops 2.20, and with 3.x.

var (
	binary string
	passed atomic.Int64
	// upstream has the absolute path that each variable gives.
	upstream = map[string]string{}
)

func TestMain(m *testing.M) {
	for _, v := range []struct{ name, has, what string }{
		{"INTEROP_OPS2", "ops/model.py", "a checkout of canonical/operator at 2.20.0"},
		{"INTEROP_OPS3", "ops/model.py", "a checkout of canonical/operator at 3.x"},
		{"INTEROP_PYTHON_DEPS", "opentelemetry", "a folder with the Python packages that ops needs"},
	} {
		path := os.Getenv(v.name)
		if _, err := os.Stat(filepath.Join(path, v.has)); err != nil || !filepath.IsAbs(path) {
			fmt.Fprintf(os.Stderr, "set %s to the absolute path of %s; see docs/compatibility.md\n", v.name, v.what)
			os.Exit(1)
		}
		upstream[v.name] = path
	}
	harness.Main(func(built string) error {
		binary = built
		if m.Run(); passed.Load() < wantCases {
			return fmt.Errorf("only %d of %d cases ran and passed", passed.Load(), wantCases)
		}
		fmt.Println(passed.Load(), "cases passed")
		return nil
	})
}

// count runs one case.
func count(t *testing.T, name string, check func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		if check(t); !t.Failed() {
			passed.Add(1)
		}
	})
}
