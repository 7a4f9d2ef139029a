// Package version says which Reeve this is, and which Juju it stands in for.
package version

import "runtime/debug"

// Reeve is the product's own version. A release sets it with the linker's -X.
var Reeve = "0.1.0"

// Juju is reported wherever charms and clients expect a Juju version.
// They turn features on and off by it.
const Juju = "3.6.4"

const (
	// Format is that of the database once this release has migrated it. Until then it
	// must run on any from OldestFormat on, and write nothing that the stored one lacks.
	Format, OldestFormat = 1, 1
	// AgentAPI is the version that this release's agents speak. Its controllers serve
	// any from OldestAgentAPI on.
	AgentAPI, OldestAgentAPI = 1, 1
)

// Commit returns the source revision, if the build recorded one.
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return s.Value
			}
		}
	}
	return ""
}
