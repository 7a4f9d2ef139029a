package params

import "github.com/reeve-project/reeve/internal/network"

// Calls about networks, on a user's connection to a model.
var (
	Expose   = Method[ExposeArgs, None]{"Application", 20, "Expose"}
	Unexpose = Method[UnexposeArgs, None]{"Application", 20, "Unexpose"}
	// ListSubnets asks the cloud.
	ListSubnets = Method[None, Subnets]{"ReeveModel", 1, "Subnets"}
)

// ExposeArgs opens the firewall for an application's open ports. Each entry
// replaces that of its endpoint, and "" stands for all the others. With no
// entries, all are open to anyone.
type ExposeArgs struct {
	Application      string              `json:"application"`
	ExposedEndpoints map[string]Exposure `json:"exposed-endpoints,omitempty"`
}

// Exposure says who may reach an endpoint. Left empty, anyone may.
type Exposure struct {
	ToCIDRs  []string `json:"expose-to-cidrs,omitempty" yaml:"expose-to-cidrs,omitempty"`
	ToSpaces []string `json:"expose-to-spaces,omitempty" yaml:"expose-to-spaces,omitempty"`
}

// UnexposeArgs drops the entries of some endpoints or, with none, of all.
type UnexposeArgs struct {
	Application      string   `json:"application"`
	ExposedEndpoints []string `json:"exposed-endpoints"`
}

// Subnets lists the cloud's.
type Subnets struct {
	Subnets []network.Subnet `json:"subnets"`
}

// NetworkInterface is one of a machine's.
type NetworkInterface struct {
	IPAddresses []string `json:"ip-addresses" yaml:"ip-addresses"`
	MACAddress  string   `json:"mac-address" yaml:"mac-address"`
	Gateway     string   `json:"gateway,omitempty" yaml:"gateway,omitempty"`
	Space       string   `json:"space,omitempty" yaml:"space,omitempty"`
	IsUp        bool     `json:"is-up" yaml:"is-up"`
}
