package local

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/provider"
)

const (
	binaryName    = "reeve"
	agentDir      = "agent"
	controllerDir = "controller"
	seedName      = "agent.json"
)

func daemonDir(tags provider.Tags) string {
	if tags.IsController {
		return controllerDir
	}
	return agentDir
}

// create builds an instance out of sight, and moves it into place under the
// first free id that nextID offers.
func (c *Cloud) create(spec provider.Spec, nextID func() string) (_ provider.Instance, err error) {
	defer func() { err = classify(errors.Annotate(err, "cannot create a local instance")) }()
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return provider.Instance{}, err
	}
	stage, err := c.newStage()
	if err != nil {
		return provider.Instance{}, err
	}
	defer stage.Close()
	defer discard(stage.Name()) // Nothing is there after the move.
	if err := c.fill(stage.Name(), spec); err != nil {
		return provider.Instance{}, err
	}
	for {
		id := nextID()
		if err := os.Rename(stage.Name(), c.Dir(id)); err == nil {
			return c.describe(id, spec.Tags), durable.SyncDir(c.root)
		} else if !errors.Is(err, fs.ErrExist) {
			return provider.Instance{}, err
		}
	}
}

func (c *Cloud) fill(dir string, spec provider.Spec) error {
	if err := writeTags(dir, spec.Tags); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, daemonDir(spec.Tags)), 0o700); err != nil {
		return err
	}
	if spec.Seed != nil {
		if err := os.WriteFile(filepath.Join(dir, daemonDir(spec.Tags), seedName), spec.Seed, 0o600); err != nil {
			return err
		}
	}
	if err := c.installBinary(filepath.Join(dir, binaryName), spec.Binary); err != nil {
		return err
	}
	// Else a power cut could leave an instance without its tags.
	return durable.SyncTree(dir)
}

// installBinary shares the binary of another instance, or of a container's host, which
// an upgrade only ever renames over. Any other may be overwritten in place, and is copied.
func (c *Cloud) installBinary(dst string, given io.Reader) error {
	if given != nil {
		return writeExecutable(dst, given)
	}
	if src, err := filepath.EvalSymlinks(c.binary); err == nil {
		root, err := filepath.EvalSymlinks(c.root)
		home := filepath.Dir(src)
		_, notInstance := readTags(home)
		if err == nil && (filepath.Dir(home) == root || home == filepath.Dir(root) && notInstance == nil) && os.Link(src, dst) == nil {
			return nil
		}
	}
	return copyExecutable(dst, c.binary)
}

func copyExecutable(dst, src string) error {
	in, err := os.Open(src)
	if err != nil {
		return err
	}
	defer in.Close()
	return writeExecutable(dst, in)
}

func writeExecutable(dst string, in io.Reader) error {
	// A child forked now would hold dst open for writing until its exec, and
	// running dst meanwhile would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.OpenFile(dst, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	if _, err := io.Copy(out, in); err != nil {
		out.Close()
		return err
	}
	return out.Close()
}
