package clientstore

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

const (
	accountsFile = "accounts.yaml"
	lockFile     = "client.lock"
	// lockTimeout is reached only if the lock's holder has been suspended.
	lockTimeout = 30 * time.Second
)

type part struct {
	file    string
	content any
}

// parts lists the files in the order in which they are read. They are written
// in the opposite order, so that a controller appears only when its account is
// there, and an interrupted removal can be repeated. Readers need no lock.
func (f *files) parts() []part {
	return []part{
		{"controllers.yaml", &f.controllers},
		{accountsFile, &f.accounts},
		{"models.yaml", &f.models},
	}
}

func (s *Store) read() (*files, error) {
	f := new(files)
	for _, p := range f.parts() {
		if err := s.readFile(p.file, p.content); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// readFile takes a file that is not there for an empty one.
func (s *Store) readFile(name string, content any) error {
	path := filepath.Join(s.dir, name)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := yamlfile.Decode(data, content); err != nil {
		return fmt.Errorf("cannot read %s: %w; correct the file", path, err)
	}
	return nil
}

// change applies edit under the lock, and writes the files that it changed.
func (s *Store) change(edit func(*files) error) error {
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := s.read()
	if err != nil {
		return err
	}
	before, err := f.encode()
	if err != nil {
		return err
	}
	if err := edit(f); err != nil {
		return err
	}
	after, err := f.encode()
	if err != nil {
		return err
	}
	for i, p := range slices.Backward(f.parts()) {
		if bytes.Equal(before[i], after[i]) {
			continue
		}
		if err := writeFile(filepath.Join(s.dir, p.file), after[i]); err != nil {
			return err
		}
	}
	return nil
}

// lock takes no context from its caller: an interrupted command must still be
// able to record what it has done.
func (s *Store) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot make the client's folder")
	}
	// The kernel queues the waiters. Polling would starve the holder of time.
	lock, locked := flock.New(filepath.Join(s.dir, lockFile)), make(chan error, 1)
	go func() { locked <- lock.Lock() }()
	// Each holder stamps the file, so a long queue is not taken for one that is stuck.
	for last := stampOf(lock.Path()); ; {
		select {
		case err := <-locked:
			_ = os.Chtimes(lock.Path(), time.Time{}, time.Now()) // At worst a waiter gives up early.
			return lock, errors.Annotate(err, "cannot lock the client's files")
		case <-time.After(lockTimeout):
		}
		if stamp := stampOf(lock.Path()); !stamp.Equal(last) {
			last = stamp
			continue
		}
		go lock.Close() // It waits for Lock.
		return nil, errors.Errorf("another command has held %s for %v; let it finish, or end it", lock.Path(), lockTimeout)
	}
}

func stampOf(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// encode returns the text of each of parts.
func (f *files) encode() ([][]byte, error) {
	var texts [][]byte
	for _, p := range f.parts() {
		text, err := yamlfile.Encode(p.content)
		if err != nil {
			return nil, errors.Annotatef(err, "cannot encode %s", p.file)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// writeFile, unlike renameio's, does not keep the looser mode of a file that it
// replaces: the new one may hold a password.
func writeFile(path string, data []byte) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot write %s", path)
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // Only after a failure is there anything to clean up.
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}
