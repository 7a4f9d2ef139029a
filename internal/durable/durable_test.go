package durable

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Opening the link would fail, and opening the pipe would block.
func TestSyncTreePassesOverLinksAndPipes(t *testing.T) {
	dir := t.TempDir()
	err := cmp.Or(
		os.Mkdir(filepath.Join(dir, "sub"), 0o700),
		os.WriteFile(filepath.Join(dir, "sub", "file"), nil, 0o400),
		os.Symlink("nowhere", filepath.Join(dir, "link")),
		syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600),
		SyncTree(dir),
	)
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMissingFolderIsAnError(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	for _, err := range []error{SyncTree(dir), SyncDir(dir)} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
}
