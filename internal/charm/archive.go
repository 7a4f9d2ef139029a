package charm

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/juju/errors"
)

// maxIndexSize bounds the archive's list of entries, which the zip package
// loads whole before the entries can be counted.
const maxIndexSize = 32 << 20

// ReadArchive checks a charm archive and describes the charm. It reads every
// entry, so what it accepts [Unpack] accepts too.
//
// A bundle is refused with errors.NotSupported, any other fault in the archive
// with errors.NotValid.
func ReadArchive(r io.ReaderAt, size int64) (Meta, error) {
	t, err := listArchive(r, size)
	if err != nil {
		return Meta{}, err
	}
	meta, err := readMeta(t)
	if err != nil {
		return Meta{}, err
	}
	if err := verify(t); err != nil {
		return Meta{}, err
	}
	return meta, nil
}

// listArchive returns the checked layout of an archive.
func listArchive(r io.ReaderAt, size int64) (*tree, error) {
	files, err := readIndex(r, size)
	if err != nil {
		return nil, err
	}
	t, unclaimed := newTree(), uint64(size)
	for _, f := range files {
		// Entries that share their data could make a small file endless work.
		if f.CompressedSize64 > unclaimed {
			return nil, invalidf("the archive's entries overlap or are cut short; pack the charm again")
		}
		unclaimed -= f.CompressedSize64

		e, err := zipEntry(f)
		if err != nil {
			return nil, err
		}
		if err := t.add(e); err != nil {
			return nil, err
		}
	}
	return t, t.check()
}

func readIndex(r io.ReaderAt, size int64) ([]*zip.File, error) {
	if size > MaxArchiveSize {
		return nil, archiveTooLarge()
	}
	src := &source{r: io.NewSectionReader(r, 0, size), left: maxIndexSize}
	archive, err := zip.NewReader(src, size)
	switch {
	case src.left < 0:
		return nil, invalidf("the archive's list of files is larger than the limit of %d MiB; leave some files out", maxIndexSize>>20)
	case isSystemError(err):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // The tree judges paths.
		return nil, invalidf("the charm is not a zip archive, or is cut short; use a charm's folder or a whole .charm file")
	case len(archive.File) > maxEntries:
		return nil, tooManyEntries()
	}
	src.left = math.MaxInt64
	return archive.File, nil
}

func archiveTooLarge() error {
	return invalidf("the charm's archive is larger than the limit of %d GiB; leave large files out", MaxArchiveSize>>30)
}

// source is the archive as the zip package sees it. It limits how much is read,
// and marks the reader's own failures so that the charm is not blamed for them.
type source struct {
	r    io.ReaderAt
	left int64
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if s.left -= int64(len(p)); s.left < 0 {
		return 0, errors.QuotaLimitExceeded
	}
	n, err := s.r.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &fs.PathError{Op: "read", Path: "charm archive", Err: err}
	}
	return n, err
}

func zipEntry(f *zip.File) (*entry, error) {
	const (
		creatorUnix, creatorMacOS = 3, 19
		flagEncrypted             = 1
	)
	e := &entry{path: f.Name, mode: f.Mode(), open: f.Open}
	creator := f.CreatorVersion >> 8
	fromUnix := creator == creatorUnix || creator == creatorMacOS
	if !fromUnix {
		// Some Windows tools write their own separator.
		if e.path = strings.ReplaceAll(e.path, `\`, "/"); strings.HasSuffix(e.path, "/") {
			e.mode = fs.ModeDir
		}
	}
	if !fromUnix || e.mode.Perm() == 0 {
		// The archive records no permissions.
		if e.mode = e.mode.Type() | 0o644; e.mode.IsDir() {
			e.mode |= 0o111
		}
	}

	switch {
	case f.Flags&flagEncrypted != 0:
		return nil, invalidf("%.200q is encrypted; pack the charm without a password", f.Name)
	case f.Method != zip.Store && f.Method != zip.Deflate:
		return nil, invalidf("%.200q is compressed by an unsupported method; pack the charm with deflate", f.Name)
	case e.mode.IsRegular():
		e.size = int64(f.UncompressedSize64)
	case e.isLink():
		target, err := e.read(maxPathLength + 1)
		e.target = string(target)
		return e, err
	}
	return e, nil
}

// verify reads every file. The zip package fails an entry as soon as it yields
// more bytes than it declared, so the limit on declared sizes holds for real
// ones; at the entry's end it compares the size and the checksum.
func verify(t *tree) error {
	for _, e := range t.entries {
		if !e.mode.IsRegular() {
			continue
		}
		if err := e.copyTo(io.Discard, e.size+1); err != nil {
			return err
		}
	}
	return nil
}

// read returns the entry's content, cut off at limit bytes.
func (e *entry) read(limit int64) ([]byte, error) {
	var content bytes.Buffer
	err := e.copyTo(&content, limit)
	return content.Bytes(), err
}

// copyTo writes the entry's content to w, cut off at limit bytes.
func (e *entry) copyTo(w io.Writer, limit int64) error {
	r, err := e.open()
	if err == nil {
		defer r.Close()
		_, err = io.Copy(w, io.LimitReader(r, limit))
	}
	if err == nil || isSystemError(err) {
		return err
	}
	return invalidf("%.200q is damaged in the archive; pack or download the charm again", e.path)
}

// isSystemError tells a failure to read or write from a fault in the archive.
func isSystemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}
