// Package harness drives the reeve binary through its command line, for the
// tests that meet Reeve as its users do.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/test/facades"
)

// noStore is the default charm store of all that a test starts. Nothing listens there.
const noStore = "http://127.0.0.1:1"

// Main builds reeve as `make build` does but for its default store, and calls run with
// its path. The binary's folder is run's to use. If either fails, the process ends.
func Main(run func(binary string) error) {
	if err := withBinary(run); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withBinary(run func(binary string) error) error {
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

	binary := filepath.Join(dir, "reeve")
	// Linked in as well, since a controller on another host has another environment.
	store := "-ldflags=-X github.com/reeve-project/reeve/internal/charmhub.publicURL=" + noStore
	build := exec.Command("go", "build", "-trimpath", "-tags", facades.BuildTag, store, "-o", binary, "github.com/reeve-project/reeve/cmd/reeve")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build reeve: %w\n%s", err, out)
	}
	return run(binary)
}

// Client is a reeve binary, and a folder that lasts as long as a test. The
// client's files are in its subfolder "client". Its methods fail the test on an error.
type Client struct {
	T           *testing.T
	Binary, Dir string
	// Env is added to each command's environment.
	Env []string
	// Patience only turns a hang into a failure, so no test may depend on it. Poll
	// parts two looks at a condition.
	Patience, Poll time.Duration
}

// New returns a client that knows no controller.
func New(t *testing.T, binary string) *Client {
	dir, err := os.MkdirTemp("", "reeve-") // The paths of sockets leave no room for the test's name.
	c := &Client{T: t, Binary: binary, Dir: dir, Patience: 2 * time.Minute, Poll: 25 * time.Millisecond}
	c.Check(err)
	// With a home of its own, it finds none of the developer's SSH keys.
	c.Env = []string{"JUJU_DATA=" + c.Path("client"), "JUJU_MODEL=", "JUJU_CONTROLLER=", "HOME=" + dir, "SSH_AUTH_SOCK="}
	t.Cleanup(func() {
		// A local instance ends when its folder goes.
		c.Eventually("the test's folder is removed", func() bool { return os.RemoveAll(dir) == nil })
		c.Eventually("the test's processes have ended", func() bool { return len(c.Processes()) == 0 })
	})
	c.checkReplies()
	return c
}

// Controller returns the client's record of the current one.
func (c *Client) Controller() clientstore.Controller {
	c.T.Helper()
	record, err := clientstore.At(c.Path("client")).Controller("")
	c.Check(err)
	return record
}

// Path returns one inside Dir.
func (c *Client) Path(elements ...string) string {
	return filepath.Join(append([]string{c.Dir}, elements...)...)
}

// Processes lists the command lines of those that run in or from Dir.
func (c *Client) Processes() []string {
	var found []string
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range all {
		cwd, _ := os.Readlink(proc + "/cwd")
		if cmdline := c.Read(proc + "/cmdline"); strings.Contains(cmdline+cwd, c.Dir+"/") {
			found = append(found, strings.ReplaceAll(cmdline, "\x00", " "))
		}
	}
	return found
}

// Check ends the test on an error.
func (c *Client) Check(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// Read returns a file's content, or nothing if it is missing.
func (c *Client) Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// ShowTails logs the end of each file, if the test has failed.
func (c *Client) ShowTails(paths ...string) {
	for _, path := range paths {
		if text := c.Read(path); c.T.Failed() {
			c.T.Logf("%s:\n%s", path, text[max(0, len(text)-3000):])
		}
	}
}

// Eventually waits until a condition holds.
func (c *Client) Eventually(what string, holds func() bool) {
	c.T.Helper()
	deadline := time.After(c.Patience)
	for !holds() {
		select {
		case <-time.After(c.Poll):
		case <-deadline:
			c.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Equal compares two values as they print.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Contains checks that a text has each part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
