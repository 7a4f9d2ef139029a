// Package download keeps a checked copy on disk of a file that comes in chunks.
package download

import (
	"encoding/hex"
	"hash"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"
)

// Source is a file that is somewhere else.
type Source struct {
	Size int64
	// Sum is the file's Hash, in hex.
	Sum  string
	Hash func() hash.Hash
	// Chunk returns one part of it, counting from 0.
	Chunk func(n int) ([]byte, error)
}

// To makes path a copy of s, unless it is one. The path never holds part of a
// file, and downloads to one folder take turns.
func (s Source) To(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil || s.isAt(path) {
		return err
	}
	// One name for every try, so that crashes cannot pile them up.
	partial := filepath.Join(dir.Name(), ".downloading")
	defer os.Remove(partial)
	if err := s.write(partial); err != nil {
		return err
	}
	// It needs no sync, since it is checked before each use.
	return os.Rename(partial, path)
}

func (s Source) isAt(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != s.Size {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	sum := s.Hash()
	_, err = io.Copy(sum, f)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == s.Sum
}

func (s Source) write(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := s.Hash()
	for n, size := 0, int64(0); size < s.Size; n++ {
		data, err := s.Chunk(n)
		if err != nil {
			return err
		} else if len(data) == 0 {
			break
		}
		if _, err := io.MultiWriter(f, sum).Write(data); err != nil {
			return err
		}
		size += int64(len(data))
	}
	if hex.EncodeToString(sum.Sum(nil)) != s.Sum {
		return errors.New("the download does not match its checksum")
	}
	return f.Close()
}
