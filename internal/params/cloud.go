package params

import (
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Calls about the cloud, on a connection to the controller. A controller has one
// cloud, and each credential must reach the project that the controller is in.
var (
	ListClouds         = Method[None, Clouds]{"Cloud", 7, "Clouds"}
	GetCloud           = Method[Entities, Results[CloudResult]]{"Cloud", 7, "Cloud"}
	UpdateCloud        = Method[UpdateCloudArgs, ErrorResults]{"Cloud", 7, "UpdateCloud"}
	UpdateCredentials  = Method[UpdateCredentialsArgs, Results[UpdatedCredential]]{"Cloud", 7, "UpdateCredentialsCheckModels"}
	RevokeCredentials  = Method[RevokeCredentialsArgs, ErrorResults]{"Cloud", 7, "RevokeCredentialsCheckModels"}
	CredentialContents = Method[CredentialContentsArgs, Results[Result[CredentialInfo]]]{"Cloud", 7, "CredentialContents"}
)

// Clouds holds clouds by their tags.
type Clouds struct {
	Clouds map[string]Cloud `json:"clouds"`
}

// Cloud is a cloud's definition.
type Cloud struct {
	Type           string        `json:"type"`
	AuthTypes      []string      `json:"auth-types,omitempty"`
	Endpoint       string        `json:"endpoint,omitempty"`
	Regions        []CloudRegion `json:"regions,omitempty"`
	CACertificates []string      `json:"ca-certificates,omitempty"`
	SkipTLSVerify  bool          `json:"skip-tls-verify,omitempty"`
	// IsControllerCloud is only for the controller to say.
	IsControllerCloud bool `json:"is-controller-cloud,omitempty"`
}

// CloudResult is one cloud, or why there is none.
type CloudResult struct {
	Cloud *Cloud `json:"cloud,omitempty"`
	Error *Error `json:"error,omitempty"`
}

// CloudRegion is a region. With no Endpoint it has its cloud's.
type CloudRegion struct {
	Name     string `json:"name"`
	Endpoint string `json:"endpoint,omitempty"`
}

// UpdateCloudArgs replaces definitions.
type UpdateCloudArgs struct {
	Clouds []NamedCloud `json:"clouds"`
}

// NamedCloud is one definition. Unless Force is set, it must lead to the
// controller's own instance.
type NamedCloud struct {
	Name  string `json:"name"`
	Cloud Cloud  `json:"cloud"`
	Force bool   `json:"force,omitempty"`
}

// CredentialID names a credential.
type CredentialID struct{ Cloud, Owner, Name string }

// Tag returns the wire form, "cloudcred-CLOUD_OWNER_NAME".
func (id CredentialID) Tag() string {
	escape := strings.NewReplacer("_", "%5f").Replace
	return "cloudcred-" + escape(id.Cloud) + "_" + escape(id.Owner) + "_" + escape(id.Name)
}

// ParseCredentialTag undoes Tag.
func ParseCredentialTag(tag string) (CredentialID, error) {
	rest, ok := strings.CutPrefix(tag, "cloudcred-")
	// Some clients do not escape the name.
	parts := strings.SplitN(rest, "_", 3)
	if !ok || len(parts) != 3 || parts[2] == "" || len(tag) > 512 {
		return CredentialID{}, fault.New(errors.NotValid, "%.100q is not a valid credential tag", tag)
	}
	unescape := strings.NewReplacer("%5f", "_").Replace
	return CredentialID{unescape(parts[0]), unescape(parts[1]), unescape(parts[2])}, nil
}

// UpdateCredentialsArgs adds or replaces credentials. Unless Force is set, the
// cloud must accept each, and show it the controller's own instance.
type UpdateCredentialsArgs struct {
	Credentials []TaggedCredential `json:"credentials"`
	Force       bool               `json:"force"`
}

// TaggedCredential is a credential and its tag.
type TaggedCredential struct {
	Tag        string     `json:"tag"`
	Credential Credential `json:"credential"`
}

// Credential is a credential's content.
type Credential struct {
	AuthType   string            `json:"auth-type"`
	Attributes map[string]string `json:"attrs,omitempty"`
}

// UpdatedCredential is the outcome for one, and the models that use it.
type UpdatedCredential struct {
	Tag    string       `json:"tag"`
	Error  *Error       `json:"error,omitempty"`
	Models []NamedModel `json:"models,omitempty"`
}

// NamedModel identifies a model.
type NamedModel struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
}

// RevokeCredentialsArgs removes credentials.
type RevokeCredentialsArgs struct {
	Credentials []RevokeCredential `json:"credentials"`
}

// RevokeCredential removes one. Only Force removes one that a model uses.
type RevokeCredential struct {
	Tag   string `json:"tag"`
	Force bool   `json:"force"`
}

// CredentialContentsArgs asks for some of the caller's own credentials, or all.
type CredentialContentsArgs struct {
	Credentials    []CredentialName `json:"credentials,omitempty"`
	IncludeSecrets bool             `json:"include-secrets"`
}

// CredentialName names one of the caller's own.
type CredentialName struct {
	Cloud string `json:"cloud-name"`
	Name  string `json:"credential-name"`
}

// CredentialInfo is a stored credential, and the models that use it.
type CredentialInfo struct {
	Content CredentialContent `json:"content"`
	Models  []ModelAccess     `json:"models,omitempty"`
}

// CredentialContent is a stored credential.
type CredentialContent struct {
	Name  string `json:"name"`
	Cloud string `json:"cloud"`
	Credential
}

// ModelAccess is the caller's access to a model.
type ModelAccess struct {
	Model  string `json:"model"`
	Access string `json:"access"`
}

// Calls about the definitions that a controller keeps of clouds other than its own.
var (
	AddCloud     = Method[NamedCloud, None]{"Cloud", 7, "AddCloud"}
	RemoveClouds = Method[Entities, ErrorResults]{"Cloud", 7, "RemoveClouds"}
)
