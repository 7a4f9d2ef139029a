package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// errUsage marks a command that was typed wrongly.
const errUsage = errors.ConstError("usage")

func usagef(format string, args ...any) error { return fault.New(errUsage, format, args...) }

// refusef is for a refusal that the controller would make, had the command not
// seen it coming. It reads as the controller's would, with a code.
func refusef(kind errors.ConstError, format string, args ...any) error {
	return params.NewError(fault.New(kind, format, args...))
}

// failures are the errors of a command that acts on several things.
type failures []error

func (f failures) Error() string { return f[0].Error() }

// and returns f together with the outcome of what was done next.
func (f failures) and(err error) error {
	if more, ok := errors.AsType[failures](err); ok {
		f = append(f, more...)
	} else if err != nil {
		f = append(f, err)
	}
	return f.err()
}

// add notes the outcome for one thing, and reports whether it succeeded.
func (f *failures) add(err *params.Error) bool {
	if err != nil {
		*f = append(*f, err)
	}
	return err == nil
}

func (f failures) err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// bulkError returns the error of a bulk call, or else those of its items.
func bulkError(results params.ErrorResults, err error) error {
	var failed failures
	for _, result := range results.Results {
		failed.add(result.Error)
	}
	if err != nil {
		return err
	}
	return failed.err()
}

// sole returns the one result of a bulk call that was about one thing.
func sole[T any](results []T, err error) (T, error) {
	if err == nil && len(results) != 1 {
		err = errors.Errorf("the controller gave %s to one question", count(len(results), "answer"))
	}
	if err != nil {
		return *new(T), err
	}
	return results[0], nil
}

// report prints a line for each error, and returns the exit code.
func (a *app) report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	all, ok := errors.AsType[failures](err)
	if !ok {
		all = failures{err}
	}
	for _, err := range all {
		fmt.Fprintln(a.stderr, "ERROR", display.Line(a.explain(err)))
	}
	if errors.Is(err, errUsage) {
		return 2
	}
	return 1
}

func (a *app) explain(err error) string {
	if wire, ok := errors.AsType[*params.Error](err); ok && wire.Code != "" {
		switch {
		case wire.Message == params.Denied:
			err = fmt.Errorf("%w; `reeve show-user` and `reeve models` show your access, and `reeve grant` gives more", err)
		case errors.Is(err, errors.Unauthorized) && !strings.HasPrefix(wire.Message, params.Denied) && a.accounts != "":
			err = fmt.Errorf("%w; the user and password are read from %s", err, a.accounts)
		}
		return fmt.Sprintf("%v (%s)", err, wire.Code)
	}
	switch {
	case errors.Is(err, api.ErrUnreachable) && a.dialled != "":
		return fmt.Sprintf("%v; if this host has been restarted, run `reeve start-controller %s`", err, a.dialled)
	case errors.Is(err, context.Canceled):
		return "interrupted"
	}
	return err.Error()
}
