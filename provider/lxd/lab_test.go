//go:build lab

package lxd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func init() { newBackend = labBackend }

func labBackend(t *testing.T) backend {
	if os.Getenv("LAB_LXD") == "" {
		t.Fatal("this is not the lab's own LXD; run `make test-lab`")
	}
	run := func(command string) string {
		words := strings.Fields(command)
		out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	t.Cleanup(func() { run("lxc config unset " + addressKey) })
	return backend{
		socket: filepath.Join(os.Getenv("LXD_DIR"), "unix.socket"),
		listen: func() string {
			run("lxc config set " + addressKey + " 127.0.0.1:8443")
			return "https://127.0.0.1:8443"
		},
		token: func() string { return run("lxc -q config trust add --name tester") },
		addBridge: func(name string) {
			run("ip link add " + name + " up type bridge")
			t.Cleanup(func() { run("ip link delete " + name) })
		},
		settle: 5 * time.Second,
	}
}
