//go:build interop

package upstream

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/reeve-project/reeve/internal/charmstore/storetest"
)

// StandIns serves, under each name, a charm that only becomes active and takes relations.
// It returns the bootstrap flags that make that the store of every model.
func StandIns(t *testing.T, channel string, names ...string) (bootstrapFlags []string) {
	store, err := storetest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	const metadata = "\nseries: [noble, jammy]\nprovides: {provide-db: db, provide-ingress: ingress}\n"
	for _, name := range names {
		dir := t.TempDir()
		if err := cmp.Or(
			os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte("name: "+name+metadata), 0o644),
			os.WriteFile(filepath.Join(dir, "dispatch"), []byte("#!/bin/sh\nstatus-set active\n"), 0o755),
			store.AddCharm(dir, channel, 1),
		); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"--model-default", "charmhub-url=" + store.URL, "--model-default", "allow-store-charms=true"}
}
