package maas

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// maxRetryAfter bounds the wait that a reply can ask for.
const maxRetryAfter = time.Minute

// failure is a request that did not succeed. Its text is fit to show.
type failure struct {
	text string
	// status is 0 if there was no reply.
	status int
	// fields has a 400's complaints, by parameter.
	fields map[string]string
	// cause is one of the provider's classes, or the context's error, or nil.
	cause error
	// again means that another try may work, after wait.
	again bool
	wait  time.Duration
	// unsent means that the request never left.
	unsent bool
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

// mayHaveActed reports whether the request may have taken effect.
func (f *failure) mayHaveActed() bool {
	replayed := f.status == http.StatusUnauthorized && f.again
	return replayed || !f.unsent && (f.status <= http.StatusOK || f.status >= http.StatusInternalServerError)
}

// mayYetAct reports whether MAAS may still be at work on the request.
func (f *failure) mayYetAct() bool {
	return f.mayHaveActed() && f.status != http.StatusInternalServerError && f.status != http.StatusServiceUnavailable
}

// mayBeTheNode reports whether MAAS has answered a deploy as it does for a node
// with a bad configuration, no free address or dead power control.
func (f *failure) mayBeTheNode() bool {
	return f.status == http.StatusBadRequest || f.mayHaveActed() && !f.mayYetAct()
}

// failureOf returns the zero failure for any other error.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{unsent: true}
}

func permanent(format string, args ...any) error {
	return fault.New(provider.ErrPermanent, format, args...)
}

func statusOf(err error) int { return failureOf(err).status }

// wrongState tells MAAS's own 409 from that of its database.
func wrongState(err error) bool {
	f := failureOf(err)
	return f.status == http.StatusConflict && !f.again
}

func (c *client) unanswered(ctx context.Context, err error) *failure {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // The URL may hold hundreds of ids.
	}
	if ctx.Err() != nil {
		return &failure{cause: ctx.Err(), text: fmt.Sprintf("no answer from MAAS at %s: %v", c.root, ctx.Err())}
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &failure{unsent: true, cause: provider.ErrPermanent, text: fmt.Sprintf(
			"cannot trust MAAS at %s: %s; check the endpoint, and put its CA's certificate in the ca-certificates of cloud %q", c.root, c.clean(bad.Err.Error()), c.cloud)}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return &failure{unsent: true, cause: provider.ErrPermanent, text: fmt.Sprintf("MAAS at %s does not speak TLS; check the scheme and port in the endpoint of cloud %q", c.root, c.cloud)}
	}
	op, ok := errors.AsType[*net.OpError](err)
	return &failure{again: true, unsent: ok && (op.Op == "dial" || op.Op == "proxyconnect"), text: fmt.Sprintf(
		"no answer from MAAS at %s: %s; check that it is up, and can be reached", c.root, c.clean(err.Error()))}
}

func (c *client) refused(response *http.Response, body []byte, userData string) *failure {
	f := &failure{status: response.StatusCode}
	if f.status == http.StatusUnauthorized {
		return c.unauthorized(string(body))
	}
	if f.status/100 == 3 {
		f.cause = provider.ErrPermanent
		target, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		f.text = fmt.Sprintf("%s redirects to %s, and Reeve follows no redirects; correct the endpoint of cloud %q", c.root, c.clean(target), c.cloud)
		return f
	}

	var said string
	var fields map[string][]string
	if json.Unmarshal(body, &fields) == nil {
		f.fields = map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			f.fields[key] = c.clean(strings.Join(fields[key], " "), userData)
			said += fmt.Sprintf("%s: %s. ", key, f.fields[key])
		}
	} else if text := strings.TrimSpace(string(body)); !strings.HasPrefix(text, "<") {
		said = text
	}
	f.text = fmt.Sprintf("MAAS answered %d (%s)", f.status, cmp.Or(c.clean(said, userData), http.StatusText(f.status)))

	retryAfter := response.Header.Get("Retry-After")
	seconds, _ := strconv.Atoi(retryAfter)
	f.wait = min(time.Duration(seconds)*time.Second, maxRetryAfter)
	switch {
	case f.status == http.StatusConflict:
		f.again = retryAfter != ""
	case f.status >= http.StatusInternalServerError, f.status == http.StatusTooManyRequests, f.status == http.StatusRequestTimeout:
		// A bare 503 is something that lasts, such as having no free address.
		f.again = f.status != http.StatusServiceUnavailable || retryAfter != "" || response.Request.Method == http.MethodGet
		f.text += "; if that lasts, check MAAS's controllers and their logs"
	case f.status == http.StatusForbidden:
		f.cause = provider.ErrPermanent
		f.text += fmt.Sprintf("; check what the user of credential %q may do in MAAS", c.credential)
	default:
		f.cause = provider.ErrPermanent
	}
	return f
}

// unauthorized shows nothing of the body, which can quote the right secret.
func (c *client) unauthorized(body string) *failure {
	f := &failure{status: http.StatusUnauthorized, cause: provider.ErrCredential}
	switch {
	case strings.Contains(body, "Nonce already used"):
		// Go, or a proxy, may resend a request whose connection was closed.
		f.cause, f.again, f.text = nil, true, "MAAS received the same request twice; try again"
	case strings.Contains(body, "Expired timestamp"):
		f.text = "MAAS rejects the request's time, as the two clocks are over 5 minutes apart; correct this machine's clock, or MAAS's"
	default:
		f.text = fmt.Sprintf("MAAS rejects the API key of credential %q; copy a current key from MAAS into its maas-oauth", c.credential)
	}
	return f
}

// clean makes one short line of text from MAAS, without the key or other secrets.
func (c *client) clean(text string, secrets ...string) string {
	const maxWord, maxLine = 120, 400
	for _, secret := range append(secrets, c.secret, c.token, c.consumer) {
		// A very short one is no secret, and hiding it would shred the text.
		if len(secret) >= 6 {
			text = strings.NewReplacer(secret, "…", url.QueryEscape(secret), "…").Replace(text)
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	for i, word := range words {
		if len(word) > maxWord { // It may be part of the user data.
			words[i] = "…"
		}
	}
	line := []rune(strings.TrimSuffix(strings.Join(words, " "), "."))
	if len(line) > maxLine {
		return string(line[:maxLine]) + "…"
	}
	return string(line)
}
