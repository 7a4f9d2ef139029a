// Package maas is the cloud of a MAAS 3.x region, reached over its API 2.0.
// An instance is one allocation of a node, and its id is the node's system id.
package maas

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

func logger() loggo.Logger { return loggo.GetLogger("reeve.provider.maas") }

// Cloud is one MAAS, as one of its users sees it.
type Cloud struct {
	api *client
	// starting has the token of each Start that is running.
	starting sync.Map
}

var _ interface {
	provider.Provider
	provider.Zoned
	provider.Networker
	provider.Deployer
	provider.Addresser
} = (*Cloud)(nil)

// New makes no call.
func New(site cloud.Site, credential cloud.Credential) (*Cloud, error) {
	transport, err := site.Transport()
	if err != nil {
		return nil, err
	}
	return NewWithTransport(site, credential, transport)
}

// NewWithTransport is for tests that reach a simulator without sockets.
func NewWithTransport(site cloud.Site, credential cloud.Credential, transport http.RoundTripper) (*Cloud, error) {
	api, err := newClient(site, credential, transport)
	if err != nil {
		return nil, err
	}
	return &Cloud{api: api}, nil
}

// Zones implements [provider.Zoned]. MAAS lists a zone whether or not it has nodes.
func (c *Cloud) Zones(ctx context.Context) ([]string, error) {
	zones, err := fetch[named](ctx, c.api, "zones/")
	if err != nil {
		return nil, errors.Annotate(err, "cannot list zones")
	}
	var names []string
	for _, zone := range zones {
		names = append(names, zone.Name)
	}
	slices.Sort(names)
	return names, nil
}

// Subnets implements [provider.Networker].
func (c *Cloud) Subnets(ctx context.Context) ([]network.Subnet, error) {
	listed, err := fetch[subnet](ctx, c.api, "subnets/")
	if err != nil {
		return nil, errors.Annotate(err, "cannot list subnets")
	}
	var subnets []network.Subnet
	for _, s := range listed {
		if cidr, err := netip.ParsePrefix(s.CIDR); err == nil {
			subnets = append(subnets, network.Subnet{CIDR: cidr, Space: spaceName(s.Space)})
		}
	}
	slices.SortFunc(subnets, func(a, b network.Subnet) int { return a.CIDR.Compare(b.CIDR) })
	return subnets, nil
}
