package local

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
)

// The staging folder's entries. A new one belongs to whoever has locked it. An
// old one is a destroyed instance, and anyone may finish removing it.
const (
	newPrefix = "new-"
	oldPrefix = "old-"
)

// tidyTimeout keeps another's leftovers from holding up the caller's own work.
const tidyTimeout = 2 * time.Second

// newStage returns an empty folder, which is the caller's until it is closed.
func (c *Cloud) newStage() (*os.File, error) {
	c.tidied.Do(c.tidy)
	for {
		path := filepath.Join(c.staging, newPrefix+rand.Text())
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		// Until it is locked, another process may take it for a leftover.
		if stage, err := claim(path); stage != nil || err != nil {
			return stage, err
		}
	}
}

// claim locks a folder. It returns nil if that is another's, or gone.
func claim(path string) (*os.File, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil && !isGone(path) {
		return f, nil
	}
	f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, errors.Annotatef(err, "cannot lock %s", path)
}

// destroy ends the instance in dir and removes it.
func (c *Cloud) destroy(ctx context.Context, dir string) error {
	c.tidied.Do(c.tidy)
	if isGone(dir) {
		return nil
	}
	if _, err := readTags(dir); errors.Is(err, errNewerFormat) {
		return err
	}
	// Processes first, so that a crash leaves none without a listed instance.
	if err := halt(ctx, dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.staging, 0o700); err != nil {
		return err
	}
	old := filepath.Join(c.staging, oldPrefix+rand.Text())
	if err := os.Rename(dir, old); err != nil {
		if isGone(dir) {
			return nil
		}
		return err
	}
	if err := durable.SyncDir(c.root); err != nil {
		return err
	}
	return bury(ctx, old)
}

// bury removes a destroyed instance's folder.
func bury(ctx context.Context, old string) error {
	// A boot may have slipped in before the move. None can succeed after it.
	if err := halt(ctx, old); err != nil {
		return err
	}
	discard(old)
	return nil
}

// tidy removes what crashed processes have left in the staging folder.
func (c *Cloud) tidy() {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	entries, _ := os.ReadDir(c.staging)
	for _, e := range entries {
		path := filepath.Join(c.staging, e.Name())
		switch {
		case strings.HasPrefix(e.Name(), oldPrefix):
			if err := bury(ctx, path); err != nil {
				logger().Warningf("cannot remove %s: %v", path, err)
			}
		case strings.HasPrefix(e.Name(), newPrefix):
			if stage, _ := claim(path); stage != nil {
				discard(path)
				stage.Close()
			}
		}
	}
}

// discard removes a staged folder. What it cannot remove is no instance any
// more, and is left for a later tidy.
func discard(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	// Hooks may leave read-only folders.
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		logger().Warningf("cannot remove %s: %v", dir, err)
	}
}
