// Package userdata writes what a new machine runs first.
package userdata

import (
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/modelconfig"
)

// Agent is all that it takes to install a machine agent.
type Agent struct {
	Seed daemonconf.Agent
	// SHA256, in hex, and Arch are those of the binary that the controller serves.
	SHA256, Arch string
}

// Script installs the agent, when bash runs it as root.
func (a Agent) Script() ([]byte, error) { panic("to be written") }

// ForMachine returns the user data of a workload machine.
func ForMachine(agent Agent, base charm.Base, settings modelconfig.Config) ([]byte, error) {
	panic("to be written")
}
