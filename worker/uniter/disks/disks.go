// Package disks makes and frees a unit's storage on its machine.
//
// Each piece has a folder inside its unit's, which holds all its data and a record
// of what has been done elsewhere. The record is written first, and every step can
// be repeated, so a crash or a reboot at any point is mended by the next call.
// Only that folder's content is ever deleted.
package disks

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"github.com/moby/sys/mountinfo"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/storage"
)

// Host is a machine that is the agent's own to mount on.
type Host struct {
	// Mounts holds the filesystems whose charms name no location.
	Mounts string
	// Devices holds a link to each block device, whose number a reboot may change.
	Devices string
}

// Set is the storage of one unit.
type Set struct{ dir string }

// Of returns the storage of the unit with that folder.
func Of(unitDir string) Set { return Set{filepath.Join(unitDir, "storage")} }

// Disk is the record of one piece.
type Disk struct {
	storage.Spec
	// Location is where the charm finds it.
	Location string `json:"location"`
	// Made is set once it has been whole. From then on it may hold data.
	Made bool `json:"made,omitempty"`
	// Plain marks a mere folder, on a host that is not the agent's own.
	Plain bool `json:"plain,omitempty"`
	// MountPoint is Location with its links followed.
	MountPoint string `json:"mount-point,omitempty"`
	// Base is the folder below which all on the way to Location were made for storage.
	Base string `json:"base,omitempty"`

	dir string
}

func (d *Disk) recordPath() string { return filepath.Join(d.dir, "record.json") }
func (d *Disk) dataDir() string    { return filepath.Join(d.dir, "data") }
func (d *Disk) image() string      { return filepath.Join(d.dir, "image") }

