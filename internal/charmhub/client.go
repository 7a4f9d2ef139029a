// Package charmhub is a client of Charmhub's v2 protocol, and holds that
// protocol's shapes and names. It trusts a store with nothing: answers are bounded
// in size and time, and a file counts only once it matches its checksum.
package charmhub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/net/http/httpproxy"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/version"
)

// URLEnv names a variable that replaces the default store.
const URLEnv = "REEVE_CHARMHUB_URL"

// publicURL is a variable so that the linker can replace it in builds for tests.
var publicURL = "https://api.charmhub.io"

// DefaultURL is that of the store to use when none has been chosen.
func DefaultURL() string { return cmp.Or(os.Getenv(URLEnv), publicURL) }

const (
	maxAnswerSize = 16 << 20
	maxRedirects  = 5
	// patience bounds a whole question, and any silence within a download.
	patience = 30 * time.Second
	// A question that meets a busy store is asked again, after a pause that doubles.
	maxTries   = 3
	firstPause = 500 * time.Millisecond
)

// Proxy says how to reach a store. With neither proxy set, the environment's are used.
type Proxy struct{ HTTP, HTTPS, Except string }

func (p Proxy) choose(r *http.Request) (*url.URL, error) {
	if p.HTTP == "" && p.HTTPS == "" {
		return http.ProxyFromEnvironment(r)
	}
	return (&httpproxy.Config{HTTPProxy: p.HTTP, HTTPSProxy: p.HTTPS, NoProxy: p.Except}).ProxyFunc()(r.URL)
}

// Client asks one store. It keeps no connection open, so it needs no closing.
type Client struct {
	url  string
	http *http.Client
}

// CheckURL fails unless text can be a store's URL.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return fault.New(errors.NotValid, "a store's URL is http:// or https:// and a host, with no user or query")
	}
	return nil
}

// New returns a client of the store at a URL.
func New(storeURL string, proxy Proxy) (*Client, error) {
	transport := &http.Transport{Proxy: proxy.choose, DisableKeepAlives: true, DialContext: (&net.Dialer{Control: checkAddress}).DialContext}
	return &Client{strings.TrimRight(storeURL, "/"), &http.Client{Transport: transport, CheckRedirect: checkRedirect}}, CheckURL(storeURL)
}

// checkAddress keeps whoever chooses a store away from the controller's metadata service.
// It sees each address after any lookup or redirect.
func checkAddress(_, address string, _ syscall.RawConn) error {
	if at, err := netip.ParseAddrPort(address); err == nil && at.Addr().IsLinkLocalUnicast() {
		return errors.New("a store or its proxy cannot be at a link-local address")
	}
	return nil
}

func checkRedirect(r *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.Errorf("it redirects more than %d times", maxRedirects)
	case via[0].URL.Scheme == "https" && r.URL.Scheme != "https":
		return errors.New("it redirects from https to plain http")
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, target string, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("User-Agent", "Reeve/"+version.Juju)
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(r)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The rest repeats the URL, which may be a signed one.
	}
	return response, err
}

// ask makes a request, a POST if it has a body, and decodes the answer into out.
// The store's own refusal is a *Problem.
func (c *Client) ask(ctx context.Context, path string, body []byte, out any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.Errorf("no answer in %v", patience))
	defer cancel()
	status, data, err := c.exchange(ctx, path, body)
	for try := 1; try < maxTries && (status == http.StatusTooManyRequests || status >= 500); try++ {
		select {
		case <-ctx.Done():
		case <-time.After(firstPause << (try - 1)):
		}
		status, data, err = c.exchange(ctx, path, body)
	}
	var problems Problems
	switch {
	case err != nil:
		return errors.Errorf("cannot reach the charm store at %s: %v; check charmhub-url and the proxy settings", c.url, err)
	case len(data) > maxAnswerSize:
		return errors.Errorf("the answer of the charm store at %s is larger than the limit of %d MiB", c.url, maxAnswerSize>>20)
	case json.Unmarshal(data, &problems) == nil && len(problems.List) > 0:
		first := problems.List[0]
		for _, more := range problems.List[1:] {
			first.Message += "; " + more.Message
		}
		return &first
	case status != http.StatusOK:
		return errors.Errorf("the charm store at %s answered %d %s; check charmhub-url, or try again later", c.url, status, http.StatusText(status))
	case json.Unmarshal(data, out) != nil:
		return c.errGarbled()
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, path string, body []byte) (status int, data []byte, _ error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	response, err := c.send(ctx, method, c.url+path, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerSize+1))
	return response.StatusCode, data, err
}

func (c *Client) errGarbled() error {
	return errors.Errorf("%s does not answer as a charm store does; check charmhub-url", c.url)
}

func (p *Problem) Error() string {
	return fmt.Sprintf("the charm store refused: %.300q (%.60q)", p.Message, p.Code)
}

// hasCode reports whether err is a store's refusal with one of some codes.
func hasCode(err error, codes ...string) (*Problem, bool) {
	p, ok := errors.AsType[*Problem](err)
	return p, ok && slices.Contains(codes, p.Code)
}

func (c *Client) errNoName(name string) error {
	return fault.New(errors.NotFound, "the store at %s has no charm or bundle %q; check the name, or charmhub-url", c.url, name)
}

// Info describes a charm or a bundle. Its Default is from channel, if that is given.
func (c *Client) Info(ctx context.Context, name, channel string) (Info, error) {
	query := url.Values{"fields": {"result.summary,result.description,result.publisher.display-name,channel-map,default-release," +
		"default-release.revision.metadata-yaml,default-release.revision.config-yaml,default-release.revision.subordinate"}}
	if channel != "" {
		query.Set("channel", channel)
	}
	var info Info
	err := c.ask(ctx, InfoPath+url.PathEscape(name)+"?"+query.Encode(), nil, &info)
	if _, missing := hasCode(err, CodeNotFound, CodeNameNotFound); missing {
		return info, c.errNoName(name)
	} else if err == nil && info.Name == "" {
		return info, c.errGarbled()
	}
	return info, err
}

// Resource finds one revision of a charm's resource.
func (c *Client) Resource(ctx context.Context, charmName, name string, revision int) (Resource, error) {
	var all ResourceRevisions
	err := c.ask(ctx, ResourcesPath+url.PathEscape(charmName)+"/"+url.PathEscape(name)+"/revisions", nil, &all)
	if _, missing := hasCode(err, CodeNotFound, "resource-not-found", "charm-resource-not-found"); err != nil && !missing {
		return Resource{}, err
	}
	for _, r := range all.Revisions {
		if r.Revision == revision {
			r.Name = name
			return r, nil
		}
	}
	return Resource{}, fault.New(errors.NotFound, "the store has no revision %d of resource %q of %s; `reeve charm-resources %[3]s` gives the current one", revision, name, charmName)
}
