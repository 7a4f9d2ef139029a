package network

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Rule admits traffic to some ports from one network.
type Rule struct {
	Ports  PortRange
	Source netip.Prefix
}

func (r Rule) String() string { return r.Ports.String() + " from " + r.Source.String() }

// Anywhere returns the networks that hold every address.
func Anywhere() []netip.Prefix {
	return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
}

// Admit returns a rule for each source.
func Admit(ports PortRange, sources []netip.Prefix) []Rule {
	rules := make([]Rule, len(sources))
	for i, source := range sources {
		rules[i] = Rule{ports, source}
	}
	return rules
}

// Distinct sorts rules, and drops repeats.
func Distinct(rules []Rule) []Rule {
	slices.SortFunc(rules, func(a, b Rule) int { return cmp.Or(a.Ports.Compare(b.Ports), a.Source.Compare(b.Source)) })
	return slices.Compact(rules)
}

// ParseCIDRs reads networks such as 10.0.0.0/8, and drops their host bits.
func ParseCIDRs(texts ...string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, fault.New(errors.NotValid, "%.60q is not a network; write a CIDR such as 10.0.0.0/8, or 10.1.2.3/32 for one address", text)
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return prefixes, nil
}
