package params

import (
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/daemonconf"
)

// A standby passes a request on to the active controller, unless it has DirectHeader.
// It then answers "try again", with that one's address in ActiveHeader if it knows it.
const (
	DirectHeader = "Reeve-Direct"
	ActiveHeader = "Reeve-Active"
)

// Calls about the controllers themselves.
var (
	EnableHA = Method[EnableHAArgs, EnableHAResult]{"ReeveController", 1, "EnableHA"}
	// ListMembers answers even when the database does not.
	ListMembers = Method[None, Members]{"ReeveController", 1, "Members"}
	// Join is called by a new controller, on its machine's connection.
	Join = Method[None, Welcome]{"Agent", 1, "Join"}
)

// EnableHAArgs asks for a number of controllers in all.
type EnableHAArgs struct {
	Number      int               `json:"number"`
	Constraints constraints.Value `json:"constraints,omitempty"`
	Placement   []Placement       `json:"placement,omitempty"`
}

// EnableHAResult lists their machines.
type EnableHAResult struct {
	Maintained []string `json:"maintained,omitempty" yaml:"maintained,omitempty,flow"`
	Added      []string `json:"added,omitempty" yaml:"added,omitempty,flow"`
}

// Members describes the controllers.
type Members struct {
	Members []Member `json:"members"`
	// Trouble is why nothing is known of them but their addresses.
	Trouble string `json:"trouble,omitempty"`
}

// Member is one of them.
type Member struct {
	Machine    string `json:"machine"`
	InstanceID string `json:"instance-id,omitempty"`
	Address    string `json:"address,omitempty"`
	Active     bool   `json:"active,omitempty"`
	// Database is how its copy stands: primary, secondary, syncing, unreachable or external.
	Database string `json:"database,omitempty"`
	Votes    bool   `json:"votes,omitempty"`
	// Ailment is empty if it is a full and healthy member.
	Ailment string `json:"ailment,omitempty"`
}

// Welcome is all that a new controller needs. It holds every secret of the controller's.
type Welcome struct {
	Config daemonconf.Controller `json:"config"`
	Roster cluster.Roster        `json:"roster"`
}
