package cloud

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// CloudsFile is the content of clouds.yaml.
type CloudsFile struct {
	Clouds map[string]Cloud     `yaml:"clouds"`
	Rest   map[string]yaml.Node `yaml:",inline"`
}

// Cloud returns the one of that name.
func (f CloudsFile) Cloud(name string) (Cloud, bool) {
	c, ok := f.Clouds[name]
	c.Name = name
	return c, ok
}

// CredentialsFile is the content of credentials.yaml.
type CredentialsFile struct {
	Clouds map[string]Credentials `yaml:"credentials"`
	Rest   map[string]yaml.Node   `yaml:",inline"`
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
func (c Credentials) Names() []string { return slices.Sorted(maps.Keys(c.Entries)) }

// Get returns the credential of that name.
func (c Credentials) Get(name string) (Credential, bool) {
	entry, ok := c.Entries[name]
	attributes := maps.Clone(entry)
	delete(attributes, authTypeKey)
	return Credential{Name: name, AuthType: entry[authTypeKey], Attributes: attributes}, ok
}
