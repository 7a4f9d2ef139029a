package uniter

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/download"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (u *uniter) archivePath() string { return filepath.Join(u.dir, "charm.zip") }

// charmMarker holds the URL of the charm whose files the unit has. It is missing
// until there is one, and empty during a swap.
func (u *uniter) charmMarker() string { return filepath.Join(u.dir, "charm-url") }

// charmPaths lists, one to a line, what came from archives and not from hooks.
// During a swap it covers both charms.
func (u *uniter) charmPaths() string { return filepath.Join(u.dir, "charm-paths") }

// Fetch does what it can of deployCharm's work without touching the unit's files.
func (u *uniter) Fetch(ctx context.Context, c replica.Charm) error {
	if u.deployed == "" {
		// If it cannot be read, the charm is merely deployed again.
		u.deployed, _ = readNote(u.charmMarker())
	}
	if u.deployed == c.URL {
		return nil
	}
	err := download.Source{Size: c.Size, Sum: c.SHA256, Hash: sha256.New, Chunk: func(n int) ([]byte, error) {
		chunk, err := rpc.Call(ctx, u.Link, params.ReadCharm, params.ReadCharmArgs{UnitRef: u.ref(), URL: c.URL, Chunk: n})
		return chunk.Data, err
	}}.To(u.archivePath())
	return errors.Annotatef(err, "cannot download charm %s", c.URL)
}

// deployCharm gives the unit its own copy of a charm, unless it has one. The
// caller holds the hook lock.
func (u *uniter) deployCharm(ctx context.Context, c replica.Charm) error {
	if err := u.Fetch(ctx, c); err != nil || u.deployed == c.URL {
		return err
	}
	if u.deployed != "" {
		u.deployed = ""
		if err := writeNote(u.charmMarker(), ""); err != nil {
			return err
		}
	}
	if err := u.swapFiles(c); err != nil {
		return errors.Annotatef(err, "cannot deploy charm %s", c.URL)
	}
	u.deployed = c.URL
	return os.Remove(u.archivePath())
}

// swapFiles can be cut off anywhere, and then be run for the same charm or another.
func (u *uniter) swapFiles(c replica.Charm) error {
	listed, err := readNote(u.charmPaths())
	if err != nil {
		return err
	}
	had := strings.FieldsFunc(listed, func(r rune) bool { return r == '\n' })
	archive, err := os.Open(u.archivePath())
	if err != nil {
		return err
	}
	defer archive.Close()
	paths, err := charm.Paths(archive, c.Size)
	if err != nil {
		return err
	}
	either := slices.Compact(slices.Sorted(slices.Values(slices.Concat(had, paths))))
	if err := writeNote(u.charmPaths(), strings.Join(either, "\n")); err != nil {
		return err
	}
	if err := charm.Prune(u.charmDir(), had, paths); err != nil {
		return err
	}
	if err := charm.Unpack(archive, c.Size, u.charmDir(), c.Revision); err != nil {
		return err
	}
	// The marker must not outlive the files in a power cut. What hooks keep beside
	// them may be huge, or changing.
	if err := durable.SyncPaths(u.charmDir(), paths); err != nil {
		return err
	}
	if len(either) > len(paths) {
		if err := writeNote(u.charmPaths(), strings.Join(paths, "\n")); err != nil {
			return err
		}
	}
	return writeNote(u.charmMarker(), c.URL)
}
