package charm

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/juju/errors"
)

// Pack writes the charm in dir to w as an archive that [ReadArchive] accepts.
// The same files, modes and links always give the same bytes.
//
// It leaves out version control folders, build/ and .tox at the top, and what
// .jujuignore lists. A fault in the charm is found before anything is written,
// except an archive that grows past [MaxArchiveSize].
func Pack(dir string, w io.Writer) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return errors.Annotate(err, "cannot open the charm's folder")
	}
	defer root.Close()
	t, err := listFolder(root)
	if err != nil {
		return err
	}
	if _, err := readMeta(t); err != nil {
		return err
	}
	return writeArchive(t, &limitedWriter{w: w, left: MaxArchiveSize})
}

// listFolder returns the checked layout of a charm's folder.
func listFolder(root *os.Root) (*tree, error) {
	// Look before walking: the folder might be someone's whole home.
	exists := func(name string) bool {
		_, err := root.Lstat(name)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if !exists(metadataFile) {
		return nil, notCharm(exists)
	}
	ignored, err := readIgnoreRules(root)
	if err != nil {
		return nil, err
	}
	t := newTree()
	if err := addFolder(t, root, ".", ignored); err != nil {
		return nil, err
	}
	if t.root.children[metadataFile] == nil {
		return nil, invalidf("%s leaves out %s; remove that pattern", ignoreFile, metadataFile)
	}
	return t, t.check()
}

// addFolder adds what is in dir to t, in order of name.
func addFolder(t *tree, root *os.Root, dir string, ignored ignoreRules) error {
	children, err := fs.ReadDir(root.FS(), dir)
	if err != nil {
		return errors.Annotatef(err, "cannot pack %q", dir)
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		if ignored.match(name, child.IsDir()) {
			continue
		}
		e, err := folderEntry(root, name)
		if err != nil {
			return errors.Annotatef(err, "cannot pack %q", name)
		}
		if err := t.add(e); err != nil {
			return err
		}
		if e.mode.IsDir() {
			if err := addFolder(t, root, name, ignored); err != nil {
				return err
			}
		}
	}
	return nil
}

func folderEntry(root *os.Root, name string) (*entry, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	e := &entry{path: name, mode: info.Mode().Type() | info.Mode().Perm()}
	switch {
	case e.isLink():
		e.target, err = root.Readlink(name)
	case e.mode.IsRegular():
		e.size = info.Size()
		e.open = func() (io.ReadCloser, error) { return root.Open(name) }
	}
	return e, err
}

func writeArchive(t *tree, w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, e := range t.entries {
		if err := writeEntry(archive, e); err != nil {
			return errors.Annotatef(err, "cannot pack %q", e.path)
		}
	}
	return errors.Annotate(archive.Close(), "cannot finish the archive")
}

func writeEntry(archive *zip.Writer, e *entry) error {
	// A fixed date, so that touching a file does not make a new charm.
	header := &zip.FileHeader{Name: e.path, Modified: time.Date(1980, 1, 2, 0, 0, 0, 0, time.UTC)}
	header.SetMode(e.mode)
	if e.mode.IsDir() {
		header.Name += "/"
	} else if e.mode.IsRegular() {
		header.Method = zip.Deflate
	}
	w, err := archive.CreateHeader(header)
	if err != nil || e.mode.IsDir() {
		return err
	}
	if e.isLink() {
		_, err := io.WriteString(w, e.target)
		return err
	}
	f, err := e.open()
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := io.Copy(w, io.LimitReader(f, e.size+1))
	if err == nil && n != e.size {
		return errors.New("it changed while it was being read; try again, or list it in " + ignoreFile)
	}
	return err
}

type limitedWriter struct {
	w    io.Writer
	left int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, archiveTooLarge()
	}
	return l.w.Write(p)
}
