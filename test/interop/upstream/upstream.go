//go:build interop

// Package upstream gives other projects' test suites their surroundings: a sandbox, a
// controller, and reeve linked as juju. It runs them with pytest, and counts what passes.
package upstream

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

//go:embed sandbox.sh
var sandbox string

// binaryVariable names the reeve under test, and is set only inside the sandbox.
const binaryVariable = "INTEROP_SANDBOXED_REEVE"

// Need is a variable that must give an absolute path. Has is a file below that path, if it is a folder.
type Need struct{ Variable, Has, What string }

// Main is a package's TestMain. The suites name hosts on the internet, and their charms
// run as local processes, so the tests run in the sandbox that sandbox.sh describes.
func Main(m *testing.M, page string, needs ...Need) {
	if os.Getenv(binaryVariable) != "" {
		os.Exit(m.Run())
	}
	harness.Main(func(binary string) error {
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		visible := []string{here, binary, os.Args[0], os.Getenv("REEVE_MONGOD")}
		for _, need := range needs {
			path := os.Getenv(need.Variable)
			if _, err := os.Stat(filepath.Join(path, need.Has)); err != nil || !filepath.IsAbs(path) {
				return fmt.Errorf("set %s to the absolute path of %s; see %s", need.Variable, need.What, page)
			}
			visible = append(visible, path)
		}
		return runInSandbox(binary, visible)
	})
}

func runInSandbox(binary string, visible []string) error {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("cannot find the module's folder: %w", err)
	}
	isolated := filepath.Join(filepath.Dir(string(goMod)), "test/lab/isolated")
	args := []string{"--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		args = append(args, "--map-root-user")
	}
	args = append(args, isolated, "bash", "-ec", sandbox, "sandbox", filepath.Join(filepath.Dir(binary), "tmp"), strings.Join(visible, "\n"))
	// Go's cache of results could not be written from inside.
	self := slices.DeleteFunc(slices.Clone(os.Args), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	cmd := exec.Command("unshare", append(args, self...)...)
	cmd.Env = append(os.Environ(), binaryVariable+"="+binary, "TMPDIR=/tmp")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the sandboxed tests failed: %w", err)
	}
	return nil
}
