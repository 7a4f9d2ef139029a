// Package version says which Reeve this is, and which Juju it stands in for.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// Reeve is the product's own version: the one given to the linker, or else the one that
// Go has derived from the checkout's tag or commit.
var Reeve = cmp.Or(given, derived(), "0.0.0-unknown")

// given is for a build with no checkout. See the Makefile.
var given string

func derived() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return ""
}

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
