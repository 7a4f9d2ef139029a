package cli

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/cmd/cli/display"
)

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
