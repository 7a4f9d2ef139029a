package hookenv

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/network"
)

// Ports returns the ranges that the hook has changed, or nil if there are none.
func (c *Context) Ports() *network.OpenPorts {
	c.mu.Lock()
	defer c.mu.Unlock()
	if changes := c.ports.ChangesFrom(c.Replica.Units[c.Unit].Ports); len(changes) > 0 {
		return &changes
	}
	return nil
}

func (c *Context) openPort(in *invocation) error {
	return c.changePort(in, "open", func(open, named []string) []string {
		if len(named) == 0 || slices.Contains(open, network.AllEndpoints) {
			return []string{network.AllEndpoints}
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(open, named))))
	})
}

func (c *Context) closePort(in *invocation) error {
	return c.changePort(in, "close", func(open, named []string) []string {
		if len(named) == 0 {
			return nil
		}
		if slices.Contains(open, network.AllEndpoints) {
			open = c.bindingNames()
		}
		return slices.DeleteFunc(slices.Clone(open), func(endpoint string) bool { return slices.Contains(named, endpoint) })
	})
}

// changePort gives a range the endpoints that change returns, from those for
// which it is open and those that the tool has named.
func (c *Context) changePort(in *invocation, verb string, change func(open, named []string) []string) error {
	list := in.String("endpoints", "", "the endpoints to act on, separated by commas; by default all")
	if err := in.parse("port[/protocol]|from-to[/protocol]|icmp", 1, 1); err != nil {
		return err
	}
	ports, err := network.ParsePortRange(in.Arg(0))
	if err != nil {
		return usage("%v", err)
	}
	named := strings.Fields(strings.ReplaceAll(*list, ",", " "))

	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkPorts(ports, named); err != nil {
		return errors.Annotatef(err, "cannot %s %s", verb, ports)
	}
	switch endpoints := change(c.ports[ports], named); {
	case len(endpoints) == 0:
		delete(c.ports, ports)
	case c.ports[ports] == nil && len(c.ports) >= network.MaxOpenPorts:
		return fault.New(errors.QuotaLimitExceeded, "cannot open %s: a unit can have at most %d ranges open; use wider ones", ports, network.MaxOpenPorts)
	default:
		c.ports[ports] = endpoints
	}
	return nil
}

// checkPorts refuses an unknown endpoint, and a range that is partly the unit's
// own or at all another's. The caller holds c.mu.
func (c *Context) checkPorts(ports network.PortRange, endpoints []string) error {
	for _, endpoint := range endpoints {
		if err := c.checkBinding(endpoint); err != nil {
			return err
		}
	}
	for own := range c.ports {
		if own != ports && own.Overlaps(ports) {
			return fault.New(errors.NotValid, "it conflicts with %s, which this unit has open; close that as a whole first", own)
		}
	}
	for name, unit := range c.Replica.Units {
		for other := range unit.Ports {
			if name != c.Unit && other.Overlaps(ports) {
				return fault.New(errors.NotValid, "it conflicts with %s, which unit %s has open on this machine; use another port or machine", other, name)
			}
		}
	}
	return nil
}

func (c *Context) openedPorts(in *invocation) error {
	withEndpoints := in.Bool("endpoints", false, "also print the endpoints for which each range is open")
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	c.mu.Lock()
	open := maps.Clone(c.ports)
	c.mu.Unlock()
	lines := []string{}
	for _, ports := range open.Ranges() {
		switch {
		case !*withEndpoints:
			lines = append(lines, ports.String())
		case slices.Contains(open[ports], network.AllEndpoints):
			lines = append(lines, fmt.Sprintf("%s (*)", ports))
		default:
			lines = append(lines, fmt.Sprintf("%s (%s)", ports, strings.Join(open[ports], ", ")))
		}
	}
	return in.print(lines)
}
