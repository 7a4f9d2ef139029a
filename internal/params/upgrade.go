package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/builds"
)

// Calls that change which build of Reeve runs.
var (
	UpgradeController = Method[UpgradeArgs, UpgradePlan]{"ReeveController", 1, "Upgrade"}
	// AwaitUpgrade answers when the controllers' upgrade is not as it was last seen.
	AwaitUpgrade = Method[UpgradeProgress, UpgradeProgress]{"ReeveController", 1, "AwaitUpgrade"}
	UpgradeModel = Method[UpgradeArgs, UpgradePlan]{"ReeveModel", 1, "Upgrade"}

	// Agents of every release make these two, so they can never change.
	NextBuild = Method[builds.Outcome, builds.Order]{"Agent", 1, "NextBuild"}
	ReadBuild = Method[ReadBuildArgs, Chunk]{"Agent", 1, "ReadBuild"}
)

// UpgradeArgs names a build, which fails with "not found" if it has yet to be uploaded.
type UpgradeArgs struct {
	// Build needs only its checksum. With none, it is the one that the controllers run.
	// A dry run takes the rest on trust, if the build is not stored.
	Build builds.Build `json:"build"`
	// Downgrade allows an earlier release.
	Downgrade bool          `json:"downgrade,omitempty"`
	DryRun    bool          `json:"dry-run,omitempty"`
	Patience  time.Duration `json:"patience"`
}

// UpgradePlan is what has been begun, or would be.
type UpgradePlan struct {
	From builds.Build `json:"from"`
	To   builds.Build `json:"to"`
	// Machines are those that have to change. With none, and From the same as To,
	// there is nothing to do.
	Machines []string `json:"machines,omitempty"`
	// Format is the database's at present.
	Format int `json:"format,omitempty"`
}

// UpgradeProgress is how the controllers' latest upgrade stands.
type UpgradeProgress struct {
	Done    bool         `json:"done,omitempty"`
	Running builds.Build `json:"running"`
	// Step is what it is waiting for, and Failure why it is going or has gone back.
	Step    string `json:"step,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// ReadBuildArgs asks for one chunk of a build, counting from 0.
type ReadBuildArgs struct {
	SHA256 string `json:"sha256"`
	Chunk  int    `json:"chunk"`
}
