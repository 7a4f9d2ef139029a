//go:build interop

package upstream

import (
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) { Main(m, "docs/jubilant.md") }

func TestSandboxHasOnlyLoopbackAndItsOwnTmp(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Errorf("%s is up", i.Name)
		}
	}
	const writable = 2
	if err := syscall.Access("/etc", writable); !errors.Is(err, syscall.EROFS) {
		t.Errorf("asking to write in /etc: got %v, want a read-only filesystem", err)
	}
	if err := os.WriteFile("/tmp/note", nil, 0o600); err != nil {
		t.Error(err)
	}
}
