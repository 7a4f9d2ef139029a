package disks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/juju/errors"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/storage"
)

// Whatever its pool, a filesystem is first put at the piece's own data folder, and
// that is bound to the location. So the mount there is ours exactly if the two are
// the same file.

// sharedFolders keeps one unit from pruning a folder that another is about to fill.
var sharedFolders sync.Mutex

func (d *Disk) bound() bool {
	data, errData := os.Lstat(d.dataDir())
	there, errThere := os.Lstat(d.MountPoint)
	return errData == nil && errThere == nil && os.SameFile(data, there)
}

func (d *Disk) mount(ctx context.Context) error {
	if !d.bound() {
		if err := d.mountData(ctx); err != nil {
			return err
		}
		if err := d.bind(); err != nil {
			return err
		}
	}
	if !d.ReadOnly {
		return nil
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(d.MountPoint, &stat); err != nil || stat.Flags&unix.ST_RDONLY != 0 {
		return err
	}
	// A container may not drop these. They have the same values as mount's flags.
	kept := uintptr(stat.Flags) & (unix.ST_NOSUID | unix.ST_NODEV | unix.ST_NOEXEC)
	return errors.Annotatef(unix.Mount("", d.MountPoint, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|kept, ""), "cannot make %q read-only", d.Location)
}

func (d *Disk) mountData(ctx context.Context) error {
	if mounted, err := mountinfo.Mounted(d.dataDir()); err != nil || mounted || d.Pool == storage.RootFS {
		return err
	}
	if d.Pool == storage.TmpFS {
		return errors.Annotate(unix.Mount("tmpfs", d.dataDir(), "tmpfs", 0, fmt.Sprintf("size=%dm,mode=0755", d.Size)), "cannot mount a tmpfs")
	}
	device, err := d.attach(ctx)
	if err != nil {
		return err
	}
	return errors.Annotatef(unix.Mount(device, d.dataDir(), "ext4", 0, ""), "cannot mount %s", device)
}

func (d *Disk) bind() (err error) {
	sharedFolders.Lock()
	defer sharedFolders.Unlock()
	if err := os.MkdirAll(d.Location, 0o755); err != nil {
		return err
	}
	if d.MountPoint, err = filepath.EvalSymlinks(d.Location); err != nil {
		return err
	}
	if mounted, err := mountinfo.Mounted(d.MountPoint); err != nil {
		return err
	} else if mounted {
		return errors.Errorf("something else is mounted at %q; unmount it, or use another machine", d.Location)
	}
	// After a reboot it is mounted regardless: a service may have started early,
	// and written to the bare folder.
	if entries, err := os.ReadDir(d.MountPoint); err != nil {
		return err
	} else if len(entries) > 0 && !d.Made {
		return errors.Errorf("%q is not empty, and a mount would hide what is there; move that away", d.Location)
	}
	if err := d.save(); err != nil {
		return err
	}
	return errors.Annotatef(unix.Mount(d.dataDir(), d.MountPoint, "", unix.MS_BIND, ""), "cannot mount it at %q", d.Location)
}

func (d *Disk) unmount(force bool) error {
	flags := unix.UMOUNT_NOFOLLOW
	if force {
		flags |= unix.MNT_DETACH
	}
	if d.bound() {
		if err := unix.Unmount(d.MountPoint, flags); errors.Is(err, unix.EBUSY) {
			return errors.Errorf("%q is still in use; stop what uses it", d.Location)
		} else if err != nil {
			return errors.Annotatef(err, "cannot unmount %q", d.Location)
		}
	}
	if mounted, err := mountinfo.Mounted(d.dataDir()); err != nil || !mounted || d.Pool == storage.RootFS {
		return unlessMissing(err)
	}
	return errors.Annotatef(unix.Unmount(d.dataDir(), flags), "cannot unmount %q", d.dataDir())
}

// prune removes the folders that were made for the location, as far as they are empty.
func (d *Disk) prune() {
	sharedFolders.Lock()
	defer sharedFolders.Unlock()
	for dir := d.Location; len(dir) > len(d.Base) && strings.HasPrefix(dir, d.Base); dir = filepath.Dir(dir) {
		if unlessMissing(unix.Rmdir(dir)) != nil {
			return
		}
	}
}

// nearestExisting returns path, or the nearest folder above it that exists.
func nearestExisting(path string) string {
	for {
		if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
			return path
		}
		path = filepath.Dir(path)
	}
}
