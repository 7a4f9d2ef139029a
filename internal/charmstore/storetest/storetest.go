// Package storetest fills a charm store and serves it on loopback, for tests and
// benchmarks. In each method, an empty channel is latest/stable.
package storetest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/charmstore"
)

// Store is one that is serving. Close it.
type Store struct {
	*charmstore.Server
	Dir string
}

// Start serves a folder, which it makes if need be, on a free port.
func Start(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	server, err := charmstore.Listen(dir, "127.0.0.1:0", func(path string, err error) { log.Printf("not serving %s: %v", path, err) })
	if err != nil {
		return nil, err
	}
	go server.Serve() //nolint:errcheck // Each request would report it.
	return &Store{server, dir}, nil
}

// AddCharm packs a charm's folder, and publishes it.
func (s *Store) AddCharm(folder, channel string, revision int) error {
	var archive bytes.Buffer
	if err := charm.Pack(folder, &archive); err != nil {
		return err
	}
	meta, err := charm.ReadArchive(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	if err != nil {
		return err
	}
	return s.write(channel, charmstore.FileName(charmhub.TypeCharm, meta.Name, revision), archive.Bytes())
}

// AddBundle publishes the text of a bundle.yaml.
func (s *Store) AddBundle(name, yaml, channel string, revision int) error {
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	w, err := z.Create("bundle.yaml")
	if err == nil {
		_, err = io.WriteString(w, yaml)
	}
	return cmp.Or(err, z.Close(), s.write(channel, charmstore.FileName(charmhub.TypeBundle, name, revision), archive.Bytes()))
}

// AddResource publishes the content of one of a charm's resources.
func (s *Store) AddResource(charmName, name, content, channel string, revision int) error {
	return s.write(channel, charmstore.ResourceFileName(charmName, name, revision), []byte(content))
}

func (s *Store) write(channel, name string, data []byte) error {
	dir := filepath.Join(s.Dir, channel)
	hidden := filepath.Join(dir, "."+name)
	return cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(hidden, data, 0o644), os.Rename(hidden, filepath.Join(dir, name)))
}
