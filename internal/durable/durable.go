// Package durable makes what has been written to disk survive a power cut.
package durable

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// WriteFile replaces a file, wholly or not at all, with one that only its owner can read.
func WriteFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir flushes a folder's entries, as is needed after a rename into or out
// of it.
func SyncDir(dir string) error { return flush(dir) }

// SyncTree flushes dir and all the folders and regular files below it. It
// follows no link.
func SyncTree(dir string) error {
	// Many at once, so that the file system can commit them together.
	var syncs errgroup.Group
	syncs.SetLimit(16)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			syncs.Go(func() error { return flush(path) })
		}
		return err
	})
	return cmp.Or(err, syncs.Wait())
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// SyncPaths is SyncTree for dir itself and only some of the paths below it.
func SyncPaths(dir string, paths []string) error {
	var syncs errgroup.Group
	syncs.SetLimit(16)
	syncs.Go(func() error { return flush(dir) })
	for _, name := range paths {
		syncs.Go(func() error {
			path := filepath.Join(dir, name)
			if info, err := os.Lstat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
				return err
			}
			return flush(path)
		})
	}
	return syncs.Wait()
}
