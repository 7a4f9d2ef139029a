package harness

import (
	"encoding/json"
	"maps"
	"os"

	"github.com/reeve-project/reeve/internal/cloud"
)

type object = map[string]any

// AddCloud gives the client a cloud and a credential, as an operator would.
func (c *Client) AddCloud(site cloud.Site, credential cloud.Credential) {
	c.T.Helper()
	c.Run("add-cloud", site.Name, "--file", c.CloudFile(site))
	c.Run("add-credential", site.Name, "--file", c.CredentialFile(site.Name, credential))
}

// CloudFile writes a clouds.yaml, and returns its path.
func (c *Client) CloudFile(site cloud.Site) string {
	definition := object{"type": site.Type, "endpoint": site.Endpoint}
	if site.Region != cloud.DefaultRegion {
		definition["regions"] = object{site.Region: object{}}
	}
	return c.writeYAML(object{"clouds": object{site.Name: definition}})
}

// CredentialFile writes a credentials.yaml, and returns its path.
func (c *Client) CredentialFile(cloudName string, credential cloud.Credential) string {
	attributes := With(credential, "auth-type", credential.AuthType).Attributes
	return c.writeYAML(object{"credentials": object{cloudName: object{credential.Name: attributes}}})
}

// With returns a copy of a credential, with one attribute set.
func With(credential cloud.Credential, key, value string) cloud.Credential {
	credential.Attributes = maps.Clone(credential.Attributes)
	credential.Attributes[key] = value
	return credential
}

func (c *Client) writeYAML(content object) string {
	file, err := os.CreateTemp(c.Dir, "*.yaml")
	c.Check(err)
	defer file.Close()
	c.Check(json.NewEncoder(file).Encode(content)) // JSON is YAML too.
	return file.Name()
}
