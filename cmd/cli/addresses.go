package cli

import (
	"net/netip"
	"slices"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
)

// newClient returns a client of the controller, or of one of its models, that keeps the
// controllers' addresses in the client's files up to date.
func (c *controller) newClient(modelUUID string) *api.Client {
	info := c.APIInfo(modelUUID)
	info.Learn = func(answered string, all []string) {
		if !slices.Equal(mergeEndpoints(c.Endpoints, answered, all), c.Endpoints) {
			// Files that cannot be written are no reason to fail a command that has got through.
			_ = c.update(func(latest *clientstore.Controller) {
				latest.Endpoints = mergeEndpoints(latest.Endpoints, answered, all)
			})
		}
	}
	return api.NewClient(info)
}

// mergeEndpoints puts the one that answered first, and drops the IP addresses that no
// controller has any more. A host name may be one that only this client knows.
func mergeEndpoints(known []string, answered string, all []string) []string {
	merged := []string{answered}
	for _, address := range slices.Concat(known, all) {
		_, err := netip.ParseAddrPort(address)
		if isName := err != nil; (isName || len(all) == 0 || slices.Contains(all, address)) && !slices.Contains(merged, address) {
			merged = append(merged, address)
		}
	}
	return merged
}