// List returns the ids of all that has been begun, and not yet freed.
func (s Set) List() ([]string, error) {
	entries, err := os.ReadDir(s.dir)
	var ids []string
	for _, entry := range entries {
		if id, err := storage.ParseTag("storage-" + entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, unlessMissing(err)
}

// Find returns a piece that has been made. Otherwise the error is errors.NotFound.
func (s Set) Find(id string) (Disk, error) {
	d, err := s.load(id)
	if err == nil && !d.Made {
		err = fault.New(errors.NotFound, "storage %s has not been made", id)
	}
	return d, err
}

// load returns a Disk with no ID if there is no record.
func (s Set) load(id string) (Disk, error) {
	if !storage.IsID(id) {
		return Disk{}, errors.Errorf("%.100q is not the id of any storage", id)
	}
	d := Disk{dir: filepath.Join(s.dir, strings.Replace(id, "/", "-", 1))}
	data, err := os.ReadFile(d.recordPath())
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	return d, errors.Annotatef(unlessMissing(err), "cannot read the record of storage %s", id)
}

func (d *Disk) save() error {
	data, err := json.Marshal(d)
	if err == nil {
		err = renameio.WriteFile(d.recordPath(), data, 0o600)
	}
	// Up to the unit's folder, since all of these may be new.
	return cmp.Or(err, durable.SyncDir(d.dir), durable.SyncDir(filepath.Dir(d.dir)), durable.SyncDir(filepath.Dir(filepath.Dir(d.dir))))
}

// Ensure makes a piece, or brings it back after a reboot, and returns its location.
// With no host it makes only plain folders. If the piece has been begun, only the
// spec's ID matters.
func (s Set) Ensure(ctx context.Context, spec storage.Spec, host *Host) (string, error) {
	d, err := s.load(spec.ID)
	if err == nil && d.ID == "" {
		err = d.begin(spec, host)
	}
	if err == nil {
		err = d.assemble(ctx)
	}
	if err == nil && !d.Made {
		d.Made = true
		err = d.save()
	}
	return d.Location, err
}

// Restore brings back, after a reboot, each piece that has been made.
func (s Set) Restore(ctx context.Context) error {
	ids, err := s.List()
	for _, id := range ids {
		d, errPiece := s.load(id)
		if errPiece == nil && d.Made {
			errPiece = errors.Annotatef(d.assemble(ctx), "cannot bring back storage %s", id)
		}
		err = cmp.Or(err, errPiece)
	}
	return err
}

// Check fails if one of some pieces has been made, and is not at its location. It
// changes nothing, so it may run beside the other calls.
func (s Set) Check(ids []string) error {
	for _, id := range ids {
		if d, err := s.load(id); err != nil {
			return err
		} else if d.Made && !d.inPlace() {
			return errors.Errorf("storage %s is not at %q; `reeve storage` gives the cause once a hook has tried to attach it", id, d.Location)
		}
	}
	return nil
}

func (d *Disk) inPlace() bool {
	if d.Plain || d.Kind == storage.Block {
		_, err := os.Stat(d.Location)
		return err == nil
	}
	return d.bound()
}

func (d *Disk) begin(spec storage.Spec, host *Host) error {
	switch d.Spec = spec; {
	case d.Kind == "":
		return errors.New("neither the model nor this machine has a record of it; remove the unit")
	case host == nil && d.Kind == storage.Block:
		return errors.New("the local cloud has no block devices; remove the storage, or use a machine of another cloud")
	case host == nil:
		d.Plain, d.Location = true, d.dataDir()
	case d.Kind == storage.Block:
		d.Location, d.Base = filepath.Join(host.Devices, filepath.Base(d.dir)), filepath.Dir(host.Devices)
	case d.Path == "":
		d.Location, d.Base = filepath.Join(host.Mounts, d.ID), filepath.Dir(host.Mounts)
	default:
		d.Location, d.Base = d.Path, nearestExisting(d.Path)
	}
	if err := os.MkdirAll(d.dir, 0o755); err != nil {
		return err
	}
	return d.save()
}

func (d *Disk) assemble(ctx context.Context) error {
	if d.Kind == storage.Block {
		return d.linkDevice(ctx)
	}
	if !d.Made {
		mode := fs.FileMode(0o755)
		if d.Plain && d.ReadOnly {
			mode = 0o555
		}
		if err := os.MkdirAll(d.dataDir(), mode); err != nil {
			return err
		}
	}
	if _, err := os.Stat(d.dataDir()); err != nil {
		return errLost(err)
	}
	if d.Plain {
		return nil
	}
	return d.mount(ctx)
}

// errLost is for data that has gone. The charm is never given an empty piece in its place.
func errLost(err error) error {
	return errors.Errorf("its data cannot be found (%v); put that back, or remove the unit with --force", err)
}

// Free undoes a piece and deletes its data. If a process still uses its mount, it
// fails and deletes nothing, unless forced.
func (s Set) Free(ctx context.Context, id string, force bool) error {
	d, err := s.load(id)
	if err == nil && d.ID != "" && !d.Plain {
		err = d.dismantle(ctx, force)
	}
	if err == nil {
		err = d.erase()
	}
	return errors.Annotatef(err, "cannot free storage %s", id)
}

func (d *Disk) dismantle(ctx context.Context, force bool) error {
	if err := d.unmount(force); err != nil {
		return err
	}
	if d.Pool == storage.Loop {
		if err := d.detach(ctx); err != nil {
			return err
		}
	}
	d.prune()
	return nil
}

// erase deletes the piece's folder. It follows no link, and refuses if a charm has
// mounted anything there.
func (d *Disk) erase() error {
	dir, err := filepath.EvalSymlinks(d.dir)
	if err != nil {
		return unlessMissing(err)
	}
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		return err
	} else if len(mounts) > 0 {
		return errors.Errorf("something else is mounted at %q; unmount it", mounts[0].Mountpoint)
	}
	if err := os.RemoveAll(d.dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// An ordinary user cannot empty a read-only folder. RemoveAll reports what this misses.
	_ = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(d.dir)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
