package hook

import (
	"strings"

	"github.com/reeve-project/reeve/internal/vault"
)

// SecretChange is a hook's buffered change to one secret. Its parts are applied
// in the order of its fields.
type SecretChange struct {
	ID string `json:"id"`
	// Term is set for an application's secret: the term in which the unit led.
	Term int64 `json:"term,omitempty"`
	// NewOwner is set if the hook made the secret.
	NewOwner string `json:"new-owner,omitempty"`
	// Content was sealed by the controller as the hook ran, so that the agent's
	// journal never holds it in plain text.
	Content *vault.Sealed `json:"content,omitempty"`
	vault.Update
	Revoke          []vault.Grant `json:"revoke,omitempty"`
	Grant           []vault.Grant `json:"grant,omitempty"`
	RemoveRevisions []int         `json:"remove-revisions,omitempty"`
	Remove          bool          `json:"remove,omitempty"`
	// Track means that the unit has read the new content, and tracks it from now on.
	Track bool `json:"track,omitempty"`
}

// GrantScope is how Juju shows the relation of a grant: "relation-web.db#db.server".
func GrantScope(sides []Side) string {
	ends := make([]string, len(sides))
	for i, side := range sides {
		ends[i] = side.Application + "." + side.Endpoint.Name
	}
	return "relation-" + strings.Join(ends, "#")
}
