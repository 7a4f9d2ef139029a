package lxdhost

import (
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

func face(name, kind, mac, master string, addresses ...string) link {
	l := link{Name: name, MAC: mac, Master: master, MTU: 9000}
	l.Info.Kind = kind
	for _, text := range addresses {
		prefix := netip.MustParsePrefix(text)
		l.Addresses = append(l.Addresses, address{IP: prefix.Addr(), Bits: prefix.Bits()})
	}
	return l
}

func TestTheUplinkIsFoundAmongInterfacesThatShareAMAC(t *testing.T) {
	second := face("eno2", "", "aa", "bond0")
	second.OwnMAC = "bb"
	host := layout{links: []link{
		face("eno1", "", "aa", "bond0"), second, face("bond0", "bond", "aa", "", "10.0.0.5/24"),
		face("bond0.10", "vlan", "aa", "", "10.0.10.5/24"), face("bond0.20", "vlan", "aa", "br20"), face("br20", "bridge", "cc", "", "10.0.20.5/24"),
		face("eno3", "", "dd", "ovs-system"), face("ovs-system", "openvswitch", "ee", ""), face("br-ex", "openvswitch", "dd", "", "10.0.30.5/24"),
	}}
	for _, c := range []struct{ mac, address, want string }{
		{"AA", "10.0.0.9/24", "bond0"},
		{"bb", "10.0.0.9/24", "bond0"},
		{"aa", "10.0.10.9/24", "bond0.10"},
		{"aa", "10.0.20.9/24", "br20"},
		{"dd", "10.0.30.9/24", "br-ex"},
		{"aa", "10.0.30.9/24", ""},
		{"ff", "10.0.0.9/24", ""},
		{"", "10.0.0.9/24", ""},
	} {
		got, err := host.uplink(network.NIC{HostMAC: c.mac, Link: network.Link{Address: netip.MustParsePrefix(c.address)}})
		if got.Name != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s in %s: got %q, %v; want %q", c.mac, c.address, got.Name, err, c.want)
		}
	}
	for _, port := range []string{"enp129s0f1.1000", "a;b", "ex"} {
		if name, err := host.bridgeName(port); err != nil || len(name) > 15 || name == "br-"+port {
			t.Errorf("the bridge on %s is %q, %v", port, name, err)
		}
	}
}

