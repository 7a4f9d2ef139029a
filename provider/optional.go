package provider

import (
	"context"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
)

// These are what only some clouds can do.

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

// Member is an instance behind a model's firewall, and its own further rules.
type Member struct {
	InstanceID, Machine, Token string
	Rules                      []network.Rule
}
