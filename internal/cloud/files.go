package cloud

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// CloudsFile is the content of clouds.yaml.
type CloudsFile struct {
	Clouds map[string]Cloud     `yaml:"clouds"`
	Rest   map[string]yaml.Node `yaml:",inline"`
}

// ParseClouds reads a file that a user gives, which need not have "clouds:".
func ParseClouds(data []byte) (CloudsFile, error) {
	var f CloudsFile
	if anyCloudHas(data, "auth") && !anyCloudHas(data, "type") {
		return f, errors.New("it is in OpenStack's own format; name it in OS_CLIENT_CONFIG_FILE, and run `reeve autoload-credentials`")
	}
	err := yamlfile.Decode(data, &f)
	if err == nil && f.Clouds == nil {
		f.Rest = nil
		if yamlfile.Decode(data, &f.Clouds) != nil {
			f.Clouds = nil
		}
		maps.DeleteFunc(f.Clouds, func(_ string, c Cloud) bool { return c.Type == "" })
	}
	if err == nil && len(f.Clouds) == 0 {
		err = errors.New(`it defines no cloud; indent each under a line "clouds:"`)
	}
	return f, err
}

// anyCloudHas tells Juju's clouds.yaml from OpenStack's by a key.
func anyCloudHas(data []byte, key string) bool {
	var f struct {
		Clouds map[string]map[string]yaml.Node `yaml:"clouds"`
	}
	_ = yamlfile.Decode(data, &f) // The reading proper reports any fault.
	for _, entry := range f.Clouds {
		if _, ok := entry[key]; ok {
			return true
		}
	}
	return false
}

// Names returns the clouds' names in order.
func (f *CloudsFile) Names() []string { return slices.Sorted(maps.Keys(f.Clouds)) }

// Cloud returns the one of that name.
func (f *CloudsFile) Cloud(name string) (Cloud, bool) {
	c, ok := f.Clouds[name]
	c.Name, c.Type = name, strings.ToLower(c.Type)
	return c, ok
}

// Put adds or replaces a cloud.
func (f *CloudsFile) Put(c Cloud) { set(&f.Clouds, c.Name, c) }

// Same reports whether two clouds would be written alike.
func (c Cloud) Same(other Cloud) bool {
	a, errA := yamlfile.Encode(c)
	b, errB := yamlfile.Encode(other)
	return errA == nil && errB == nil && slices.Equal(a, b)
}

// Check refuses a definition that is not fit to be added. Its notes name what
// will have no effect.
func (c Cloud) Check() (notes []string, err error) {
	switch {
	case IsBuiltIn(c.Name):
		return nil, fault.New(errors.NotValid, "cloud %q is built in; choose another name", c.Name)
	case !isName(c.Name, "._-"):
		return nil, fault.New(errors.NotValid, "%.64q is not a valid cloud name; use up to %d letters, digits, dots, hyphens and underscores", c.Name, maxName)
	case c.Type == Local:
		return nil, fault.New(errors.NotSupported, "cloud %q is of type local, which only the built-in cloud can be; run `reeve bootstrap local`", c.Name)
	}
	regions := c.AllRegions()
	for _, r := range regions {
		if r.Name == "" || strings.Contains(r.Name, "/") {
			return nil, fault.New(errors.NotValid, "cloud %q has a region whose name is empty or has a slash; rename it", c.Name)
		}
		if _, err := c.Site(r.Name); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.RegionConfig)) {
		if !slices.ContainsFunc(regions, func(r Region) bool { return r.Name == name }) {
			return nil, fault.New(errors.NotValid, "cloud %q has region-config for %.60q, which is not one of its regions; correct the name", c.Name, name)
		}
	}
	for _, key := range c.unknownKeys() {
		notes = append(notes, fmt.Sprintf("cloud %q has the unknown key %.60q, which is kept but has no effect", c.Name, key))
	}
	for _, authType := range c.AuthTypes {
		if types := AuthTypes(c.Type); len(types) > 0 && !slices.Contains(types, authType) {
			notes = append(notes, fmt.Sprintf("cloud %q lists auth-type %.40q, which is not supported; its credentials must be %s", c.Name, authType, oneOf(types)))
		}
	}
	return notes, nil
}

