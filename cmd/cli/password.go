package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/reeve-project/reeve/cmd/cli/display"
)

// askLine reads one line, and no more of the input. A hidden one is not echoed.
func (a *app) askLine(ctx context.Context, question string, hidden bool) (string, error) {
	read := func() string { return readLine(a.stdin) }
	terminal := display.IsTerminal(a.stdin)
	if file, ok := a.stdin.(*os.File); ok && terminal && hidden {
		fd := int(file.Fd())
		before, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer term.Restore(fd, before) //nolint:errcheck // It is for an interruption, and there is no other way.
		read = func() string {
			line, _ := term.ReadPassword(fd) // A failed read is no answer.
			return string(line)
		}
	}
	fmt.Fprint(a.stderr, display.Line(question))
	if question != "" && (hidden || !terminal) {
		defer fmt.Fprintln(a.stderr) // No newline was echoed.
	}
	answers := make(chan string, 1)
	go func() { answers <- read() }() // A read cannot be interrupted.
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func readLine(r io.Reader) string {
	var line []byte
	for b := make([]byte, 1); len(line) < 64<<10; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			break
		}
	}
	return strings.TrimSuffix(string(line), "\r")
}

func (a *app) askPassword(ctx context.Context, question string, noPrompt bool) (string, error) {
	if noPrompt {
		question = ""
	}
	password, err := a.askLine(ctx, question, true)
	if err == nil && password == "" {
		err = errors.New("no password was given, so nothing has changed; type one, or give it as a line of the standard input")
	}
	return password, err
}

// askNewPassword asks twice. Input that is not typed may leave the second out.
func (a *app) askNewPassword(ctx context.Context, user string, noPrompt bool) (string, error) {
	password, err := a.askPassword(ctx, fmt.Sprintf("New password for %s: ", user), noPrompt)
	if err != nil || noPrompt {
		return password, err
	}
	again, err := a.askLine(ctx, "The same again: ", true)
	if err == nil && again != password && (again != "" || display.IsTerminal(a.stdin)) {
		err = errors.New("the two passwords differ, so nothing has changed; run the command again")
	}
	return password, err
}
