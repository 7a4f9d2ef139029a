//go:build interop

package upstream

import (
	"os"
	"os/exec"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// Site is a client whose binary is called juju, and is first on its PATH.
type Site struct{ *harness.Client }

// NewSite bootstraps the controller "c" on the local cloud, with more flags if given.
func NewSite(t *testing.T, bootstrapFlags ...string) Site {
	s := Site{harness.New(t, os.Getenv(binaryVariable))}
	s.Check(os.Mkdir(s.Path("bin"), 0o755))
	s.Check(os.Symlink(s.Binary, s.Path("bin", "juju")))
	s.Binary = s.Path("bin", "juju")
	s.Env = append(s.Env, "PATH="+s.Path("bin")+":"+os.Getenv("PATH"))
	s.Run(append([]string{"bootstrap", "local", "c"}, bootstrapFlags...)...)
	return s
}

// Checkout returns a writable clone of the checkout that a variable names. It has only
// what is committed, so the suite is as its authors wrote it.
func (s Site) Checkout(variable string) string {
	s.T.Helper()
	dir := s.Path(variable)
	if out, err := exec.Command("git", "-c", "safe.directory=*", "clone", "--quiet", "--shared", os.Getenv(variable), dir).CombinedOutput(); err != nil {
		s.T.Fatalf("cannot clone $%s: %v\n%s", variable, err, out)
	}
	return dir
}
