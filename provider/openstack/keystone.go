package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// answerTimeout keeps one call that hangs from using up all of its caller's time.
const answerTimeout = 2 * time.Minute

// keystone logs in, and keeps a session that is good for a long while yet.
type keystone struct {
	site       cloud.Site
	credential string // its name
	login      tokens.AuthOptions
	endpoint   *url.URL
	transport  http.RoundTripper

	renewing locks
	current  atomic.Pointer[session]
}

func newKeystone(site cloud.Site, credential cloud.Credential) (*keystone, error) {
	endpoint, err := identityURL(site)
	if err != nil {
		return nil, err
	}
	login, err := loginOptions(credential)
	if err != nil {
		return nil, err
	}
	transport, err := site.Transport()
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = answerTimeout
	return &keystone{site: site, credential: credential.Name, login: login, endpoint: endpoint, transport: transport}, nil
}

func identityURL(site cloud.Site) (*url.URL, error) {
	endpoint, ok := parseURL(site.Endpoint)
	if !ok {
		return nil, fault.New(errors.NotValid, "the endpoint of cloud %q is not a URL; give Keystone's, such as https://keystone.example:5000/v3", site.Name)
	}
	switch path.Base(endpoint.Path) {
	case "v2", "v2.0":
		return nil, fault.New(errors.NotSupported, "the endpoint of cloud %q is for Keystone v2, which is not supported; give the one that ends in /v3", site.Name)
	case "v3":
		return endpoint, nil
	}
	return endpoint.JoinPath("v3"), nil
}

func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}, true
}

func loginOptions(credential cloud.Credential) (login tokens.AuthOptions, err error) {
	given := credential.Attributes
	need := func(key string) string {
		if given[key] == "" && err == nil {
			err = fault.New(errors.NotValid, "credential %q has no %s; add it, and run reeve update-credential", credential.Name, key)
		}
		return given[key]
	}
	// With no domain named, Keystone's own default is meant.
	domain := func(whose string) (id, name string) {
		if name = cmp.Or(given[whose+"-domain-name"], given["domain-name"]); name == "" {
			return "default", ""
		}
		return "", name
	}
	switch {
	case strings.HasPrefix(given["version"], "2"):
		err = fault.New(errors.NotSupported, "credential %q is for Keystone v2, which is not supported; set its version to 3", credential.Name)
	case credential.AuthType == cloud.ApplicationCredential:
		// It has its own scope, and Keystone refuses to be told one.
		login.ApplicationCredentialID = need("application-credential-id")
		login.ApplicationCredentialSecret = need("application-credential-secret")
	case credential.AuthType == cloud.UserPass:
		login.Username, login.Password = need("username"), need("password")
		login.DomainID, login.DomainName = domain("user")
		if login.Scope.ProjectID = given["tenant-id"]; login.Scope.ProjectID == "" && given["tenant-name"] != "" {
			login.Scope.ProjectName = given["tenant-name"]
			login.Scope.DomainID, login.Scope.DomainName = domain("project")
		}
	default:
		err = fault.New(errors.NotSupported, "credential %q has auth-type %.40q, which is not supported on OpenStack; use %s or %s",
			credential.Name, credential.AuthType, cloud.UserPass, cloud.ApplicationCredential)
	}
	return login, err
}

// session returns one whose token has at least half of its life left. Nova builds
// a server with its caller's token, and fails it if that expires meanwhile.
func (k *keystone) session(ctx context.Context) (*session, error) {
	s := k.current.Load()
	// The wall clock, since the monotonic one stops while a laptop sleeps.
	if s != nil && time.Now().Round(0).Before(s.renewAt) {
		return s, nil
	}
	return k.renew(ctx, s)
}

// renew replaces a session, unless another caller has just done so.
func (k *keystone) renew(ctx context.Context, stale *session) (*session, error) {
	unlock, err := k.renewing.lock(ctx, "")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s := k.current.Load(); s != stale {
		return s, nil
	}
	s, err := k.logIn(ctx)
	if err != nil {
		return nil, err
	}
	// In a new project of the old name, every server would seem to have gone.
	if stale != nil && s.project != stale.project {
		return nil, fault.New(provider.ErrCredential, "credential %q now reaches project %s, and not %s; run reeve update-credential with one for the old project",
			k.credential, s.project, stale.project)
	}
	k.current.Store(s)
	return s, nil
}

func (k *keystone) logIn(ctx context.Context) (*session, error) {
	asked := time.Now()
	result := tokens.Create(ctx, newClient(k.endpoint, k.transport), &k.login)
	if result.Err != nil {
		return nil, k.explain(result.Err)
	}
	var token struct {
		IssuedAt  time.Time             `json:"issued_at"`
		ExpiresAt time.Time             `json:"expires_at"`
		Project   tokens.Project        `json:"project"`
		Catalog   []tokens.CatalogEntry `json:"catalog"`
	}
	id, _ := result.ExtractTokenID() // Its only error is result.Err.
	if err := result.ExtractInto(&token); err != nil || id == "" {
		return nil, k.notKeystone()
	}
	if token.Project.ID == "" {
		return nil, fault.New(provider.ErrCredential, "credential %q names no project; give it a tenant-name or tenant-id, and run reeve update-credential", k.credential)
	}
	// Only the length of its life is used, since Keystone's clock may differ from ours.
	s := &session{token: id, project: token.Project.ID, renewAt: asked.Add(token.ExpiresAt.Sub(token.IssuedAt) / 2)}
	return s, s.connect(k, token.Catalog)
}

func (k *keystone) explain(err error) error {
	switch r := refusalOf(err); r.status {
	case 0:
		return explain(err, "log in to OpenStack")
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		secret := cmp.Or(k.login.Password, k.login.ApplicationCredentialSecret)
		return fault.New(provider.ErrCredential, "Keystone rejects credential %q (%s); check its secret, and that its user and project exist, then run reeve update-credential",
			k.credential, r.without(secret))
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		// Keystone's own 404 is for an application credential that it does not know.
		if strings.Contains(r.message, "Application Credential") {
			return fault.New(provider.ErrCredential, "Keystone does not know the application credential of %q; make a new one, then run reeve update-credential", k.credential)
		}
		return k.notKeystone()
	default:
		return errors.Errorf("cannot log in to OpenStack: %s answered %d %s; try again, or ask the cloud's operator", k.endpoint.Host, r.status, http.StatusText(r.status))
	}
}

func (k *keystone) notKeystone() error {
	return errors.Errorf("%s does not answer as Keystone v3 does; check the endpoint of cloud %q against OS_AUTH_URL", k.endpoint, k.site.Name)
}

func newClient(endpoint *url.URL, transport http.RoundTripper) *gophercloud.ServiceClient {
	client := &gophercloud.ProviderClient{HTTPClient: http.Client{
		Transport: transport,
		// A redirect would take a password or a token somewhere that nobody chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	client.UserAgent.Prepend("reeve")
	return &gophercloud.ServiceClient{ProviderClient: client, Endpoint: gophercloud.NormalizeURL(endpoint.String())}
}
