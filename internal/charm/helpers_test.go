package charm

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
)

// item is something to put in an archive or a folder.
type item struct {
	name    string
	mode    fs.FileMode
	content string
}

func file(name, content string) item { return item{name, 0o644, content} }
func link(name, target string) item  { return item{name, fs.ModeSymlink | 0o777, target} }
func folder(name string) item        { return item{name + "/", fs.ModeDir | 0o755, ""} }
func minimal() item                  { return file("metadata.yaml", "name: app\n") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, errors.NotValid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one NotValid line with %q", err, want)
	}
}

// zipWith returns an archive of the items and whatever more adds to it.
func zipWith(t testing.TB, more func(*zip.Writer), items ...item) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, it := range items {
		header := &zip.FileHeader{Name: it.name}
		header.SetMode(it.mode)
		w, err := archive.CreateHeader(header)
		must(t, err)
		_, err = w.Write([]byte(it.content))
		must(t, err)
	}
	more(archive)
	must(t, archive.Close())
	return data.Bytes()
}

func zipOf(t testing.TB, items ...item) []byte {
	t.Helper()
	return zipWith(t, func(*zip.Writer) {}, items...)
}

func folderOf(t *testing.T, items ...item) string {
	t.Helper()
	dir := t.TempDir()
	for _, it := range items {
		name := filepath.Join(dir, it.name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		switch it.mode.Type() {
		case fs.ModeSymlink:
			must(t, os.Symlink(it.content, name))
			continue
		case fs.ModeDir:
			must(t, os.Mkdir(name, 0o700))
		default:
			must(t, os.WriteFile(name, []byte(it.content), 0o600))
		}
		must(t, os.Chmod(name, it.mode))
	}
	return dir
}

// listing maps each path under dir to its mode and its content or target.
func listing(t *testing.T, dir string) map[string]string {
	t.Helper()
	found, fsys := make(map[string]string), os.DirFS(dir)
	must(t, fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := d.Info()
		must(t, err)
		switch info.Mode().Type() {
		case fs.ModeSymlink:
			target, err := fs.ReadLink(fsys, name)
			found[name] = "-> " + target
			return err
		case fs.ModeDir:
			found[name] = info.Mode().String()
			return nil
		}
		content, err := fs.ReadFile(fsys, name)
		found[name] = info.Mode().String() + " " + string(content)
		return err
	}))
	return found
}

func read(data []byte) (Meta, error) {
	return ReadArchive(bytes.NewReader(data), int64(len(data)))
}

func metaOf(t *testing.T, items ...item) Meta {
	t.Helper()
	meta, err := read(zipOf(t, items...))
	must(t, err)
	return meta
}

func unpack(data []byte, dir string) error {
	return Unpack(bytes.NewReader(data), int64(len(data)), dir, 7)
}
