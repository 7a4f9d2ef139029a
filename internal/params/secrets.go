package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/vault"
)

// A user's calls about secrets.
var (
	CreateSecrets = Method[SecretArgs[CreateSecretArg], Results[SecretURIResult]]{"Secrets", 2, "CreateSecrets"}
	UpdateSecrets = Method[SecretArgs[UpdateSecretArg], ErrorResults]{"Secrets", 2, "UpdateSecrets"}
	RemoveSecrets = Method[SecretArgs[RemoveSecretArg], ErrorResults]{"Secrets", 2, "RemoveSecrets"}
	ListSecrets   = Method[ListSecretsArgs, Results[SecretDetails]]{"Secrets", 2, "ListSecrets"}
	// These two give a result for each application.
	GrantSecret  = Method[GrantSecretArgs, ErrorResults]{"Secrets", 2, "GrantSecret"}
	RevokeSecret = Method[GrantSecretArgs, ErrorResults]{"Secrets", 2, "RevokeSecret"}
)

// An agent's calls about secrets. Its changes are part of a hook's commit.
var (
	ReadSecret   = Method[ReadSecretArgs, SecretReading]{"Agent", 1, "ReadSecret"}
	OwnedSecrets = Method[OwnedSecretsArgs, Results[vault.Secret]]{"Agent", 1, "OwnedSecrets"}
	// SealSecret encrypts content for a hook to buffer. It stores nothing.
	SealSecret = Method[SealSecretArgs, vault.Sealed]{"Agent", 1, "SealSecret"}
)

// SecretArgs holds the items of a bulk call.
type SecretArgs[T any] struct {
	Args []T `json:"args"`
}

// SecretFields is what a user can set. What is left out stays as it was.
type SecretFields struct {
	// Label is the secret's name.
	Label       string     `json:"label,omitempty"`
	Description *string    `json:"description,omitempty"`
	Content     SecretData `json:"content,omitzero"`
	// These two are refused: a user's secret has no charm to act on them.
	RotatePolicy string `json:"rotate-policy,omitempty"`
	ExpireTime   string `json:"expire-time,omitempty"`
}

// SecretData is content, with its values in base64.
type SecretData struct {
	Data map[string]string `json:"data,omitempty"`
}

// CreateSecretArg is a new secret.
type CreateSecretArg struct {
	SecretFields
	// URI is refused: the controller chooses it.
	URI string `json:"uri,omitempty"`
}

// SecretURIResult is a new secret's URI, or why there is none.
type SecretURIResult struct {
	Result string `json:"result"`
	Error  *Error `json:"error,omitempty"`
}

// UpdateSecretArg changes the secret with a URI or an existing label.
type UpdateSecretArg struct {
	SecretFields
	URI           string `json:"uri"`
	ExistingLabel string `json:"existing-label"`
	AutoPrune     *bool  `json:"auto-prune,omitempty"`
}

// SecretRef names a secret by either field. The label may also be a URI or an id.
type SecretRef struct {
	URI   string `json:"uri,omitempty"`
	Label string `json:"label,omitempty"`
}

// RemoveSecretArg removes some revisions or, with none, the whole secret.
type RemoveSecretArg struct {
	SecretRef
	Revisions []int `json:"revisions,omitempty"`
}

// GrantSecretArgs gives applications access to a secret, or takes it away.
type GrantSecretArgs struct {
	SecretRef
	Applications []string `json:"applications"`
}

// ListSecretsArgs asks for the secrets that pass a filter.
type ListSecretsArgs struct {
	ShowSecrets bool         `json:"show-secrets"`
	Filter      SecretFilter `json:"filter"`
}

// SecretFilter passes all secrets if it is zero.
type SecretFilter struct {
	SecretRef
	OwnerTag string `json:"owner-tag,omitempty"`
	// Revision is the one whose content is shown, in place of the latest.
	Revision int `json:"revision,omitempty"`
}

// SecretDetails describes a secret.
type SecretDetails struct {
	URI              string           `json:"uri"`
	Version          int              `json:"version"`
	OwnerTag         string           `json:"owner-tag"`
	Label            string           `json:"label,omitempty"`
	Description      string           `json:"description,omitempty"`
	RotatePolicy     string           `json:"rotate-policy,omitempty"`
	NextRotateTime   time.Time        `json:"next-rotate-time,omitzero"`
	LatestRevision   int              `json:"latest-revision"`
	LatestChecksum   string           `json:"latest-revision-checksum"`
	LatestExpireTime time.Time        `json:"latest-expire-time,omitzero"`
	CreateTime       time.Time        `json:"create-time"`
	UpdateTime       time.Time        `json:"update-time"`
	Revisions        []SecretRevision `json:"revisions"`
	Access           []SecretAccess   `json:"access,omitempty"`
	Value            *SecretValue     `json:"value,omitempty"`
}

// SecretRevision describes one revision.
type SecretRevision struct {
	Revision    int       `json:"revision"`
	BackendName string    `json:"backend-name"`
	CreateTime  time.Time `json:"create-time"`
	UpdateTime  time.Time `json:"update-time"`
	ExpireTime  time.Time `json:"expire-time,omitzero"`
}

// SecretAccess describes one grant.
type SecretAccess struct {
	TargetTag string `json:"target-tag"`
	ScopeTag  string `json:"scope-tag"`
	Role      string `json:"role"`
}

// SecretValue is revealed content, or why there is none.
type SecretValue struct {
	SecretData
	Error *Error `json:"error,omitempty"`
}

// ReadSecretArgs asks for content on a unit's behalf.
type ReadSecretArgs struct {
	UnitRef
	vault.Query
}

// SecretReading is the content that a unit is to see.
type SecretReading struct {
	ID      string        `json:"id"`
	Content vault.Content `json:"content"`
	// First means that the unit had never read the secret.
	First bool `json:"first,omitempty"`
}

// OwnedSecretsArgs asks for the secrets of a unit and its application: all, those
// with a label, or the one with an id. Only the last can fail.
type OwnedSecretsArgs struct {
	UnitRef
	ID    string `json:"id,omitempty"`
	Label string `json:"label,omitempty"`
}

// SealSecretArgs is content for one secret, which need not exist yet.
type SealSecretArgs struct {
	UnitRef
	ID      string        `json:"id"`
	Content vault.Content `json:"content"`
}
