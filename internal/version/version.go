// Package version says which Reeve this is, and which Juju it stands in for.
package version

import "runtime/debug"

const (
	// Reeve is the product's own version.
	Reeve = "0.1.0"
	// Juju is reported wherever charms and clients expect a Juju version.
	// They turn features on and off by it.
	Juju = "3.6.4"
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
