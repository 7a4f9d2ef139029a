// Package disk measures the room on a disk, and names the disk when that runs out.
package disk

import (
	"fmt"
	"path/filepath"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

const (
	// Least is the room under which a disk counts as full: mongod could not make two
	// more journal files.
	Least = 32 << 20
	// Reserve is what files that users send must leave to the database.
	Reserve = 256 << 20
	// Comfort is the room under which an operator should make more.
	Comfort = 1 << 30
)

// Space is how a disk stands. Sizes are in bytes.
type Space struct {
	Mount string `json:"mount"`
	Size  int64  `json:"size"`
	// Free is what this process may use. It is 0 if no inode is left.
	Free int64 `json:"free"`
}

// Of measures the disk that holds dir.
func Of(dir string) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Space{}, errors.Annotatef(err, "cannot measure the disk under %s", dir)
	}
	bytes := func(blocks uint64) int64 { return int64(blocks) * int64(stat.Bsize) } //nolint:unconvert // Its type varies.
	space := Space{Mount: mountOf(dir), Size: bytes(stat.Blocks), Free: bytes(stat.Bavail)}
	if unix.Geteuid() == 0 {
		space.Free = bytes(stat.Bfree)
	}
	if stat.Files > 0 && stat.Ffree == 0 {
		space.Free = 0
	}
	return space, nil
}

// mountOf returns the highest folder that is on dir's device.
func mountOf(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	var here, above unix.Stat_t
	for dir != filepath.Dir(dir) && unix.Stat(dir, &here) == nil && unix.Stat(filepath.Dir(dir), &above) == nil && here.Dev == above.Dev {
		dir = filepath.Dir(dir)
	}
	return dir
}

// Lacks reports whether less than room is free. A file system that gives no size never does.
func (s Space) Lacks(room int64) bool { return s.Size > 0 && s.Free < room }

func (s Space) String() string {
	verb := "has"
	if s.Lacks(Least) {
		verb = "is full, with"
	}
	return fmt.Sprintf("the disk at %s %s %s free of %s", s.Mount, verb, Format(s.Free), Format(s.Size))
}

// Need fails if dir's disk is known to have less than room free.
func Need(dir string, room int64) error {
	if space, _ := Of(dir); space.Lacks(room) {
		return errors.Errorf("%v; free at least %s more", space, Format(room-space.Free+1<<20-1))
	}
	return nil
}

// Format gives a size for people, rounded down.
func Format(size int64) string {
	if size < 10<<30 {
		return fmt.Sprint(size>>20, " MiB")
	}
	return fmt.Sprint(size>>30, " GiB")
}
