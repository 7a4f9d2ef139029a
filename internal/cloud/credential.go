package cloud

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
)

// AuthTypes returns the types of credential that a type of cloud takes. One
// that needs no credential has none.
func AuthTypes(cloudType string) []string {
	switch cloudType {
	case LXD:
		return []string{Certificate}
	case MAAS:
		return []string{OAuth1}
	case OpenStack:
		return []string{UserPass, ApplicationCredential}
	}
	return nil
}

// TakesCredential reports whether a client needs one to reach the cloud.
func (c Cloud) TakesCredential() bool {
	hasEndpoint := slices.ContainsFunc(c.AllRegions(), func(r Region) bool { return r.Endpoint != "" })
	return c.Type != Local && c.Type != Manual && (c.Type != LXD || hasEndpoint)
}

// schema lists the attributes of a type of credential.
type schema struct {
	required, optional []string
	// secret is one of the required.
	secret string
}

func schemaOf(authType string) schema {
	switch authType {
	case Certificate:
		return schema{required: []string{ServerCert, ClientCert, ClientKey}, secret: ClientKey}
	case "access-key": // Kept only for other clients.
		return schema{required: []string{"access-key", "secret-key"}, secret: "secret-key"}
	case OAuth1:
		return schema{required: []string{"maas-oauth"}, secret: "maas-oauth"}
	case UserPass:
		return schema{
			required: []string{"username", "password"}, secret: "password",
			optional: []string{"tenant-name", "tenant-id", "version", "domain-name", "project-domain-name", "user-domain-name"},
		}
	case ApplicationCredential:
		return schema{required: []string{"application-credential-id", "application-credential-secret"}, secret: "application-credential-secret"}
	}
	return schema{}
}

func (s schema) all() []string { return slices.Concat(s.required, s.optional) }

// Check refuses a credential that a type of cloud cannot use.
func (c Credential) Check(cloudType string) error {
	refuse := func(format string, args ...any) error {
		return fault.New(errors.NotValid, "credential %.64q "+format, append([]any{c.Name}, args...)...)
	}
	types := AuthTypes(cloudType)
	switch none := c.AuthType == "" || c.AuthType == "empty"; {
	case len(types) == 0 && none && len(c.Attributes) == 0:
		return nil
	case len(types) == 0:
		return refuse("is of no use: a %s cloud takes none", cloudType)
	case cloudType == LXD && c.Attributes[TrustToken] != "":
		return refuse("has a %s, which must first be spent on a certificate; move it to another file, and give that to `reeve add-credential`", TrustToken)
	case cloudType == LXD && c.Attributes["trust-password"] != "":
		return refuse("has a trust-password, which is not supported; give a %s from `lxc config trust add`", TrustToken)
	case none:
		return refuse("has no auth-type; give %s", oneOf(types))
	case !slices.Contains(types, c.AuthType):
		return refuse("has auth-type %.40q, which is not supported on %s; use %s", c.AuthType, cloudType, oneOf(types))
	}
	s := schemaOf(c.AuthType)
	for _, key := range slices.Sorted(maps.Keys(c.Attributes)) {
		switch guess := spelling.Nearest(key, s.all()); {
		case slices.Contains(s.all(), key):
		case guess != "":
			return refuse("has the unknown attribute %q; did you mean %s?", key, guess)
		case c.Attributes[key] == "" || strings.Contains(key, ":"):
			// A comma or a missing space makes a key out of part of a password.
			return refuse("has an unknown attribute with no value; write each as \"key: value\", with quotes around a value that has punctuation")
		default:
			return refuse("has the unknown attribute %.40q; %s takes %s", key, c.AuthType, strings.Join(s.all(), ", "))
		}
	}
	for _, key := range s.required {
		if c.Attributes[key] == "" {
			return refuse("has no %s; give one, in quotes if it starts with punctuation", key)
		}
	}
	if c.AuthType == OAuth1 && !isMAASKey(c.Attributes["maas-oauth"]) {
		return refuse("has a maas-oauth that is not three parts joined by colons; copy the whole API key from MAAS, with no spaces")
	}
	if c.AuthType == Certificate {
		if err := checkCertificates(c.Attributes); err != nil {
			return refuse("has %v", err)
		}
	}
	if version := c.Attributes["version"]; version != "" && !strings.HasPrefix(strings.TrimPrefix(version, "v"), "3") {
		return refuse("asks for a version of Keystone that is not supported; set version to 3")
	}
	return nil
}

func isMAASKey(key string) bool {
	parts := strings.Split(key, ":")
	return len(parts) == 3 && !slices.Contains(parts, "") && !strings.ContainsFunc(strings.TrimSpace(key), unicode.IsSpace)
}

// Same reports whether two credentials differ in no more than name.
func (c Credential) Same(other Credential) bool {
	return c.AuthType == other.AuthType && maps.Equal(inEffect(c.Attributes), inEffect(other.Attributes))
}

// inEffect leaves out the attributes that make no difference.
func inEffect(attributes map[string]string) map[string]string {
	attributes = maps.Clone(attributes)
	maps.DeleteFunc(attributes, func(key, value string) bool { return value == "" || key == "version" && value == "3" })
	return attributes
}

// Public returns the attributes that are no secret. Any that it does not know
// may be one.
func (c Credential) Public() map[string]string {
	s, public := schemaOf(c.AuthType), map[string]string{}
	for _, key := range s.all() {
		if value, ok := c.Attributes[key]; ok && key != s.secret {
			public[key] = value
		}
	}
	return public
}
