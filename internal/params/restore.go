package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
)

// BackupRoute answers a POST with a backup.
const BackupRoute = "/backup"

var (
	// GetRestore says how a restored controller differs from the world.
	GetRestore = Method[None, Restore]{"ReeveController", 1, "RestoreStatus"}
	// ConfirmRestore lets it go to work.
	ConfirmRestore = Method[None, None]{"ReeveController", 1, "ConfirmRestore"}
	// TakeInventory is a restored controller's call to an agent.
	TakeInventory = Method[InventoryArgs, Inventory]{"Machine", 1, "Inventory"}
)

// Restore is how a restore stands.
type Restore struct {
	Incarnation int64     `json:"incarnation"`
	Taken       time.Time `json:"taken"`
	Confirmed   bool      `json:"confirmed,omitempty"`
	// Addresses are those at which agents reach the controllers.
	Addresses []string `json:"addresses"`
	// Absent are the agents that are older than the restore, and have not come.
	Absent      []AbsentAgent `json:"absent,omitempty"`
	Differences []Difference  `json:"differences,omitempty"`
}

// AbsentAgent says where an agent is.
type AbsentAgent struct {
	Model      string `json:"model"`
	Machine    string `json:"machine"`
	InstanceID string `json:"instance-id"`
	// HostID is the instance that a container is in.
	HostID  string    `json:"host-id,omitempty"`
	InCloud bool      `json:"in-cloud,omitempty"`
	SSH     SSHTarget `json:"ssh"`
}

// Difference is one way in which the world is not as the backup says.
type Difference struct {
	Model string `json:"model"`
	// Entity reads as "unit db/0".
	Entity string `json:"entity"`
	Found  string `json:"found"`
	// Outcome is what confirming does about it.
	Outcome string `json:"outcome"`
}

// InventoryArgs asks an agent what it has.
type InventoryArgs struct {
	// Controller is the UUID for which containers are tagged.
	Controller string `json:"controller,omitempty"`
	// Known gives the storage of each unit that the controller has on the machine.
	Known map[string][]string `json:"known,omitempty"`
	// SetAside has the agent leave all other units and storage alone for good.
	SetAside bool `json:"set-aside,omitempty"`
}

// Inventory holds the progress of each unit on an agent's disk. It is zero if the
// agent has no record of that.
type Inventory struct {
	Units map[string]hook.Progress `json:"units"`
	// Containers are the machine's, unless Unlisted says that they cannot be had.
	Containers harvest.Listing `json:"containers,omitempty"`
	Unlisted   bool            `json:"unlisted,omitempty"`
}
