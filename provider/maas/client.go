package maas

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

const (
	// requestTimeout is long because a release may wait for the power to go off.
	requestTimeout = 5 * time.Minute
	// maxReply has room for some 15,000 nodes.
	maxReply = 256 << 20
	maxTries = 5
)

// client makes single requests. Only its callers know whether one may be repeated.
type client struct {
	http *http.Client
	// root ends in /MAAS/.
	root                    string
	cloud, credential       string
	consumer, token, secret string
	user                    atomic.Pointer[string]
}

func newClient(site cloud.Site, credential cloud.Credential, transport http.RoundTripper) (*client, error) {
	root, ok := rootOf(site.Endpoint)
	if !ok {
		return nil, permanent("the endpoint of cloud %q is not a plain http or https URL; write one such as http://maas.example:5240/MAAS", site.Name)
	}
	key := strings.Split(strings.TrimSpace(credential.Attributes["maas-oauth"]), ":")
	if len(key) != 3 || slices.Contains(key, "") {
		return nil, fault.New(provider.ErrCredential, "the maas-oauth of credential %q is not three parts joined by colons; copy the whole API key from MAAS", credential.Name)
	}
	return &client{
		http: &http.Client{
			Transport: transport,
			Timeout:   requestTimeout,
			// Following one would turn a POST into a GET, or send the key elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		root: root, cloud: site.Name, credential: credential.Name,
		consumer: key[0], token: key[1], secret: key[2],
	}, nil
}

// rootOf takes any URL in a MAAS, be it of the host, the API or a web page.
func rootOf(endpoint string) (string, bool) {
	u, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return "", false
	}
	path := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	end := len(path)
	if i := slices.Index(path, "MAAS"); i >= 0 {
		end = i
	} else if i := slices.IndexFunc(path, func(s string) bool { return strings.EqualFold(s, "maas") || s == "api" }); i >= 0 {
		end = i
	}
	root := url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/" + strings.Join(append(path[:end], "MAAS/"), "/")}
	return root.String(), true
}

// whoami returns the key's user. As every other call begins with it, it is also
// where a wrong endpoint is found out.
func (c *client) whoami(ctx context.Context) (string, error) {
	if user := c.user.Load(); user != nil {
		return *user, nil
	}
	var reply struct{ Username string }
	err := c.send(ctx, http.MethodGet, "api/2.0/users/?op=whoami", nil, &reply)
	if err == nil && reply.Username != "" {
		c.user.Store(&reply.Username)
		return reply.Username, nil
	}
	status := statusOf(err)
	if err != nil && !slices.Contains([]int{http.StatusOK, http.StatusFound, http.StatusNotFound, http.StatusGone}, status) {
		return "", err
	}
	var old struct{ Capabilities []string }
	if c.send(ctx, http.MethodGet, "api/1.0/version/", nil, &old) == nil && old.Capabilities != nil {
		return "", permanent("the MAAS at %s has only API 1.0, and Reeve needs API 2.0; upgrade it to MAAS 3", c.root)
	}
	if status == http.StatusFound {
		return "", err
	}
	return "", permanent("there is no MAAS API at %sapi/2.0/; check the endpoint of cloud %q", c.root, c.cloud)
}

func (c *client) get(ctx context.Context, path string, query url.Values, reply any) error {
	if _, err := c.whoami(ctx); err != nil {
		return err
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return c.send(ctx, http.MethodGet, "api/2.0/"+path, nil, reply)
}

// post calls an operation on a node or, with no id, on the list of them.
func (c *client) post(ctx context.Context, id, op string, form url.Values) (node, error) {
	path := "api/2.0/machines/"
	if id != "" {
		path += url.PathEscape(id) + "/"
	}
	var n node
	err := c.send(ctx, http.MethodPost, path+"?op="+op, form, &n)
	return n, err
}

func (c *client) send(ctx context.Context, method, path string, form url.Values, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Authorization", fmt.Sprintf(
		`OAuth oauth_version="1.0", oauth_signature_method="PLAINTEXT", oauth_consumer_key="%s", oauth_token="%s", oauth_signature="%s", oauth_nonce="%s", oauth_timestamp="%d"`,
		url.QueryEscape(c.consumer), url.QueryEscape(c.token), url.QueryEscape("&"+c.secret), rand.Text(), time.Now().Unix()))
	response, err := c.http.Do(request)
	if err != nil {
		return c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return c.unanswered(ctx, err)
	}
	if method == http.MethodDelete && response.StatusCode == http.StatusNoContent {
		return nil
	}
	if response.StatusCode != http.StatusOK {
		return c.refused(response, body, form.Get("user_data"))
	}
	if json.Unmarshal(body, reply) != nil {
		return &failure{status: http.StatusOK, again: true, text: fmt.Sprintf("the reply from %s is not MAAS's JSON; check the endpoint, and any proxy before it", c.root)}
	}
	return nil
}

// fetch reads a whole collection.
func fetch[T any](ctx context.Context, c *client, path string) (all []T, err error) {
	err = retry(ctx, func() error { return c.get(ctx, path, nil, &all) })
	return all, err
}

// retry repeats a step while its failure may pass. A step that changes
// anything must begin by reading what an earlier try did.
func retry(ctx context.Context, step func() error) error {
	for try := 1; ; try++ {
		err := step()
		f, ok := errors.AsType[*failure](err)
		if !ok || !f.again || try == maxTries {
			return err
		}
		if !sleep(ctx, max(f.wait, time.Second<<(try-1)/2)) {
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

// change is retry for a step that changes a node. If the node changed under the
// step, another read tells how.
func change(ctx context.Context, step func() error) error {
	err := retry(ctx, step)
	if status := statusOf(err); status == http.StatusForbidden || status == http.StatusNotFound || wrongState(err) {
		return retry(ctx, step)
	}
	return err
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
