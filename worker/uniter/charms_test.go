package uniter

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reeve-project/reeve/internal/replica"
)

func TestASwapThatWasCutOffLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Each is by a new agent, which finds the archive downloaded.
	deploy := func(url string, files ...string) {
		t.Helper()
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		for _, name := range files {
			_, err := archive.Create(name)
			must(err)
		}
		must(archive.Close())
		u := &uniter{dir: dir}
		must(os.WriteFile(u.archivePath(), data.Bytes(), 0o600))
		must(u.deployCharm(t.Context(), replica.Charm{URL: url, Size: int64(data.Len()), SHA256: fmt.Sprintf("%x", sha256.Sum256(data.Bytes()))}))
	}
	holds := func(want ...string) {
		t.Helper()
		entries, _ := os.ReadDir(filepath.Join(dir, "charm"))
		if !slices.EqualFunc(entries, want, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Fatalf("got %v, want %v", entries, want)
		}
	}
	deploy("a", "a/x", "shared")
	must(os.WriteFile(filepath.Join(dir, "charm", "state"), nil, 0o600))

	// This is how a swap to a charm with the file b stands half way.
	u := &uniter{dir: dir}
	must(writeNote(u.charmMarker(), ""))
	must(writeNote(u.charmPaths(), "a\na/x\nb\nrevision\nshared"))
	must(os.WriteFile(filepath.Join(u.charmDir(), "b"), nil, 0o600))
	must(os.Remove(filepath.Join(u.charmDir(), "shared")))
	deploy("a", "a/x", "shared")
	holds("a", "revision", "shared", "state")

	// The name b is free for hooks again.
	must(os.WriteFile(filepath.Join(u.charmDir(), "b"), nil, 0o600))
	deploy("c", "shared")
	holds("b", "revision", "shared", "state")
}
