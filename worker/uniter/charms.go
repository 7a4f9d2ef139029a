package uniter

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
)

// fetchCharm does what it can of deployCharm's work without touching the unit's files.
func (u *uniter) fetchCharm(ctx context.Context, c replica.Charm) error { return nil }

// deployCharm gives the unit its own copy of its charm, unless it has one.
func (u *uniter) deployCharm(ctx context.Context, c replica.Charm) error {
	if u.deployed == c.URL {
		return nil
	}
	marker := filepath.Join(u.dir, "charm-url")
	if url, _ := os.ReadFile(marker); string(url) != c.URL {
		if err := u.unpack(ctx, c); err != nil {
			return errors.Annotatef(err, "cannot deploy charm %s", c.URL)
		}
		if err := renameio.WriteFile(marker, []byte(c.URL), 0o600); err != nil {
			return err
		}
	}
	u.deployed = c.URL
	return nil
}

func (u *uniter) unpack(ctx context.Context, c replica.Charm) error {
	if err := os.MkdirAll(u.dir, 0o755); err != nil {
		return err
	}
	path := filepath.Join(u.dir, "charm.zip")
	archive, err := os.Create(path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	defer archive.Close()

	sum := sha256.New()
	args := params.ReadCharmArgs{UnitRef: u.ref(), URL: c.URL}
	for size := int64(0); size < c.Size; args.Chunk++ {
		chunk, err := rpc.Call(ctx, u.Link, params.ReadCharm, args)
		if err == nil {
			_, err = io.MultiWriter(archive, sum).Write(chunk.Data)
		}
		if err != nil {
			return err
		}
		size += int64(len(chunk.Data))
	}
	if hex.EncodeToString(sum.Sum(nil)) != c.SHA256 {
		return errors.New("the archive does not match its checksum")
	}
	if err := charm.Unpack(archive, c.Size, u.charmDir(), c.Revision); err != nil {
		return err
	}
	// The marker must not outlive the files in a power cut.
	return durable.SyncTree(u.charmDir())
}
