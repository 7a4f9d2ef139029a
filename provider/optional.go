package provider

import (
	"context"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
)

// These, Addresser and Tidier are what only some clouds can do. Find one with As; a new
// one needs its methods on observedExtras.

// Zoned is a cloud with availability zones.
type Zoned interface {
	// Zones lists those that are available.
	Zones(ctx context.Context) ([]string, error)
}

// Networker is a cloud that knows its subnets.
type Networker interface {
	// Subnets lists them. One in no space is in network.DefaultSpace.
	Subnets(ctx context.Context) ([]network.Subnet, error)
}

// Console is a cloud that can show what an instance printed as it booted.
type Console interface {
	ConsoleTail(ctx context.Context, id string, lines int) (string, error)
}

// Deployer is a cloud whose Start returns while the instance is still Deploying.
type Deployer interface {
	// Deployments describes, in full, those of some instances that are still
	// tagged for the controller. It asks for all of them at once.
	Deployments(ctx context.Context, controllerUUID string, ids []string) ([]Instance, error)
}

// DeployError is the failure of a Start whose cloud gave it a node, and then
// answered that it cannot deploy that one. Another node may do better.
type DeployError struct {
	ID  string
	Err error
}

func (e *DeployError) Error() string { return e.Err.Error() }
func (e *DeployError) Unwrap() error { return e.Err }

// Firewaller is a cloud that filters its instances' traffic.
type Firewaller interface {
	// SetFirewall brings the cloud into line with want, in place, and keeps what
	// was added by hand. It does all that it can before it fails. If nothing needs
	// changing, its calls do not grow with the number of instances.
	SetFirewall(ctx context.Context, want Firewall) error
}

// Firewall is all that a model's instances should admit, apart from each
// other's traffic, which they always do.
type Firewall struct {
	// Tags has the controller and the model.
	Tags     Tags
	Settings modelconfig.Config
	// Rules are for every one of Members.
	Rules   []network.Rule
	Members []Member
}

// SharedRules returns those that each of a model's machines needs from its first
// moment: SSH, and any others.
func SharedRules(settings modelconfig.Config, others []network.Rule) []network.Rule {
	const sshPort = 22
	return network.Distinct(append(network.Admit(network.TCP(sshPort), settings.SSHAllow()), others...))
}

// APIRules returns the others of a controller's own model.
func APIRules(port int) []network.Rule { return network.Admit(network.TCP(port), network.Anywhere()) }

// Member is an instance behind a model's firewall, and its own further rules.
type Member struct {
	InstanceID, Machine, Token string
	Rules                      []network.Rule
}

// Revoker is a cloud in which bootstrap makes the controller's credential.
type Revoker interface {
	// Revoke ends that credential. That there is none is no error.
	Revoke(ctx context.Context, controllerUUID string) error
}
