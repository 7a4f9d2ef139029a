package lxdhost

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/network"
)

const (
	dialTimeout      = 3 * time.Second
	bridgeItYourself = "put the interface in a bridge yourself, in MAAS or on the host, and Reeve will use that"
)

// bridge returns the bridge on a container's network, which it makes if there is none.
func (h *host) bridge(ctx context.Context, nic network.NIC) (link, error) {
	if err := h.guard.settle(ctx); err != nil {
		return link{}, err
	}
	before, err := readLayout(ctx)
	if err != nil {
		return link{}, err
	}
	port, err := before.uplink(nic)
	if err != nil || port.isBridge() {
		return port, err
	}
	name, err := before.bridgeName(port.Name)
	if err == nil {
		err = h.make(ctx, move{port: port, routes: before.routesOf(port.Name), bridge: name})
	}
	return link{Name: name, MTU: port.MTU}, errors.Annotatef(err, "cannot bridge the host's %s", port.Name)
}

func (h *host) make(ctx context.Context, m move) error {
	p, err := h.plan(m)
	if err != nil {
		return err
	}
	if err := h.reach(ctx); err != nil {
		return errors.Annotate(err, "no change could be checked, so none was made")
	}
	h.Logger.Infof("putting %s in the new bridge %s", m.port.Name, m.bridge)
	return h.guard.attempt(ctx, p, func(ctx context.Context) error {
		now, err := readLayout(ctx)
		if err == nil {
			err = now.lacks(m)
		}
		if err == nil {
			err = h.reach(ctx)
		}
		return errors.Annotatef(err, "with the bridge %s", m.bridge)
	})
}

func (h *host) plan(m move) (plan, error) {
	if p, described, err := m.throughNetplan(h.root); described || err != nil {
		return p, err
	}
	if keeper := h.keeperOf(m.port); keeper != "" {
		return plan{}, permanent("%s looks after it without netplan, and would undo the change; %s", keeper, bridgeItYourself)
	}
	return m.direct(h.root), nil
}

// keeperOf names the daemon that goes on configuring an interface, if one does.
func (h *host) keeperOf(port link) string {
	says := func(dir, line string) bool {
		state, _ := os.ReadFile(filepath.Join(h.root, dir, strconv.Itoa(port.Index)))
		return strings.Contains(string(state), "\n"+line)
	}
	switch {
	case says("run/systemd/netif/links", "NETWORK_FILE="):
		return "systemd-networkd"
	case says("run/NetworkManager/devices", "managed=true"):
		return "NetworkManager"
	case slices.ContainsFunc(port.Addresses, func(a address) bool { return a.Dynamic && a.IP.Is4() }):
		return "a DHCP client"
	}
	return ""
}

// reach makes a new connection to any of the controller's addresses.
func (h *host) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	controllers := h.Controllers()
	results := make(chan error, len(controllers))
	for _, address := range controllers {
		go func() {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err == nil {
				conn.Close()
			}
			results <- err
		}()
	}
	err := errors.New("no address is known")
	for range controllers {
		if err = <-results; err == nil {
			return nil
		}
	}
	// With %v, so that it is not taken for the end of the caller's own time.
	return errors.Errorf("the controller cannot be reached (%v)", err)
}

// completed returns a NIC with what only the host knows: the MTU that its bridge
// carries and, since MAAS does not list its own, the name servers.
func (h *host) completed(nic network.NIC, bridge link) network.NIC {
	nic.MTU = min(cmp.Or(nic.MTU, bridge.MTU), bridge.MTU)
	// The first has the servers behind systemd-resolved's stub.
	for _, path := range []string{"run/systemd/resolve/resolv.conf", "etc/resolv.conf"} {
		if len(nic.DNS) > 0 {
			break
		}
		conf, _ := os.ReadFile(filepath.Join(h.root, path))
		for line := range strings.Lines(string(conf)) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "nameserver" {
				if server, err := netip.ParseAddr(words[1]); err == nil && !server.IsLoopback() && server.Zone() == "" {
					nic.DNS = append(nic.DNS, server.String())
				}
			}
		}
	}
	return nic
}
