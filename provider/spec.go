package provider

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
)

// Spec describes an instance to start.
type Spec struct {
	Tags Tags
	// UserData is for cloud-init, and must never be shown. The local cloud has no
	// cloud-init, and takes Seed: the machine agent's first configuration file.
	UserData, Seed []byte
	// Binary, on the local cloud, is the instance's Reeve, if that is not to be the cloud's own.
	Binary io.Reader

	Base        charm.Base
	Constraints constraints.Value
	// Placement is as the operator gave it: zone=NAME or, on MAAS, a host name or
	// system-id=ID.
	Placement string
	// Zones, from [Spec.AllowedZones], are those to try, best first. With none,
	// the cloud chooses.
	Zones []string
	// Avoid holds the ids of instances that have failed this machine already.
	Avoid []string
	// Settings are the model's, of which a cloud reads those that concern it.
	Settings modelconfig.Config
	// Rules are as in [Firewall], for the first instance of a model. A start
	// adds any that are missing, and removes none.
	Rules []network.Rule
	// NICs bridge a container onto its host's networks. With none, it is on a
	// bridge that only its host sees.
	NICs []network.NIC
}

// PlacedZone returns the zone that the placement names, if it names one.
func (s Spec) PlacedZone() (string, bool) { return strings.CutPrefix(s.Placement, "zone=") }

// NamesInstance reports whether the placement leaves the cloud no choice.
func (s Spec) NamesInstance() bool {
	_, isZone := s.PlacedZone()
	return s.Placement != "" && !isZone
}

// AllowedZones asks a cloud for its zones, and returns those that the spec's
// placement and constraints allow. There are none if zones do not come into it.
func (s Spec) AllowedZones(ctx context.Context, cloud Provider) ([]string, error) {
	zoned, ok := As[Zoned](cloud)
	if !ok || s.NamesInstance() {
		return nil, nil
	}
	available, err := zoned.Zones(ctx)
	if err != nil {
		return nil, err
	}
	wanted, _ := s.Constraints.List(constraints.Zones)
	if zone, placed := s.PlacedZone(); placed {
		wanted = []string{zone}
	}
	if len(wanted) == 0 {
		return available, nil
	}
	// One zone that is down must not stop a machine that may use another.
	allowed := slices.DeleteFunc(slices.Clone(wanted), func(zone string) bool { return !slices.Contains(available, zone) })
	if len(allowed) == 0 {
		return nil, fault.New(ErrPermanent, "zone %.100q is unknown or unavailable; choose from: %s",
			strings.Join(wanted, ","), cmp.Or(strings.Join(available, ", "), "none"))
	}
	return allowed, nil
}
