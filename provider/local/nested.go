package local

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/local/internal/initd"
)

// An instance's folder is also the client directory of another cloud, whose
// instances are its containers. Its agent boots them, so they end when it does.

// Containers returns the cloud inside an instance.
func (c *Cloud) Containers(id string) *Cloud { return inside(c.Dir(id)) }

// AgentsContainers returns the cloud inside the instance whose agent has its files in
// dir. It reports false if that is not an instance's.
func AgentsContainers(dir string) (*Cloud, bool) {
	host := filepath.Dir(filepath.Clean(dir))
	_, err := readTags(host)
	return inside(host), err == nil
}

func inside(dir string) *Cloud { return New(dir, filepath.Join(dir, binaryName)) }

// BootAll boots each instance that is stopped.
func (c *Cloud) BootAll(ctx context.Context) (first error) {
	for _, id := range c.ids() {
		if _, err := c.Boot(ctx, id); !errors.Is(err, errors.NotFound) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func (c *Cloud) ids() (ids []string) {
	entries, _ := os.ReadDir(c.root) // Most instances have no containers.
	for _, e := range entries {
		if checkID(e.Name()) == nil {
			ids = append(ids, e.Name())
		}
	}
	return ids
}

// halt ends the instance in dir, and any of its containers that a crash has cut loose.
func halt(ctx context.Context, dir string) error {
	err, containers := initd.Halt(ctx, dir), inside(dir)
	for _, id := range containers.ids() {
		err = cmp.Or(err, initd.Halt(ctx, containers.Dir(id)))
	}
	return err
}
