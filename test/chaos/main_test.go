// Package chaos runs three controllers of the real binary under faults, and judges
// them from the outside. See "The fault campaign" in docs/ha.md.
package chaos

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/mongod"
)

var enabled = flag.Bool("chaos", false, "run the fault campaign, as make chaos does")

// isolatedEnv gives the binary's path to the copy of this process that has a network of its own.
const isolatedEnv = "REEVE_CHAOS_BINARY"

const noStore = "http://127.0.0.1:1"

var (
	shipped string
	// isolated is whether the tests have a network of their own, which they can cut.
	isolated bool
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	if shipped, isolated = os.LookupEnv(isolatedEnv); isolated {
		if err := prepareNetwork(); err != nil {
			return err
		}
	}
	if isolated || !*enabled {
		m.Run()
		return nil
	}
	// Found here, so that no bootstrap ever installs one.
	path, err := mongod.Find()
	if err != nil {
		return err
	}
	os.Setenv("REEVE_MONGOD", path)
	os.Setenv(charmhub.URLEnv, noStore)
	dir, err := os.MkdirTemp("", "reeve-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if shipped, err = build(dir); err != nil {
		return err
	}
	if err := canIsolate(); err != nil {
		fmt.Printf("Partitions are left out: they need root, ip and nft (%v).\n", err)
		m.Run()
		return nil
	}
	again := inNewNetwork(os.Args[0], os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolatedEnv+"="+shipped), os.Stdout, os.Stderr
	return again.Run()
}

func inNewNetwork(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return cmd
}

func canIsolate() error {
	_, err := exec.LookPath("ip")
	return errors.Join(err, nft(inNewNetwork, marking))
}

// build makes reeve as `make build` does, but for its default store.
func build(dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "reeve")
	args := append([]string{"build", "-trimpath", "-o", binary, "-ldflags=-w -X github.com/reeve-project/reeve/internal/charmhub.publicURL=" + noStore}, flags...)
	cmd := exec.Command("go", append(args, "github.com/reeve-project/reeve/cmd/reeve")...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build reeve: %w\n%s", err, out)
	}
	return binary, nil
}

func needChaos(t *testing.T) {
	if !*enabled {
		t.Skip("it takes minutes; run make chaos")
	}
}

func needPartitions(t *testing.T) {
	if needChaos(t); !isolated {
		t.Skip("it needs partitions")
	}
}
