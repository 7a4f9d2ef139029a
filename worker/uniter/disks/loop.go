package disks

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/storage"
)

// attach returns the image's loop device. It never makes a second one, through
// which the filesystem could be mounted twice.
func (d *Disk) attach(ctx context.Context) (string, error) {
	_, err := os.Stat(d.image())
	if errors.Is(err, os.ErrNotExist) && !d.Made {
		err = d.makeImage(ctx)
	} else if err != nil {
		err = errLost(err)
	}
	if err != nil {
		return "", err
	}
	args := []string{"--find", "--show", "--nooverlap"}
	if d.ReadOnly && d.Kind == storage.Block {
		args = append(args, "--read-only")
	}
	device, err := run(ctx, "losetup", append(args, d.image())...)
	if err != nil {
		return "", errors.Errorf("cannot attach a loop device (%v); use a machine that has them, which a container does not", err)
	}
	return device, nil
}

// makeImage names the file only once it is whole, so that none is ever formatted twice.
func (d *Disk) makeImage(ctx context.Context) error {
	file, err := os.OpenFile(d.image()+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := reserve(file, d.Size); err != nil {
		return err
	}
	if d.Kind == storage.Filesystem {
		// A discard would give the space back.
		if _, err := run(ctx, "mkfs.ext4", "-q", "-F", "-E", "nodiscard", file.Name()); err != nil {
			return errors.Annotate(err, "cannot format it")
		}
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), d.image())
}

// reserve takes the space now, so that the charm's writes do not fail later.
func reserve(file *os.File, size uint64) error {
	// Checked first, since a fallocate that fails has filled the disk by then.
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &stat); err != nil {
		return err
	}
	if free := stat.Bavail * uint64(stat.Bsize) >> 20; size > free {
		return errors.Errorf("it needs %s, but the machine's disk has only %s free; make room, or ask for less", storage.FormatSize(size), storage.FormatSize(free))
	}
	err := unix.Fallocate(int(file.Fd()), 0, 0, int64(size<<20))
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = file.Truncate(int64(size << 20))
	}
	return errors.Annotatef(err, "cannot reserve %s", storage.FormatSize(size))
}

func (d *Disk) linkDevice(ctx context.Context) error {
	if device, err := os.Readlink(d.Location); err == nil {
		backing, _ := os.ReadFile(filepath.Join("/sys/block", filepath.Base(device), "loop/backing_file"))
		if image, err := filepath.EvalSymlinks(d.image()); err == nil && string(backing) == image+"\n" {
			return nil
		}
	}
	device, err := d.attach(ctx)
	if err != nil {
		return err
	}
	sharedFolders.Lock()
	defer sharedFolders.Unlock()
	if err := os.MkdirAll(filepath.Dir(d.Location), 0o755); err != nil {
		return err
	}
	return renameio.Symlink(device, d.Location)
}

// detach finds the devices by the image, never by a number that may be another's
// by now. The kernel lets go of one that is in use once that use ends.
func (d *Disk) detach(ctx context.Context) error {
	if d.Kind == storage.Block {
		if err := unlessMissing(os.Remove(d.Location)); err != nil {
			return err
		}
	}
	if _, err := os.Stat(d.image()); err != nil {
		return unlessMissing(err)
	}
	devices, err := run(ctx, "losetup", "--list", "--noheadings", "--output", "NAME", "--associated", d.image())
	for device := range strings.FieldsSeq(devices) {
		_, errDetach := run(ctx, "losetup", "--detach", device)
		err = cmp.Or(err, errDetach)
	}
	return err
}

// run returns a program's output. Its error is one line.
func run(ctx context.Context, name string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, name, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(bytes.TrimSpace(exit.Stderr)) > 0 {
		err = errors.Errorf("%.300s", strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	return strings.TrimSpace(string(out)), err
}
