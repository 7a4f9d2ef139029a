// Package network holds plain values that describe networks: ports, firewall
// rules, subnets and interfaces.
package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// PortRange is some ports of "tcp" or "udp", or all of "icmp", which has none.
type PortRange struct {
	Protocol string
	From, To int
}

// TCP returns the range of one port.
func TCP(port int) PortRange { return PortRange{"tcp", port, port} }

// ParsePortRange reads 80, 80/tcp, 1000-2000/udp or icmp.
func ParsePortRange(text string) (PortRange, error) {
	if strings.EqualFold(text, "icmp") {
		return PortRange{Protocol: "icmp"}, nil
	}
	ports, protocol, named := strings.Cut(strings.ToLower(text), "/")
	if !named {
		protocol = "tcp"
	}
	first, last, isRange := strings.Cut(ports, "-")
	if !isRange {
		last = first
	}
	from, errFrom := strconv.ParseUint(first, 10, 16)
	to, errTo := strconv.ParseUint(last, 10, 16)
	if cmp.Or(errFrom, errTo) != nil || from < 1 || from > to || protocol != "tcp" && protocol != "udp" {
		return PortRange{}, fault.New(errors.NotValid, "%.60q is not a valid port; write 80, 80/tcp, 1000-2000/udp or icmp, with ports from 1 to 65535", text)
	}
	return PortRange{protocol, int(from), int(to)}, nil
}

func (p PortRange) String() string {
	switch p.From {
	case 0:
		return p.Protocol
	case p.To:
		return fmt.Sprintf("%d/%s", p.From, p.Protocol)
	}
	return fmt.Sprintf("%d-%d/%s", p.From, p.To, p.Protocol)
}

// MarshalText implements encoding.TextMarshaler.
func (p PortRange) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *PortRange) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePortRange(string(text))
	return err
}

// Compare orders ranges by protocol, and then by port.
func (p PortRange) Compare(q PortRange) int {
	return cmp.Or(cmp.Compare(p.Protocol, q.Protocol), cmp.Compare(p.From, q.From), cmp.Compare(p.To, q.To))
}

// Overlaps reports whether two ranges share a port.
func (p PortRange) Overlaps(q PortRange) bool {
	return p.Protocol == q.Protocol && p.From != 0 && p.From <= q.To && q.From <= p.To
}

// AllEndpoints stands for each of a charm's endpoints, wherever one may be named.
const AllEndpoints = ""

// MaxOpenPorts bounds the ranges that one unit has open.
const MaxOpenPorts = 1000

// OpenPorts gives the sorted endpoints for which each of a unit's ranges is
// open. It is never changed in place.
type OpenPorts map[PortRange][]string

// Ranges lists the ranges in order.
func (o OpenPorts) Ranges() []PortRange { return slices.SortedFunc(maps.Keys(o), PortRange.Compare) }

// Equal reports whether the same ranges are open for the same endpoints.
func (o OpenPorts) Equal(other OpenPorts) bool { return maps.EqualFunc(o, other, slices.Equal) }

// ChangesFrom returns the ranges in which o differs from old. One that has been
// closed has no endpoints.
func (o OpenPorts) ChangesFrom(old OpenPorts) OpenPorts {
	changes := OpenPorts{}
	for _, side := range []OpenPorts{o, old} {
		for ports := range side {
			if !slices.Equal(o[ports], old[ports]) {
				changes[ports] = o[ports]
			}
		}
	}
	return changes
}

// With returns o after such changes.
func (o OpenPorts) With(changes OpenPorts) OpenPorts {
	next := OpenPorts{}
	maps.Copy(next, o)
	maps.Copy(next, changes)
	maps.DeleteFunc(next, func(_ PortRange, endpoints []string) bool { return len(endpoints) == 0 })
	return next
}
