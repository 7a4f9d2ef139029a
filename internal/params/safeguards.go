package params

import (
	"encoding/json"
	"time"
)

// Calls about disabled commands and the audit log. The first three are on a model.
var (
	ListBlocks     = Method[None, Results[Result[Block]]]{"Block", 2, "List"}
	SwitchBlockOn  = Method[BlockSwitch, ErrorResult]{"Block", 2, "SwitchBlockOn"}
	SwitchBlockOff = Method[BlockSwitch, ErrorResult]{"Block", 2, "SwitchBlockOff"}

	ListBlockedModels = Method[None, BlockedModels]{"Controller", 12, "ListBlockedModels"}
	RemoveBlocks      = Method[RemoveBlocksArgs, None]{"Controller", 12, "RemoveBlocks"}
	ReadAudit         = Method[AuditQuery, Results[AuditEntry]]{"ReeveController", 1, "AuditLog"}
)

// BlockType names a set of commands.
type BlockType string

// Each set includes those before it.
const (
	BlockDestroy BlockType = "BlockDestroy"
	BlockRemove  BlockType = "BlockRemove"
	BlockChange  BlockType = "BlockChange"
)

// BlockTypes lists them, narrowest first.
func BlockTypes() []BlockType { return []BlockType{BlockDestroy, BlockRemove, BlockChange} }

// CommandSet is the type's name on the command line.
func (t BlockType) CommandSet() string {
	switch t {
	case BlockDestroy:
		return "destroy-model"
	case BlockRemove:
		return "remove-object"
	}
	return "all"
}

// BlockSwitch disables or enables a set of commands.
type BlockSwitch struct {
	Type    BlockType `json:"type"`
	Message string    `json:"message,omitempty"`
}

// Block is a set that is disabled, in the model with that tag.
type Block struct {
	ID  string `json:"id"`
	Tag string `json:"tag"`
	BlockSwitch
}

// BlockedModels lists those with disabled commands.
type BlockedModels struct {
	Models []BlockedModel `json:"models,omitempty"`
}

// BlockedModel is one of them.
type BlockedModel struct {
	Name     string      `json:"name"`
	UUID     string      `json:"model-uuid"`
	OwnerTag string      `json:"owner-tag"`
	Blocks   []BlockType `json:"blocks"`
}

// RemoveBlocksArgs must have All set.
type RemoveBlocksArgs struct {
	All bool `json:"all"`
}

// MaxAuditPage is the most entries that one call returns.
const MaxAuditPage = 500

// AuditQuery asks for the latest entries that match all that it sets.
type AuditQuery struct {
	User string `json:"user,omitempty"`
	// Model is a UUID or, for a superuser, a name such as "admin/web".
	Model   string    `json:"model,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Before is the id of the last entry that the caller has.
	Before string `json:"before,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// The outcomes of an audited call.
const (
	AuditDone    = "done"
	AuditPartly  = "partly-done"
	AuditFailed  = "failed"
	AuditRefused = "refused"
	// AuditUnknown is a call that is under way, or was cut short.
	AuditUnknown = "unknown"
)

// AuditEntry is one request for a change.
type AuditEntry struct {
	ID      string       `json:"id"`
	Time    time.Time    `json:"time"`
	User    string       `json:"user"`
	Address string       `json:"address"`
	Models  []AuditModel `json:"models,omitempty"`
	// Call is as in "Application.Deploy", or an HTTP method and path.
	Call    string          `json:"call"`
	Args    json.RawMessage `json:"args,omitempty"`
	Outcome string          `json:"outcome"`
	// ErrorCode comes without its message, which may quote a secret.
	ErrorCode string `json:"error-code,omitempty"`
}

// AuditModel has a name such as "admin/web".
type AuditModel struct {
	Name string `json:"name"`
	UUID string `json:"uuid"`
}
