// Package hook decides which hook a unit runs next. It has no clock and no
// I/O: the agent uses it to run hooks, and the controller to know that none is
// owed, so the two cannot disagree.
package hook

import (
	"strings"

	"github.com/reeve-project/reeve/internal/network"
)

// Kind is a hook's name, less any endpoint.
type Kind string

// The hooks that a charm can have.
const (
	Install               Kind = "install"
	LeaderElected         Kind = "leader-elected"
	LeaderSettingsChanged Kind = "leader-settings-changed"
	ConfigChanged         Kind = "config-changed"
	Start                 Kind = "start"
	UpdateStatus          Kind = "update-status"
	Stop                  Kind = "stop"
	Remove                Kind = "remove"
	RelationCreated       Kind = "relation-created"
	RelationJoined        Kind = "relation-joined"
	RelationChanged       Kind = "relation-changed"
	RelationDeparted      Kind = "relation-departed"
	RelationBroken        Kind = "relation-broken"
	UpgradeCharm          Kind = "upgrade-charm"
	StorageAttached       Kind = "storage-attached"
	StorageDetaching      Kind = "storage-detaching"
	SecretChanged         Kind = "secret-changed"
	SecretRotate          Kind = "secret-rotate"
	SecretExpired         Kind = "secret-expired"
	SecretRemove          Kind = "secret-remove"
)

// IsCharms reports whether k is one of those.
func (k Kind) IsCharms() bool {
	switch k {
	case Install, LeaderElected, LeaderSettingsChanged, ConfigChanged, Start, UpdateStatus, Stop, Remove, UpgradeCharm,
		RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken,
		StorageAttached, StorageDetaching, SecretChanged, SecretRotate, SecretExpired, SecretRemove:
		return true
	default:
		return false
	}
}

// SwapCharm gives a unit that is in error its new charm. It runs nothing, and the
// failed hook stays owed.
const SwapCharm Kind = "swap-charm"

// Reboot is the step of a unit whose charm has asked for one. It is never
// committed: the machine's next boot ends it.
const Reboot Kind = "reboot"

// Finish is a unit's last step. It runs nothing, and its commit removes the unit.
const Finish Kind = "finish"

// Hook is one hook, with what running it will have told the charm.
type Hook struct {
	Kind Kind `json:"kind"`
	// Relation is set for relation hooks.
	Relation   Relation `json:"relation,omitzero"`
	RemoteUnit string   `json:"remote-unit,omitempty"`
	// Departing is the unit that leaves, in a departed hook.
	Departing string `json:"departing,omitempty"`
	// Version is that of the bag or the leader's settings, or the leader's term.
	Version int64 `json:"version,omitempty"`
	// Stamp identifies the configuration; in a start hook, the machine's boot; and
	// in those that deploy a charm, the charm and its resources.
	Stamp string `json:"stamp,omitempty"`
	// Storage is such as "data/0", in a storage hook.
	Storage string `json:"storage,omitempty"`
	Secret  Secret `json:"secret,omitzero"`
}

// Secret is the subject of a secret hook.
type Secret struct {
	// ID is bare, and Label is this unit's.
	ID       string `json:"id"`
	Label    string `json:"label,omitempty"`
	Revision int    `json:"revision,omitempty"`
}

// Relation is a relation as one of its units sees it. It is all that the unit
// needs to leave a relation whose record has already gone.
type Relation struct {
	ID       int    `json:"id"`
	Endpoint string `json:"endpoint"`
	// RemoteApp is the unit's own application in a peer relation.
	RemoteApp string `json:"remote-app"`
	Peer      bool   `json:"peer,omitempty"`
	// Implicit marks the juju-info endpoint that every application provides.
	Implicit bool `json:"implicit,omitempty"`
}

// IsRelation reports whether h is a relation hook.
func (h Hook) IsRelation() bool { return strings.HasPrefix(string(h.Kind), "relation-") }

// IsSecret reports whether h is a secret hook.
func (h Hook) IsSecret() bool { return strings.HasPrefix(string(h.Kind), "secret-") }

// Name is the name of the hook's file.
func (h Hook) Name() string {
	if h.IsRelation() {
		return h.Relation.Endpoint + "-" + string(h.Kind)
	}
	if store, _, ok := strings.Cut(h.Storage, "/"); ok {
		return store + "-" + string(h.Kind)
	}
	return string(h.Kind)
}

// Swaps reports whether the step replaces one charm's files with another's.
func (h Hook) Swaps() bool { return h.Kind == UpgradeCharm || h.Kind == SwapCharm }

// silent reports whether the step is recorded without telling the charm.
func (h Hook) silent() bool {
	return h.Kind == Finish || h.Kind == Reboot ||
		h.Kind == RelationBroken && h.Relation.Peer ||
		h.Relation.Implicit
}

// Run is one attempt at a hook. Each unit numbers its runs from 1, and each
// number is committed once.
type Run struct {
	Seq  int64 `json:"seq"`
	Hook Hook  `json:"hook"`
	// Resolved is set if the run answers the operator's resolution.
	Resolved bool `json:"resolved,omitempty"`
	// Skip means that the run is recorded as done without running anything.
	Skip bool `json:"skip,omitempty"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Done   Outcome = "done"
	Failed Outcome = "failed"
	// Interrupted queues the hook again, with no error.
	Interrupted Outcome = "interrupted"
)

// Result is what the end of a run commits.
type Result struct {
	Run
	Outcome Outcome `json:"outcome"`
	// Reboot is the machine's boot, if the hook has asked for another.
	Reboot string `json:"reboot,omitempty"`
	Effects
}

// Effects is what a hook or a task has buffered. It is stored only if that succeeds.
type Effects struct {
	Writes []Write `json:"writes,omitempty"`
	// Ports holds only the ranges that were changed, since a task may change others
	// meanwhile. One that was closed has no endpoints.
	Ports   *network.OpenPorts `json:"ports,omitempty"`
	State   StateChanges       `json:"state,omitzero"`
	Secrets []SecretChange     `json:"secrets,omitempty"`
	// Storage gives how many more the unit wants, by the name of a store.
	Storage map[string]int `json:"storage,omitempty"`
}

// Write is a hook's buffered change to one bag.
type Write struct {
	Relation int `json:"relation"`
	// Term is set for the application's bag: the term in which the unit led.
	Term    int64    `json:"term,omitempty"`
	Changes Settings `json:"changes"`
}

// Resolution is what the operator said to do about a failed hook.
type Resolution string

// The resolutions. The zero value is none.
const (
	Retry   Resolution = "retry"
	NoRetry Resolution = "no-retry"
)

// Upgrade is the resolution that runs upgrade-charm in place of the failed hook,
// which comes again afterwards if it is still owed. Rollouts use it, to take a
// unit off a charm that it cannot get past.
const Upgrade Resolution = "upgrade"
