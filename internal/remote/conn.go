package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
)

// maxOutput bounds what is kept of each of a script's outputs.
const maxOutput = 1 << 20

// Conn is a login. Several scripts may run on it at once.
type Conn struct {
	Target
	client *ssh.Client
}

// Close ends the login.
func (c *Conn) Close() { c.client.Close() }

// IP returns the address that was dialled.
func (c *Conn) IP() string { return c.client.RemoteAddr().(*net.TCPAddr).IP.String() }

// ExitError is the failure of a script that did run.
type ExitError struct {
	Status int
	Stderr string
}

// Error gives the script's last words.
func (e *ExitError) Error() string {
	lines := strings.Split(strings.TrimSpace(e.Stderr), "\n")
	last := strings.Join(lines[max(0, len(lines)-2):], "; ")
	return fmt.Sprintf("%.500s", cmp.Or(last, fmt.Sprintf("the script ended with status %d", e.Status)))
}

// Run has bash run a script as root, up to its first failure, and returns what
// that printed. The script may hold secrets. input, if not nil, is its stdin.
func (c *Conn) Run(ctx context.Context, script string, input io.Reader) (string, error) {
	// sudo drops the variable, and every login shell reads this command alike.
	command := `bash -s -- "$SSH_CONNECTION"`
	if c.User != "root" {
		command = "sudo -n " + command
	}
	// Bash reads the whole group before it runs any, and not a byte more. So half
	// a script is never run, and the input can follow.
	var stdin io.Reader = strings.NewReader("{\nset -e\nSSH_CONNECTION=$1\nshift\n" + script + "\nexit\n}\n")
	if input != nil {
		stdin = io.MultiReader(stdin, input)
	}

	// A host that has gone blocks even the closing of a session, until Close.
	var stdout, stderr capped
	done := make(chan error, 1)
	go func() {
		session, err := c.client.NewSession()
		if err != nil {
			done <- err
			return
		}
		defer session.Close()
		defer context.AfterFunc(ctx, func() { session.Close() })()
		session.Stdin, session.Stdout, session.Stderr = stdin, &stdout, &stderr
		done <- session.Run(command)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
			return stdout.kept.String(), &ExitError{exit.ExitStatus(), stderr.kept.String()}
		}
		return stdout.kept.String(), cmp.Or(ctx.Err(), errors.Annotatef(err, "the session with %s broke off", c.Host))
	}
}

// capped keeps the end of what is written to it.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p)
	c.kept.Next(max(0, c.kept.Len()-maxOutput))
	return len(p), nil
}
