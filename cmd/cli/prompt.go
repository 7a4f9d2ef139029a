package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/term"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// ask returns the operator's answer to a question.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.stderr, display.Text(question))
	answers := make(chan string, 1)
	go func() { // A read cannot be interrupted, so this may last until the process ends.
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // A failed read is no answer.
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !display.IsTerminal(a.stdin) || !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.stderr) // No newline was echoed.
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if answer == "" {
		return "", errors.New("there was no answer, so nothing was removed; to go ahead unasked, use --no-prompt")
	}
	return strings.TrimSpace(answer), nil
}

// confirmByName has the operator type the name of what is to be destroyed.
func (a *app) confirmByName(ctx context.Context, warning, kind, name string) error {
	answer, err := a.ask(ctx, fmt.Sprintf("%s\nTo go on, type the %s's name: ", warning, kind))
	if err == nil && answer != name {
		return errors.Errorf("the answer was not %q, so nothing was removed", name)
	}
	return err
}

// confirmRemoval asks for a yes, if the model's mode requires prompts.
func (a *app) confirmRemoval(ctx context.Context, m *model, plan params.Plan, warning string) error {
	config, err := rpc.Call(ctx, m.api, params.ModelGet, params.None{})
	if err != nil {
		return err
	}
	modes := strings.Fields(strings.ReplaceAll(textOf(config.Config["mode"].Value), ",", " "))
	if !slices.Contains(modes, "requires-prompts") {
		return nil
	}
	a.showPlan(plan)
	return a.confirm(ctx, warning)
}

// confirm asks for a yes.
func (a *app) confirm(ctx context.Context, warning string) error {
	answer, err := a.ask(ctx, warning+"\nContinue [y/N]? ")
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errors.New("the answer was not yes, so nothing was removed")
	}
	return err
}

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
