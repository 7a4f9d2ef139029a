package harness

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/reeve-project/reeve/internal/charm"
)

// Command returns one that has not been started, and that ends with the test.
func (c *Client) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.T.Context(), c.Binary, args...)
	cmd.Env = append(os.Environ(), c.Env...)
	return cmd
}

// Serve starts a command that runs until the test ends, and returns its first line of output.
func (c *Client) Serve(args ...string) string {
	c.T.Helper()
	server := c.Command(args...)
	stdout, err := server.StdoutPipe()
	c.Check(err)
	c.Check(server.Start())
	c.T.Cleanup(func() { _ = server.Wait() }) // The end of the test kills it.
	line, err := bufio.NewReader(stdout).ReadString('\n')
	c.Check(err)
	return strings.TrimSpace(line)
}

// ServeCharms runs a store of some charms' folders, and returns its URL.
func (c *Client) ServeCharms(folders ...string) string {
	c.T.Helper()
	c.Check(os.Mkdir(c.Path("store"), 0o700))
	for _, folder := range folders {
		f, err := os.Create(c.Path("store", filepath.Base(folder)+"_r1.charm"))
		c.Check(err)
		c.Check(charm.Pack(folder, f))
		c.Check(f.Close())
	}
	return c.Serve("charm-store", "serve", c.Path("store"), "--address", "127.0.0.1:0")
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Start runs a command in the background. The function waits for it.
func (c *Client) Start(args ...string) (*os.Process, func() Result) {
	c.T.Helper()
	return c.start(c.Command(args...))
}

func (c *Client) start(cmd *exec.Cmd) (*os.Process, func() Result) {
	c.T.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stdout = &stdout; cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	c.Check(cmd.Start())
	hung := time.AfterFunc(c.Patience, func() { _ = cmd.Process.Kill() })
	return cmd.Process, func() Result {
		_ = cmd.Wait()
		hung.Stop()
		return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// Try runs a command that may fail.
func (c *Client) Try(args ...string) Result {
	c.T.Helper()
	_, wait := c.Start(args...)
	return wait()
}

// Answer runs a command whose question gets a line in reply.
func (c *Client) Answer(line string, args ...string) Result {
	c.T.Helper()
	cmd := c.Command(args...)
	cmd.Stdin = strings.NewReader(line + "\n")
	_, wait := c.start(cmd)
	return wait()
}

// Run returns the output of a command that must succeed.
func (c *Client) Run(args ...string) string {
	c.T.Helper()
	r := c.Try(args...)
	if r.Code != 0 {
		c.T.Fatalf("reeve %s: exit %d\n%s%s", strings.Join(args, " "), r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Refused checks that a command fails with one error line that has the text, and
// returns that line.
func (c *Client) Refused(text string, args ...string) string {
	c.T.Helper()
	r := c.Try(args...)
	_, message, _ := strings.Cut(r.Stderr, "ERROR ")
	if r.Code <= 0 || strings.Count(message, "\n") != 1 || !strings.Contains(message, text) {
		c.T.Errorf("reeve %s: exit %d, stderr %q; want one error line with %q", strings.Join(args, " "), r.Code, r.Stderr, text)
	}
	return message
}

// Decode reads a command's output as JSON.
func (c *Client) Decode(out any, args ...string) {
	c.T.Helper()
	c.Check(json.Unmarshal([]byte(c.Run(append(args, "--format", "json")...)), out))
}

// Await repeats a command until its output has a text, and returns that output.
func (c *Client) Await(text string, args ...string) string {
	c.T.Helper()
	var last Result
	defer func() {
		if !strings.Contains(last.Stdout, text) {
			c.T.Logf("it last said:\n%s%s", last.Stdout, last.Stderr)
		}
	}()
	c.Eventually("reeve "+strings.Join(args, " ")+" says "+text, func() bool {
		last = c.Try(args...)
		return strings.Contains(last.Stdout, text)
	})
	return last.Stdout
}

// Watched is a command whose progress is read while it runs.
type Watched struct {
	*os.Process
	client *Client
	stderr string
	wait   func() Result
}

// Watch starts a command.
func (c *Client) Watch(args ...string) Watched {
	c.T.Helper()
	stderr, err := os.CreateTemp(c.Dir, "stderr-")
	c.Check(err)
	defer stderr.Close()
	cmd := c.Command(args...)
	cmd.Stderr = stderr
	process, wait := c.start(cmd)
	return Watched{process, c, stderr.Name(), wait}
}

// Await waits until the command has said something on stderr.
func (w Watched) Await(text string) {
	w.client.T.Helper()
	said := false
	defer func() {
		if !said {
			w.client.ShowTails(w.stderr)
		}
	}()
	w.client.Eventually("the command says "+text, func() bool { return strings.Contains(w.client.Read(w.stderr), text) })
	said = true
}

// Wait waits until the command has ended.
func (w Watched) Wait() Result {
	r := w.wait()
	r.Stderr = w.client.Read(w.stderr)
	return r
}
