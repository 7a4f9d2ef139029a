package openstack

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	stderrors "errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// errNoSuchAPI marks a call to an extension that the cloud's Neutron lacks.
const errNoSuchAPI = errors.ConstError("no such API")

// refusal is a service's answer to a call that failed. Its status is 0 if there
// was no answer.
type refusal struct {
	status int
	// kind is Neutron's name for it, such as OverQuota.
	kind string
	// message may repeat the request, so only String and without may show it.
	message string
}

func refusalOf(err error) refusal {
	answer, ok := stderrors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return refusal{}
	}
	r := refusal{status: answer.Actual}
	// The one key varies with the service and the error. Some bodies are HTML.
	var body map[string]struct{ Type, Message string }
	_ = json.Unmarshal(answer.Body, &body)
	for _, detail := range body {
		r.kind, r.message = cmp.Or(r.kind, detail.Type), cmp.Or(r.message, detail.Message)
	}
	return r
}

func (r refusal) String() string {
	return cmp.Or(oneLine(r.message), fmt.Sprint(r.status, " ", http.StatusText(r.status)))
}

// without returns the refusal with a secret taken out.
func (r refusal) without(secret string) refusal {
	if secret != "" {
		r.message = strings.ReplaceAll(r.message, secret, "...")
	}
	return r
}

func (r refusal) mentions(text string) bool {
	return strings.Contains(strings.ToLower(r.message), text)
}

// explain words and classes the refusal.
func (r refusal) explain(doing string) error {
	say := func(class errors.ConstError, remedy string) error {
		return fault.New(class, "cannot %s: %s; %s", doing, r, remedy)
	}
	switch {
	case r.status >= http.StatusInternalServerError:
	case r.status == http.StatusUnauthorized:
		return say(provider.ErrCredential, "check that the credential's user and project still exist, then run reeve update-credential")
	case r.kind == "OverQuota", r.status != http.StatusBadRequest && (r.mentions("quota") || r.mentions("maximum number of ports")):
		return say(provider.ErrCapacity, "free some in the project, or have its quota raised")
	case r.kind == "IpAddressGenerationFailure", r.kind == "ExternalIpAddressExhausted":
		return say(provider.ErrCapacity, "free some addresses, or choose another network")
	case r.kind == "ExternalGatewayForFloatingIPNotFound":
		return say(provider.ErrPermanent, "join the networks with a router, or set external-network to one that is joined")
	case r.status == http.StatusNotFound && r.kind == "HTTPNotFound":
		return say(errNoSuchAPI, "ask the cloud's operator whether Neutron offers that")
	case r.status == http.StatusForbidden:
		return say(provider.ErrPermanent, "check that the credential has the member role in the project")
	case r.status == http.StatusNotAcceptable:
		return say(provider.ErrPermanent, "Reeve needs compute microversion "+microversion+" (Pike) or later")
	case r.status == http.StatusBadRequest, r.status == http.StatusRequestEntityTooLarge:
		return say(provider.ErrPermanent, "check the model's settings and the constraints")
	}
	return errors.Errorf("cannot %s: %s; try again, or ask the cloud's operator", doing, r)
}

// explain turns an error from gophercloud, which holds whole URLs and bodies,
// into one line for an operator. It must be given each error only once.
func explain(err error, doing string) error {
	if err == nil {
		return nil
	}
	if login, ok := stderrors.AsType[loginError](err); ok {
		return login.error
	}
	if r := refusalOf(err); r.status != 0 {
		return r.explain(doing)
	}
	failed, sent := stderrors.AsType[*url.Error](err)
	if !sent {
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("cannot %s: %w", doing, err)
		}
		return errors.Errorf("cannot %s: the answer makes no sense (%s); check the cloud's endpoint", doing, oneLine(err.Error()))
	}
	host := "the cloud"
	if u, ok := parseURL(failed.URL); ok {
		host = u.Host
	}
	if untrusted, ok := stderrors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.Errorf("cannot %s: the certificate of %s is not trusted (%s); put its CA in the cloud's ca-certificates", doing, host, oneLine(untrusted.Err.Error()))
	}
	return fmt.Errorf("cannot %s: no answer from %s (%w); check the cloud's endpoint, and the network between here and there", doing, host, fault.Root(err))
}

func isGone(err error) bool { return refusalOf(err).status == http.StatusNotFound }

func isClassed(err error) bool {
	return errors.Is(err, provider.ErrCapacity) || errors.Is(err, provider.ErrCredential) || errors.Is(err, provider.ErrPermanent)
}

// oneLine makes a cloud's text short and safe to show.
func oneLine(text string) string {
	const longestWord, longestLine = 80, 300
	// Nova goes on to repeat what it was sent, user data included.
	text, _, _ = strings.Cut(text, " Value: ")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	for i, word := range words {
		if len(word) > longestWord { // Only tokens and encoded data are so long.
			words[i] = "..."
		}
	}
	return fmt.Sprintf("%.*s", longestLine, strings.TrimRight(strings.Join(words, " "), "."))
}

// choices lists a few names.
func choices(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(oneLine(name)))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(quoted, ", "), "none")
}
