package local

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
)

// HasAgent reports whether an agent is installed in an instance.
func (c *Cloud) HasAgent(id string) bool { return !isGone(filepath.Join(c.Dir(id), agentDir)) }

// InstallAgent gives a new agent to an instance that has none, and boots it if
// need be. Whatever runs there runs on.
func (c *Cloud) InstallAgent(ctx context.Context, id string, seed []byte) error {
	if _, err := c.Boot(ctx, id); err != nil {
		return err
	}
	return errors.Annotatef(installAgent(c.Dir(id), seed), "cannot install an agent in instance %s", id)
}

func installAgent(dir string, seed []byte) error {
	// The init notices a rename only if that is from the instance's own folder.
	draft, err := os.MkdirTemp(dir, agentDir+".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := os.WriteFile(filepath.Join(draft, seedName), seed, 0o600); err != nil {
		return err
	}
	if err := durable.SyncTree(draft); err != nil {
		return err
	}
	// This fails rather than replace a folder.
	if err := os.Rename(draft, filepath.Join(dir, agentDir)); err != nil {
		return err
	}
	return durable.SyncDir(dir)
}
