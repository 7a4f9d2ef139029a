// Package local is the cloud whose instances are folders and processes on this
// host. It needs no root, and confines nothing.
//
// An instance is a folder in <client dir>/local, which appears and disappears
// in one step:
//
//	instance.json            its tags
//	owner                    its controller, should the tags be unreadable
//	reeve                    its own binary
//	agent/ or controller/    its daemon's files
//	local/                   its containers, which are instances too
//	daemon.log, daemon.log.1 its daemon's output, at most 5 MiB each
//	init.pid, monitor.pid, daemon.pid
//	                         for information; stale after a reboot
//	reeve-init.lock, boot.json
//	                         how its processes are found
//
// Once booted it has an init, which restarts the daemon and whose end takes all
// the instance's processes along. Of the instances that were booted from inside it,
// only its containers are among those. A daemon uninstalls itself by deleting its folder: it is then
// not started again until a new folder is moved into place, and all else runs on.
package local

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local/internal/initd"
)

func logger() loggo.Logger { return loggo.GetLogger("reeve.provider.local") }

// Cloud is the local cloud of one client directory.
type Cloud struct {
	root    string // holds instances, and nothing else
	staging string // holds folders on their way into or out of root
	binary  string

	hardware func() string
	tidied   sync.Once
}

var _ provider.Provider = (*Cloud)(nil)

// New returns the cloud in clientDir. New instances get binary as their reeve.
func New(clientDir, binary string) *Cloud {
	// Instances run in their own folders, where a relative path would mislead.
	if abs, err := filepath.Abs(clientDir); err == nil {
		clientDir = abs
	}
	return &Cloud{
		root:     filepath.Join(clientDir, "local"),
		staging:  filepath.Join(clientDir, "local.tmp"),
		binary:   binary,
		hardware: sync.OnceValue(hostHardware),
	}
}

// Dir returns an instance's folder. For a malformed id it returns a path at
// which nothing can be found or made.
func (c *Cloud) Dir(id string) string {
	if checkID(id) != nil {
		return filepath.Join(os.DevNull, "no-instance")
	}
	return filepath.Join(c.root, id)
}

// LogPath returns the file that gets the output of an instance's daemon.
func (c *Cloud) LogPath(id string) string {
	return filepath.Join(c.Dir(id), initd.LogName)
}

// Start implements provider.Provider. An instance that a failed or interrupted
// Start has left is complete, but may need a Boot.
func (c *Cloud) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if err := ctx.Err(); err != nil {
		return provider.Instance{}, err
	}
	inst, err := c.create(spec, randomID)
	if err != nil {
		return provider.Instance{}, err
	}
	if _, err := c.Boot(ctx, inst.ID); err != nil {
		return provider.Instance{}, err
	}
	return inst, nil
}

// Create makes an instance, with an empty folder for its daemon, and does not
// boot it.
func (c *Cloud) Create(tags provider.Tags) (provider.Instance, error) {
	return c.create(provider.Spec{Tags: tags}, randomID)
}

// Boot starts an instance's init unless it runs already. When it reports
// started, so has the daemon been, if it has one. An instance that is stopping
// is waited for and started again.
func (c *Cloud) Boot(ctx context.Context, id string) (started bool, err error) {
	if _, err := c.Instance(ctx, id); err != nil {
		return false, err
	}
	dir := c.Dir(id)
	if started, err = initd.Boot(ctx, dir, filepath.Join(dir, binaryName)); err == nil {
		return started, nil
	}
	if isGone(dir) {
		return false, notFound(id)
	}
	if errors.Is(err, syscall.EACCES) {
		err = fmt.Errorf("%w; keep the client directory on a file system that lets programs run", err)
	}
	return false, classify(errors.Annotatef(err, "cannot boot instance %s", id))
}

// Running reports whether an instance is booted, even if frozen. It stays true
// while the instance stops, until its processes are gone.
func (c *Cloud) Running(id string) bool {
	return initd.Running(c.Dir(id))
}

// Instance implements provider.Provider.
func (c *Cloud) Instance(_ context.Context, id string) (provider.Instance, error) {
	if err := checkID(id); err != nil {
		return provider.Instance{}, err
	}
	tags, err := readTags(c.Dir(id))
	if err != nil && isGone(c.Dir(id)) {
		return provider.Instance{}, notFound(id)
	} else if err != nil {
		return provider.Instance{}, errors.Annotatef(err, "cannot read instance %s", id)
	}
	return c.describe(id, tags), nil
}

// Instances implements provider.Provider. A folder whose tags cannot be read is
// an error for the controller that it may belong to, and a warning for the rest.
func (c *Cloud) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	entries, err := os.ReadDir(c.root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Annotate(err, "cannot list local instances")
	}
	var found []provider.Instance
	var unreadable error
	for _, e := range entries {
		inst, err := c.Instance(ctx, e.Name())
		switch {
		case err == nil:
			if inst.Tags.Controller == controllerUUID {
				found = append(found, inst)
			}
		case errors.Is(err, errors.NotFound), errors.Is(err, errors.NotValid):
			// Destroyed meanwhile, or never an instance.
		case unreadable == nil && mayBelongTo(c.Dir(e.Name()), controllerUUID):
			unreadable = err
		default:
			logger().Warningf("%v", err)
		}
	}
	return found, unreadable
}

// Destroy implements provider.Provider. It kills without warning, so a process
// cannot use it on the instance that it runs in.
func (c *Cloud) Destroy(ctx context.Context, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	return errors.Annotatef(c.destroy(ctx, c.Dir(id)), "cannot destroy instance %s", id)
}

func (c *Cloud) describe(id string, tags provider.Tags) provider.Instance {
	return provider.Instance{ID: id, Tags: tags, Address: addressOf(id).String(), Hardware: c.hardware()}
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func notFound(id string) error { return errors.NotFoundf("instance %s", id) }

// classify marks the failures that only the operator can mend.
func classify(err error) error {
	for _, kind := range []error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOEXEC, syscall.EROFS} {
		if errors.Is(err, kind) {
			return errors.WithType(err, provider.ErrPermanent)
		}
	}
	return err
}