func (c Cloud) unknownKeys() []string {
	keys := slices.Sorted(maps.Keys(c.Rest))
	for _, r := range c.Regions {
		keys = append(keys, slices.Sorted(maps.Keys(r.Rest))...)
	}
	return keys
}

// checkSpelling refuses a key that was surely meant to have an effect.
func (c Cloud) checkSpelling() error {
	known := []string{
		"type", "description", "auth-types", "endpoint", "identity-endpoint", "storage-endpoint",
		"regions", "config", "region-config", "ca-certificates", "skip-tls-verify",
	}
	for _, key := range c.unknownKeys() {
		switch guess := spelling.Nearest(key, known); guess {
		case "":
		case key:
			return fault.New(errors.NotValid, "cloud %q has the key %s inside a region; indent it as the cloud's own", c.Name, key)
		default:
			return fault.New(errors.NotValid, "cloud %q has the unknown key %q; did you mean %s?", c.Name, key, guess)
		}
	}
	return nil
}

// CredentialsFile is the content of credentials.yaml.
type CredentialsFile struct {
	Clouds map[string]Credentials `yaml:"credentials"`
	Rest   map[string]yaml.Node   `yaml:",inline"`
}

// ParseCredentials reads a file that a user gives.
func ParseCredentials(data []byte) (map[string]Credentials, error) {
	var f CredentialsFile
	if err := yamlfile.Decode(data, &f); err != nil {
		return nil, err
	}
	maps.DeleteFunc(f.Clouds, func(_ string, c Credentials) bool { return len(c.Entries) == 0 })
	if len(f.Clouds) == 0 {
		return nil, errors.New(`it has no credential; indent each under its cloud's name, and that under a line "credentials:"`)
	}
	return f.Clouds, nil
}

// Put replaces all of a cloud's.
func (f *CredentialsFile) Put(cloudName string, c Credentials) {
	set(&f.Clouds, cloudName, c)
	if len(c.Entries) == 0 && c.Default == "" && c.DefaultRegion == "" {
		delete(f.Clouds, cloudName)
	}
}

// Credentials are a user's for one cloud, and the user's choices there.
type Credentials struct {
	Default       string `yaml:"default-credential,omitempty"`
	DefaultRegion string `yaml:"default-region,omitempty"`
	// Entries holds each credential's auth-type beside its attributes.
	Entries map[string]map[string]string `yaml:",inline"`
}

const authTypeKey = "auth-type"

// Names returns the credentials' names in order.
func (c *Credentials) Names() []string { return slices.Sorted(maps.Keys(c.Entries)) }

// Get returns the credential of that name.
func (c *Credentials) Get(name string) (Credential, bool) {
	entry, ok := c.Entries[name]
	attributes := maps.Clone(entry)
	delete(attributes, authTypeKey)
	return Credential{Name: name, AuthType: strings.ToLower(entry[authTypeKey]), Attributes: attributes}, ok
}

// All returns the credentials in order of name.
func (c *Credentials) All() []Credential {
	all := make([]Credential, len(c.Entries))
	for i, name := range c.Names() {
		all[i], _ = c.Get(name)
	}
	return all
}

// Chosen returns the name of the default or the only one, if there is such.
func (c *Credentials) Chosen() string {
	if names := c.Names(); len(names) == 1 {
		return cmp.Or(c.Default, names[0])
	}
	return c.Default
}

// Put adds or replaces a credential, whose name CheckCredentialName accepts.
func (c *Credentials) Put(credential Credential) {
	entry := map[string]string{authTypeKey: credential.AuthType}
	maps.Copy(entry, credential.Attributes)
	set(&c.Entries, credential.Name, entry)
}

// Remove drops a credential, and the choice of it.
func (c *Credentials) Remove(name string) {
	delete(c.Entries, name)
	if c.Default == name {
		c.Default = ""
	}
}

const credentialPunctuation = "._-@+"

// CheckCredentialName refuses one that the file or the API cannot hold.
func CheckCredentialName(name string) error {
	if !isName(name, credentialPunctuation) || name == "default-credential" || name == "default-region" {
		return fault.New(errors.NotValid, "%.64q is not a valid credential name; use up to %d letters, digits and any of %s", name, maxName, credentialPunctuation)
	}
	return nil
}

func set[T any](m *map[string]T, key string, value T) {
	if *m == nil {
		*m = map[string]T{}
	}
	(*m)[key] = value
}
