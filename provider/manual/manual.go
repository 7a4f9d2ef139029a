// Package manual is the cloud of hosts that exist already.
package manual

import "github.com/reeve-project/reeve/provider"

// Inside returns the cloud as a controller sees it from its own host.
func Inside(controllerDir string) provider.Provider { return nil }
