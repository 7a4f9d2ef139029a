package charmhub

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
)

// Cache keeps downloads in a folder, named by their checksums. A file is checked
// each time that it is used, so none needs a sync, and any may be deleted.
type Cache struct {
	dir   string
	limit int64

	mu sync.Mutex
	// busy has a channel for each file that someone is checking or fetching, which is
	// closed when they have finished.
	busy map[string]chan struct{}
}

// NewCache returns one that drops the files least recently used, to stay within
// limit bytes.
func NewCache(dir string, limit int64) *Cache {
	return &Cache{dir: dir, limit: limit, busy: map[string]chan struct{}{}}
}

// Open returns a file of at most limit bytes, fetching it unless it is here. Those
// who ask at the same time share one download.
func (c *Cache) Open(ctx context.Context, store *Client, d Download, limit int64) (*os.File, error) {
	_, name, err := d.checksum()
	if err != nil {
		return nil, err
	} else if err := d.checkSize(limit); err != nil {
		return nil, err
	}
	if err := c.take(ctx, name); err != nil {
		return nil, err
	}
	defer c.release(name)
	defer c.trim()

	path := filepath.Join(c.dir, name)
	f, err := os.Open(path)
	if err != nil || d.copy(io.Discard, f) != nil {
		f.Close()
		if f, err = c.fetch(ctx, store, d, path); err != nil {
			return nil, err
		}
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // At worst it is dropped early.
	_, err = f.Seek(0, io.SeekStart)
	return f, err
}

func (c *Cache) fetch(ctx context.Context, store *Client, d Download, path string) (*os.File, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot make the cache")
	}
	_ = os.Remove(path) // Not truncated, since an earlier caller may be reading it.
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, errors.Annotate(err, "cannot write to the cache")
	}
	if err := store.Fetch(ctx, d, d.Size, f); err != nil {
		f.Close()
		os.Remove(path)
		return nil, err
	}
	return f, nil
}

// take waits for its turn with a file. Since each caller does its own work, one that
// gives up fails no other.
func (c *Cache) take(ctx context.Context, name string) error {
	for {
		c.mu.Lock()
		done, taken := c.busy[name]
		if !taken {
			c.busy[name] = make(chan struct{})
		}
		c.mu.Unlock()
		if !taken {
			return nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cache) release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.busy[name])
	delete(c.busy, name)
}

// trim drops what is over the limit. Whoever has such a file open can still read it.
func (c *Cache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := c.limit
	for _, f := range files {
		if f.Size() > room {
			os.Remove(filepath.Join(c.dir, f.Name()))
		} else {
			room -= f.Size()
		}
	}
}