func TestNetplanEdits(t *testing.T) {
	root := t.TempDir()
	first, second := filepath.Join(root, "etc/netplan/50-cloud-init.yaml"), filepath.Join(root, "etc/netplan/60-routes.yaml")
	putFile(t, first, `# The operator's note.
network:
  version: 2
  ethernets:
    eno1: {match: {macaddress: 52:54:00:00:00:01}, set-name: eno1}
    storage:
      match: {macaddress: 52:54:00:00:00:02}
      dhcp4: yes
  bonds:
    bond0:
      interfaces: [eno1]
      macaddress: 52:54:00:00:00:01
      addresses: [10.0.0.5/24]
      gateway4: 10.0.0.1
      nameservers: {addresses: [10.0.0.2], search: [maas]}
      mtu: 9000
  vlans:
    bond0.10: {id: 10, link: bond0, addresses: [10.0.10.5/24]}
`)
	putFile(t, second, "network:\n  bonds:\n    bond0:\n      routes: [{to: 10.9.0.0/16, via: 10.0.0.9}]\n")
	putFile(t, filepath.Join(root, "etc/netplan/70-empty.yaml"), "# Nothing.\n")

	for _, port := range []link{face("bond0", "bond", "52:54:00:00:00:01", ""), face("bond0.10", "vlan", "52:54:00:00:00:01", ""), face("ens5", "", "52:54:00:00:00:02", "")} {
		p, described, err := move{port: port, bridge: "br-" + port.Name}.throughNetplan(root)
		if !described || err != nil {
			t.Fatalf("%s: %v, %v", port.Name, described, err)
		}
		g := guard{dir: t.TempDir()}
		putFile(t, filepath.Join(g.dir, "proven"), "keep() {\n"+all(p.keep)+"\n}")
		must(t, g.settle(t.Context()))
	}
	if diff := cmp.Diff(strings.Split(`# The operator's note.
network:
  version: 2
  ethernets:
    eno1: {match: {macaddress: '52:54:00:00:00:01'}, set-name: eno1}
    storage:
      match: {macaddress: '52:54:00:00:00:02'}
  bonds:
    bond0:
      interfaces: [eno1]
      macaddress: 52:54:00:00:00:01
      mtu: 9000
  vlans:
    bond0.10: {id: 10, link: bond0}
  bridges:
    br-bond0:
      interfaces: [bond0]
      macaddress: 52:54:00:00:00:01
      mtu: 9000
      parameters:
        stp: false
        forward-delay: 0
      addresses: [10.0.0.5/24]
      gateway4: 10.0.0.1
      nameservers: {addresses: [10.0.0.2], search: [maas]}
    br-bond0.10:
      interfaces: [bond0.10]
      macaddress: 52:54:00:00:00:01
      mtu: 9000
      parameters:
        stp: false
        forward-delay: 0
      addresses: [10.0.10.5/24]
    br-ens5:
      interfaces: [storage]
      macaddress: 52:54:00:00:00:02
      mtu: 9000
      parameters:
        stp: false
        forward-delay: 0
      dhcp4: yes
network:
  bonds:
    bond0: {}
  bridges:
    br-bond0:
      routes: [{to: 10.9.0.0/16, via: 10.0.0.9}]
`, "\n"), strings.Split(readFile(first)+readFile(second), "\n")); diff != "" {
		t.Error(diff)
	}

	t.Run("netplan's own generator accepts them", func(t *testing.T) {
		generator, err := exec.LookPath("/usr/libexec/netplan/generate")
		if err != nil {
			t.Skip("netplan is not installed")
		}
		if out, err := exec.Command(generator, "--root-dir", root).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		made := func(name string) string {
			return readFile(filepath.Join(root, "run/systemd/network/10-netplan-"+name+".network"))
		}
		wantWords(t, made("br-bond0"), "Address=10.0.0.5/24", "Gateway=10.0.0.1", "DNS=10.0.0.2", "Destination=10.9.0.0/16")
		wantWords(t, made("bond0"), "Bridge=br-bond0\n", "VLAN=bond0.10")
		wantWords(t, made("bond0.10"), "Bridge=br-bond0.10")
		wantWords(t, made("br-ens5"), "DHCP=ipv4")
	})

	putFile(t, second, "network:\n  ethernets:\n    eth7: &same {dhcp4: true}\n    eth8: *same\n")
	for name, want := range map[string]bool{"eth7": true, "eth8": true, "eth9": false} {
		_, described, err := move{port: face(name, "", "52:54:00:00:00:09", "")}.throughNetplan(root)
		if described != want || errors.Is(err, provider.ErrPermanent) != want {
			t.Errorf("%s: got %v, %v", name, described, err)
		}
	}
}

func TestAContainerGetsTheHostsNameServersAndNoMoreThanItsMTU(t *testing.T) {
	h := &host{root: t.TempDir()}
	putFile(t, filepath.Join(h.root, "etc/resolv.conf"), "nameserver 127.0.0.53\n#nameserver 10.0.0.3\nnameserver 10.0.0.2\n")
	bridge := link{MTU: 1400}
	if got := h.completed(network.NIC{MTU: 1500}, bridge); got.MTU != 1400 || !cmp.Equal(got.DNS, []string{"10.0.0.2"}) {
		t.Errorf("got %+v", got)
	}
	if got := h.completed(network.NIC{MTU: 1300, DNS: []string{"10.0.0.4"}}, bridge); got.MTU != 1300 || !cmp.Equal(got.DNS, []string{"10.0.0.4"}) {
		t.Errorf("got %+v", got)
	}
}
