package openstack

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// microversion is the first that lets a server be created with tags.
const microversion = "2.52"

// session is the outcome of one login. Its clients outlive its token, since they
// ask for the newest at each call.
type session struct {
	token, project        string
	renewAt               time.Time
	nova, neutron, glance *gophercloud.ServiceClient
}

func (s *session) connect(k *keystone, catalog []tokens.CatalogEntry) (err error) {
	// Catalogs differ on whether an endpoint ends in the version.
	client := func(kind, version string) *gophercloud.ServiceClient {
		endpoint, missing := findEndpoint(catalog, kind, k.site)
		if missing != nil {
			if err == nil {
				err = missing
			}
			return nil
		}
		if version != "" && path.Base(endpoint.Path) != version {
			endpoint = endpoint.JoinPath(version)
		}
		return newClient(endpoint, authorised{k, endpoint})
	}
	s.nova, s.neutron, s.glance = client("compute", ""), client("network", "v2.0"), client("image", "v2")
	if err == nil {
		s.nova.Type, s.nova.Microversion = "compute", microversion
	}
	return err
}

func findEndpoint(catalog []tokens.CatalogEntry, kind string, site cloud.Site) (*url.URL, error) {
	byRegion := map[string]*url.URL{}
	var regions []string
	for _, service := range catalog {
		for _, endpoint := range service.Endpoints {
			if u, ok := parseURL(endpoint.URL); ok && service.Type == kind && endpoint.Interface == "public" && byRegion[endpoint.Region] == nil {
				byRegion[endpoint.Region] = u
				regions = append(regions, endpoint.Region)
			}
		}
	}
	switch {
	case byRegion[site.Region] != nil:
		return byRegion[site.Region], nil
	case len(regions) == 1 && (site.Region == "" || site.Region == cloud.DefaultRegion):
		return byRegion[regions[0]], nil
	case len(regions) == 0:
		return nil, fault.New(provider.ErrPermanent, "cloud %q has no public %s service in its catalog; Reeve needs Nova, Neutron and Glance", site.Name, kind)
	}
	slices.Sort(regions)
	return nil, fault.New(provider.ErrPermanent, "cloud %q has no %s service in region %.60q; name one of its regions: %s", site.Name, kind, site.Region, choices(regions))
}

// authorised sends requests to one service with the newest token, and once more
// with a fresh one if that is refused.
type authorised struct {
	keystone *keystone
	endpoint *url.URL
}

func (a authorised) RoundTrip(req *http.Request) (*http.Response, error) {
	s, err := a.keystone.session(req.Context())
	if err != nil {
		return nil, loginError{err}
	}
	resp, err := a.send(req, s)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	resp.Body.Close()
	if s, err = a.keystone.renew(req.Context(), s); err != nil {
		return nil, loginError{err}
	}
	return a.send(req, s)
}

func (a authorised) send(req *http.Request, s *session) (_ *http.Response, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	// Behind a load balancer, the link to a next page often has the wrong scheme or
	// host. The token goes only where the catalog says.
	req.URL.Scheme, req.URL.Host, req.Host = a.endpoint.Scheme, a.endpoint.Host, ""
	req.Header.Set("X-Auth-Token", s.token)
	return a.keystone.transport.RoundTrip(req)
}

// loginError carries an error that is already worded through net/http's wrapping.
type loginError struct{ error }
