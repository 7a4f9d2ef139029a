package charm

import (
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// Unpack writes a charm archive into dir, which it creates if need be, and
// records revision in the charm's revision file.
//
// It checks the whole archive before it writes anything. It replaces the paths
// that the archive has and leaves all others, since charms keep state beside
// their code. A folder with files in it, where the archive has a file or a link,
// is moved aside. It does not sync to disk; if it is interrupted, run it again.
func Unpack(r io.ReaderAt, size int64, dir string, revision int) error {
	t, err := listArchive(r, size)
	if err != nil {
		return err
	}
	if err := verify(t); err != nil {
		return err
	}
	markExecutables(t)

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return errors.Annotate(err, "cannot unpack the charm")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return errors.Annotate(err, "cannot unpack the charm")
	}
	defer root.Close()
	for _, e := range append(t.entries, revisionEntry(revision)) {
		if err := write(root, e); err != nil {
			return errors.Annotatef(err, "cannot unpack %q", e.path)
		}
	}
	return nil
}

// Paths lists, sorted, all that Unpack writes for an archive.
func Paths(r io.ReaderAt, size int64) ([]string, error) {
	t, err := listArchive(r, size)
	if err != nil {
		return nil, err
	}
	paths := []string{revisionFile}
	for _, e := range t.entries {
		paths = append(paths, e.path)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Prune removes from dir the paths that had lists and keep does not. Both are
// sorted. It spares a folder in which hooks have left files, and whatever lies
// behind a link.
func Prune(dir string, had, keep []string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	// Backwards, a folder comes after its content.
	for _, name := range slices.Backward(had) {
		if _, kept := slices.BinarySearch(keep, name); kept || !isRealFolder(root, path.Dir(name)) {
			continue
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			return errors.Annotatef(err, "cannot remove the old charm's %q", name)
		}
	}
	return nil
}

// isRealFolder reports whether name is a folder that is reached through no link.
func isRealFolder(root *os.Root, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// markExecutables gives the execute bit to the files that the agent may run.
// Where those are links, it goes to their targets.
func markExecutables(t *tree) {
	var mark func(e *entry)
	mark = func(e *entry) {
		if file := t.file(e.path); file != nil {
			file.mode |= 0o100 | file.mode&0o044>>2 // For whoever may read it.
		}
		for _, child := range e.children {
			mark(child)
		}
	}
	for _, name := range []string{"dispatch", "hooks", "actions"} {
		if e, _ := t.resolve(name); e != nil {
			mark(e)
		}
	}
}

func revisionEntry(revision int) *entry {
	text := strconv.Itoa(revision)
	return &entry{
		path: revisionFile,
		mode: 0o644,
		size: int64(len(text)),
		open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

// write puts e in place. Folders come before their content and replace any link
// in their way, so nothing is ever written through a link.
func write(root *os.Root, e *entry) error {
	// Hooks run as root, so no one else may rewrite them.
	perm := e.mode.Perm() &^ 0o002
	if e.mode.IsDir() {
		if info, err := root.Lstat(e.path); err == nil && info.IsDir() {
			return root.Chmod(e.path, perm|0o700)
		}
	}
	// Removing first spares a running program, and any hard link to the file.
	switch err := root.Remove(e.path); {
	case errors.Is(err, syscall.ENOTEMPTY):
		if err := root.Rename(e.path, path.Join(path.Dir(e.path), "displaced-"+rand.Text())); err != nil {
			return err
		}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	switch {
	case e.isLink():
		return root.Symlink(e.target, e.path)
	case e.mode.IsDir():
		if err := root.Mkdir(e.path, 0o700); err != nil {
			return err
		}
		return root.Chmod(e.path, perm|0o700)
	}
	return writeFile(root, e, perm|0o400)
}

func writeFile(root *os.Root, e *entry, perm fs.FileMode) error {
	f, err := root.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := e.copyTo(f, e.size+1); err != nil {
		return err
	}
	// Chmod is not subject to the umask.
	if err := f.Chmod(perm); err != nil {
		return err
	}
	return f.Close()
}
