package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// listSubnets asks the cloud each time, so no copy can go stale.
func (c *call) listSubnets(params.None) (params.Subnets, error) {
	subnets, err := askCloud(c, func(ctx context.Context, reached provider.Provider) ([]network.Subnet, error) {
		if networker, ok := provider.As[provider.Networker](reached); ok {
			return networker.Subnets(ctx)
		}
		return nil, nil
	})
	return params.Subnets{Subnets: append([]network.Subnet{}, subnets...)}, errors.Annotate(err, "cannot list the cloud's subnets")
}

// spaceChecker asks the cloud for its spaces at most once, and only if need be. It
// must not be used inside a change, which may do no I/O.
type spaceChecker struct {
	subnets func() (params.Subnets, error)
}

func (c *call) spaces() *spaceChecker {
	return &spaceChecker{sync.OnceValues(func() (params.Subnets, error) { return c.listSubnets(params.None{}) })}
}

func (s *spaceChecker) check(spaces ...string) error {
	for _, space := range spaces {
		if space == "" || space == network.DefaultSpace {
			continue
		}
		listed, err := s.subnets()
		if err != nil {
			return err
		}
		known := []string{network.DefaultSpace}
		for _, subnet := range listed.Subnets {
			known = append(known, subnet.Space)
		}
		if slices.Sort(known); !slices.Contains(known, space) {
			return fault.New(errors.NotFound, "the cloud has no space %.100q with a subnet in it; use one of %s", space, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

func (c *call) expose(args params.ExposeArgs) (params.None, error) {
	exposures, spaces := map[string]state.Exposure{}, c.spaces()
	for endpoint, e := range args.ExposedEndpoints {
		cidrs, err := network.ParseCIDRs(e.ToCIDRs...)
		if err := cmp.Or(err, spaces.check(e.ToSpaces...)); err != nil {
			return params.None{}, err
		}
		exposures[endpoint] = state.Exposure{CIDRs: cidrs, Spaces: e.ToSpaces}
	}
	return changeOnly(c, func(tx state.ModelTx) error { return tx.Expose(args.Application, exposures) })
}

func (c *call) unexpose(args params.UnexposeArgs) (params.None, error) {
	return changeOnly(c, func(tx state.ModelTx) error { return tx.Unexpose(args.Application, args.ExposedEndpoints) })
}

func exposedEndpoints(app state.Application) map[string]params.Exposure {
	shown := map[string]params.Exposure{}
	for endpoint, e := range app.Exposed {
		shown[endpoint] = params.Exposure{ToCIDRs: asText(e.CIDRs), ToSpaces: e.Spaces}
	}
	return shown
}

func networkInterfaces(links []network.Link) map[string]params.NetworkInterface {
	shown := map[string]params.NetworkInterface{}
	for _, link := range links {
		if old := shown[link.Interface]; link.Interface != "" {
			shown[link.Interface] = params.NetworkInterface{
				IPAddresses: append(old.IPAddresses, link.Address.Addr().String()), MACAddress: link.MAC,
				Gateway: cmp.Or(old.Gateway, link.Gateway), Space: cmp.Or(old.Space, link.Space), IsUp: true,
			}
		}
	}
	return shown
}

func asText[T interface{ String() string }](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return texts
}
