package mongod

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

const (
	// binaryEnv names the mongod to use, whatever else there is.
	binaryEnv = "REEVE_MONGOD"
	// mirrorEnv replaces the base URL of MongoDB's download site.
	mirrorEnv = "REEVE_MONGOD_MIRROR"

	remedy = "install MongoDB 7.0, then put its mongod on PATH or name it in " + binaryEnv
)

// Find returns the absolute path of a mongod that Reeve can run: the one named
// by $REEVE_MONGOD, else the first suitable one on $PATH, else the one that
// Ensure has installed. If there is none, the error is NotFound.
func Find() (string, error) {
	return newFinder().find(context.Background(), io.Discard)
}

// Ensure is like Find, but installs MongoDB 7.0 in the user's cache folder if
// need be: from conda-forge if micromamba, mamba or conda is at hand, else from
// MongoDB's download site or $REEVE_MONGOD_MIRROR. It tells progress what it
// passes over and installs, and is otherwise silent. Concurrent callers, in
// any process, share one installation.
func Ensure(ctx context.Context, progress io.Writer) (path string, err error) {
	return newInstaller(progress).ensure(ctx)
}

// finder looks for a mongod that suits this machine.
type finder struct {
	named  string   // The operator's choice, if any.
	path   []string // The folders to search for programs.
	cache  string   // Reeve's cache folder; empty if the user has none.
	kernel version
}

func newFinder() finder {
	f := finder{named: os.Getenv(binaryEnv), path: filepath.SplitList(os.Getenv("PATH")), kernel: kernelVersion()}
	if dir, err := os.UserCacheDir(); err == nil && filepath.IsAbs(dir) {
		f.cache = filepath.Join(dir, "reeve")
	}
	return f
}

func (f finder) find(ctx context.Context, notes io.Writer) (string, error) {
	if f.named != "" {
		path, err := f.findNamed(ctx)
		if err != nil {
			// Never NotFound, which would invite an installation instead.
			return "", cmp.Or(ctx.Err(), invalid("cannot use %s=%s: %v; correct it or unset it", binaryEnv, f.named, err))
		}
		return path, nil
	}
	candidates := f.onPath("mongod")
	if f.isInstalled() {
		candidates = append(candidates, f.installedBinary())
	}
	var passedOver string
	for _, path := range candidates {
		err := f.check(ctx, path)
		if err == nil {
			return path, nil
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		fmt.Fprintf(notes, "Passing over %s: %v\n", path, err)
		passedOver = fmt.Sprintf(" that can be used (%s: %v)", path, err)
	}
	return "", fault.New(errors.NotFound, "there is no mongod%s; %s", passedOver, remedy)
}

func (f finder) findNamed(ctx context.Context) (string, error) {
	path, err := exec.LookPath(f.named)
	if err != nil {
		return "", fault.Root(err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return path, f.check(ctx, path)
}

// onPath returns each program of that name, in order. Like package exec, it
// does not trust folders that depend on the current one.
func (f finder) onPath(name string) []string {
	var found []string
	for _, dir := range f.path {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// check returns the reason that the program at path will not do, if any.
func (f finder) check(ctx context.Context, path string) error {
	v, err := f.versionOf(ctx, path)
	if err != nil {
		return err
	}
	return suitable(v, f.kernel)
}
