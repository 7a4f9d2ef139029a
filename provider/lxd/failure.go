package lxd

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// failure is a request or an operation that did not succeed. Its text is fit to show.
type failure struct {
	text string
	// cause is one of the provider's classes, errors.NotFound, the context's error, or nil.
	cause error
	// again means that another try may work, and busy that it only has to wait its turn.
	again, busy bool
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

func permanent(format string, args ...any) error {
	return fault.New(provider.ErrPermanent, format, args...)
}

// says reports whether an error has any of some lower-case phrases. LXD has no
// codes for most of its failures.
func says(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(err.Error()), p) })
}

// refusal classes what LXD said. The status of a failed operation is 0.
func refusal(status int, said string) *failure {
	f := &failure{text: "LXD says: " + oneLine(said)}
	switch {
	case status == http.StatusNotFound:
		f.cause = errors.NotFound
	case status == http.StatusPreconditionFailed, says(f, "is busy"):
		f.again, f.busy = true, true
	case says(f, "no space left", "quota exceeded", "cannot allocate memory", "reached maximum", "too many open files"):
		f.cause = provider.ErrCapacity
		f.text += "; make room on LXD's host"
	case status >= http.StatusInternalServerError, says(f, "database is locked", "shutting down", "deadline exceeded", "timeout", "connection refused", "connection reset"):
		f.again = true
	default:
		f.cause = provider.ErrPermanent
	}
	return f
}

func (c *Client) refused(status int, said string) *failure {
	if status == http.StatusForbidden || status == http.StatusUnauthorized {
		return &failure{cause: provider.ErrCredential, text: fmt.Sprintf(
			"LXD at %s rejects the credential (%s); on its host, run `lxc config trust add FILE` with the client-cert", c.where, oneLine(said))}
	}
	return refusal(status, said)
}

func (c *Client) garbled() *failure {
	return &failure{text: fmt.Sprintf("the reply from %s is not LXD's; check the cloud's endpoint, and any proxy before it", c.where)}
}

func (c *Client) unanswered(ctx context.Context, err error) *failure {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	switch {
	case ctx.Err() != nil:
		return &failure{cause: ctx.Err(), text: fmt.Sprintf("no answer from LXD at %s: %v", c.where, ctx.Err())}
	case errors.Is(err, errWrongServer):
		return &failure{cause: provider.ErrCredential, text: fmt.Sprintf(
			"the server at %s does not have the credential's server-cert; check the endpoint or, if LXD has a new certificate, update the credential", c.where)}
	case errors.Is(err, os.ErrPermission):
		return &failure{cause: provider.ErrCredential, text: fmt.Sprintf(
			"no permission to use %s; join the group that owns it (lxd or incus-admin), and log in again", c.where)}
	case errors.Is(err, http.ErrSchemeMismatch):
		return &failure{cause: provider.ErrPermanent, text: fmt.Sprintf("%s does not speak TLS; check the port in the cloud's endpoint", c.where)}
	}
	return &failure{again: true, text: fmt.Sprintf("no answer from LXD at %s: %s; check that it is running, and can be reached", c.where, oneLine(fault.Root(err).Error()))}
}

func oneLine(text string) string {
	const maxLine = 400
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " "))
	if len(line) > maxLine {
		return string(line[:maxLine]) + "…"
	}
	return string(line)
}
