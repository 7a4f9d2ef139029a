package network

import (
	"cmp"
	"net/netip"
)

// DefaultSpace holds every subnet that its cloud has put in no other.
const DefaultSpace = "alpha"

// Subnet is one of a cloud's.
type Subnet struct {
	CIDR  netip.Prefix `json:"cidr" yaml:"cidr"`
	Space string       `json:"space" yaml:"space"`
}

// Link is one address of one of a machine's interfaces.
type Link struct {
	Interface string `json:"interface,omitempty"`
	MAC       string `json:"mac,omitempty"`
	// Address has the length of its subnet's prefix, as in 10.0.0.5/24.
	Address netip.Prefix `json:"address"`
	Gateway string       `json:"gateway,omitempty"`
	Space   string       `json:"space,omitempty"`
}

// Bindings gives the space of each of an application's endpoints. That of
// AllEndpoints serves any that is not listed.
type Bindings map[string]string

// SpaceOf returns an endpoint's space.
func (b Bindings) SpaceOf(endpoint string) string {
	return cmp.Or(b[endpoint], b[AllEndpoints], DefaultSpace)
}

// AddressIn returns a machine's address in a space. That is its main one, if
// that is in the space or no other is. An endpoint that was never bound also
// gets the main one.
func AddressIn(space, main string, links []Link) string {
	var first string
	for _, link := range links {
		if address := link.Address.Addr().String(); link.Space == space && space != DefaultSpace {
			if address == main {
				return main
			}
			first = cmp.Or(first, address)
		}
	}
	return cmp.Or(first, main)
}
