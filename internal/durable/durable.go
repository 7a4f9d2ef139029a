// Package durable makes what has been written to disk survive a power cut.
package durable

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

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
