package download

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestTo(t *testing.T) {
	path, calls := filepath.Join(t.TempDir(), "new", "file"), 0
	// Each source claims to be want, and sends a byte at a time.
	for _, tc := range []struct {
		name, want, sent, holds string
		calls                   int
	}{
		{"an empty file needs no chunk", "", "", "", 0},
		{"chunks are joined", "abc", "abc", "abc", 3},
		{"a good copy is kept", "abc", "abc", "abc", 0},
		{"another of the same size is replaced", "xyz", "xyz", "xyz", 3},
		{"wrong bytes leave the old copy", "abc", "abd", "xyz", 3},
		{"so do too few", "abc", "a", "xyz", 2},
	} {
		calls = 0
		err := Source{
			Size: int64(len(tc.want)), Sum: fmt.Sprintf("%x", sha256.Sum256([]byte(tc.want))), Hash: sha256.New,
			Chunk: func(n int) ([]byte, error) { calls++; return []byte(tc.sent[n:min(n+1, len(tc.sent))]), nil },
		}.To(path)
		data, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if (err == nil) != (tc.want == tc.sent) || string(data) != tc.holds || calls != tc.calls || len(entries) != 1 {
			t.Errorf("%s: got %q and %v, after %d calls, in %v", tc.name, data, err, calls, entries)
		}
	}
}
