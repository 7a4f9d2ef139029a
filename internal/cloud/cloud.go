package cloud

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
)

// Cloud is a definition in clouds.yaml. It may be of a type that only other
// clients can use, and is written back with all that they put in it.
type Cloud struct {
	Name             string                          `yaml:"-"`
	Type             string                          `yaml:"type"`
	Description      string                          `yaml:"description,omitempty"`
	AuthTypes        []string                        `yaml:"auth-types,omitempty,flow"`
	Endpoint         string                          `yaml:"endpoint,omitempty"`
	IdentityEndpoint string                          `yaml:"identity-endpoint,omitempty"`
	StorageEndpoint  string                          `yaml:"storage-endpoint,omitempty"`
	Regions          Regions                         `yaml:"regions,omitempty"`
	Config           map[string]yaml.Node            `yaml:"config,omitempty"`
	RegionConfig     map[string]map[string]yaml.Node `yaml:"region-config,omitempty"`
	CACertificates   []string                        `yaml:"ca-certificates,omitempty"`
	SkipTLSVerify    bool                            `yaml:"skip-tls-verify,omitempty"`
	Rest             map[string]yaml.Node            `yaml:",inline"`
}

// Region is a part of a cloud. With no Endpoint it has its cloud's.
type Region struct {
	Name             string               `yaml:"-"`
	Endpoint         string               `yaml:"endpoint,omitempty"`
	IdentityEndpoint string               `yaml:"identity-endpoint,omitempty"`
	StorageEndpoint  string               `yaml:"storage-endpoint,omitempty"`
	Rest             map[string]yaml.Node `yaml:",inline"`
}

// Regions are a map in YAML, whose order matters: the first is the default.
type Regions []Region

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Regions) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return errors.New(`give a map, with a line such as "RegionOne: {}" for each region`)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		region := Region{Name: pair[0].Value}
		if err := pair[1].Decode(&region); err != nil {
			return errors.Errorf(`region %.60q must be {}, or a map such as "endpoint: URL"`, region.Name)
		}
		*r = append(*r, region)
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (r Regions) MarshalYAML() (any, error) {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, region := range r {
		var key, value yaml.Node
		if err := cmp.Or(key.Encode(region.Name), value.Encode(region)); err != nil {
			return nil, err
		}
		n.Content = append(n.Content, &key, &value)
	}
	return n, nil
}

// AllRegions returns at least one region, and each with its endpoint.
func (c Cloud) AllRegions() Regions {
	regions := slices.Clone(c.Regions)
	if len(regions) == 0 {
		regions = Regions{{Name: DefaultRegion}}
	}
	for i := range regions {
		regions[i].Endpoint = cmp.Or(regions[i].Endpoint, c.Endpoint)
	}
	return regions
}

// Region returns the region of that name, in any case, or given none the first.
func (c Cloud) Region(name string) (Region, error) {
	var names []string
	regions := c.AllRegions()
	for _, r := range regions {
		if name == "" || r.Name == name {
			return r, nil
		}
		names = append(names, r.Name)
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return regions[i], nil
	}
	return Region{}, fault.New(errors.NotFound, "cloud %q has no region %.60q; use %s", c.Name, name, oneOf(names))
}

// Site returns a region, or given none the first, if Reeve can use it.
func (c Cloud) Site(region string) (Site, error) {
	r, err := c.Region(region)
	if err != nil {
		return Site{}, err
	}
	site := Site{
		Name: c.Name, Type: c.Type, Region: r.Name, Endpoint: r.Endpoint,
		CACertificates: c.CACertificates, SkipTLSVerify: c.SkipTLSVerify,
	}
	return site, cmp.Or(c.checkSpelling(), site.Check(), c.checkSettings())
}

// Settings returns the cloud's defaults for the models in a region, or given
// none in the first.
func (c Cloud) Settings(region string) map[string]string {
	if r, err := c.Region(region); err == nil {
		region = r.Name
	}
	settings := map[string]string{}
	for _, layer := range []map[string]yaml.Node{c.Config, c.RegionConfig[region]} {
		for key, value := range layer {
			settings[key] = value.Value
			if value.ShortTag() == "!!null" {
				settings[key] = ""
			}
		}
	}
	return settings
}

func (c Cloud) checkSettings() error {
	for _, layer := range append(slices.Collect(maps.Values(c.RegionConfig)), c.Config) {
		for key, value := range layer {
			if value.Kind != yaml.ScalarNode {
				return fault.New(errors.NotValid, "setting %.60q of cloud %q must be a single value; if it is meant as text, put it in quotes", key, c.Name)
			}
		}
	}
	return nil
}

// Check refuses a site that Reeve cannot use, as far as its text shows.
func (s Site) Check() error {
	const types = "lxd, maas, manual or openstack"
	var want string
	var ok bool
	switch s.Type {
	case Local:
		return nil
	case LXD:
		if s.IsHostLXD() {
			return nil
		}
		want = "a URL such as https://lxd.example:8443"
		_, ok = LXDURL(s.Endpoint)
	case MAAS:
		want, ok = "a URL such as http://maas.example:5240/MAAS", isURL(s.Endpoint)
	case OpenStack:
		want, ok = "Keystone's URL, such as https://keystone.example:5000/v3", isURL(s.Endpoint)
	case Manual:
		want, ok = "[USER@]HOST", isLogin(s.Endpoint)
	case "":
		return fault.New(errors.NotValid, "cloud %q has no type; give %s", s.Name, types)
	default:
		return fault.New(errors.NotSupported, "cloud %q is of type %.60q, which is not supported; use %s", s.Name, s.Type, types)
	}
	subject := "cloud " + quote(s.Name)
	if s.Region != "" && s.Region != DefaultRegion {
		subject = "region " + quote(s.Region) + " of " + subject
	}
	switch {
	case s.Endpoint == "":
		return fault.New(errors.NotValid, "%s has no endpoint; give %s", subject, want)
	case !ok: // It is not quoted, since it may hold a password.
		return fault.New(errors.NotValid, "the endpoint of %s is not valid; give %s, with no password in it", subject, want)
	}
	_, err := s.Transport()
	return err
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		u.User == nil && !strings.ContainsAny(text, " ?#@")
}

func isLogin(text string) bool {
	user, host, hasUser := strings.Cut(text, "@")
	if !hasUser {
		user, host = "ubuntu", user
	}
	isWord := func(s, others string) bool { return s != "" && s[0] != '-' && madeOf(s, others) }
	return isWord(user, "._-") && isWord(host, "._-:[]%")
}
