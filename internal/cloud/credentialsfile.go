package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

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
