package durable

import (
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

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
