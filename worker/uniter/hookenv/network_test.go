package hookenv

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/replica"
)

// onMachine returns the context of a hook of web/0, which has the ports open and
// shares a machine with pg/0.
func onMachine(machine replica.Machine, open network.OpenPorts) *Context {
	c, _ := newContext(changed, "")
	cfg := c.Config
	cfg.Replica.Machine = machine
	cfg.Replica.Applications["web"] = replica.Application{Bindings: network.Bindings{"": "alpha", "db": "alpha", "ring": "inner", "admin": "absent"}}
	cfg.Replica.Units = map[string]replica.Unit{
		"web/0": {Ports: open},
		"pg/0":  {Ports: network.OpenPorts{network.TCP(5432): {""}, {Protocol: "icmp"}: {""}}},
	}
	return New(cfg)
}

func TestPorts(t *testing.T) {
	// What would be committed follows the output.
	for _, tc := range []row{
		{`opened-ports; opened-ports --endpoints --format=json`, "80/tcp\n" + `["80/tcp (*)"]|null`},
		{`open-port 80; open-port 80/TCP --endpoints db; close-port 81; close-port 80/udp`, "|null"},
		{`close-port 80; open-port 80`, "|null"},
		{`close-port 80; opened-ports; opened-ports --format=json`, `[]|{"80/tcp":null}`},
		{`open-port 1000-2000/udp; open-port icmp; open-port 9; opened-ports`,
			"icmp\n9/tcp\n80/tcp\n1000-2000/udp|" + `{"1000-2000/udp":[""],"9/tcp":[""],"icmp":[""]}`},
		{`close-port --endpoints db 80; opened-ports --endpoints`, `80/tcp (admin, ring)|{"80/tcp":["admin","ring"]}`},
		{`close-port --endpoints db,ring 80; close-port --endpoints admin 80`, `|{"80/tcp":null}`},
		{`close-port 80; open-port 80 --endpoints "ring, db"; open-port 80 --endpoints db`, `|{"80/tcp":["db","ring"]}`},
		{`open-port 81 --endpoints db; open-port 81`, `|{"81/tcp":[""]}`},
		{`open-port 81 --endpoints db; close-port 81`, "|null"},
		{`open-port 81 --endpoints db,x`, "ERROR cannot open 81/tcp: the charm has no endpoint or extra binding \"x\"; use one of admin, db, ring\nexit 1|null"},
		{`open-port 70-90`, "ERROR cannot open 70-90/tcp: it conflicts with 80/tcp, which this unit has open; close that as a whole first\nexit 1|null"},
		{`close-port 70-90`, "ERROR cannot close 70-90/tcp: it conflicts with 80/tcp, which this unit has open; close that as a whole first\nexit 1|null"},
		{`close-port 80; open-port 70-90`, `|{"70-90/tcp":[""],"80/tcp":null}`},
		{`open-port 5432`, "ERROR cannot open 5432/tcp: it conflicts with 5432/tcp, which unit pg/0 has open on this machine; use another port or machine\nexit 1|null"},
		{`open-port 5432/udp`, `|{"5432/udp":[""]}`},
		{`open-port 0`, "ERROR \"0\" is not a valid port; write 80, 80/tcp, 1000-2000/udp or icmp, with ports from 1 to 65535\nexit 2|null"},
		{`open-port`, "ERROR wrong number of arguments; use open-port port[/protocol]|from-to[/protocol]|icmp\nexit 2|null"},
	} {
		c := onMachine(replica.Machine{}, network.OpenPorts{network.TCP(80): {""}})
		got := shell(t, c, tc.script)
		committed, err := json.Marshal(c.Ports())
		if diff := cmp.Diff(tc.want, got+"|"+string(committed)); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", tc.script, err, diff)
		}
		if open := c.Replica.Units["web/0"].Ports; !open.Equal(network.OpenPorts{network.TCP(80): {""}}) {
			t.Errorf("%s: the replica was changed to %v", tc.script, open)
		}
	}
}

func TestAUnitsRangesAreCapped(t *testing.T) {
	open := network.OpenPorts{}
	for port := range network.MaxOpenPorts {
		open[network.TCP(port+1)] = []string{"db"}
	}
	got := shell(t, onMachine(replica.Machine{}, open), `open-port 1 && echo widened; open-port 2000; close-port 2; open-port 2000`)
	if want := "widened\nERROR cannot open 2000/tcp: a unit can have at most 1000 ranges open; use wider ones"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAddresses(t *testing.T) {
	link := func(name, address, space string) network.Link {
		return network.Link{Interface: name, MAC: "mac-" + name, Address: netip.MustParsePrefix(address), Space: space}
	}
	linked := replica.Machine{Address: "192.0.2.5", PublicAddress: "203.0.113.5", Links: []network.Link{
		link("eth1", "198.51.100.5/25", "inner"), link("eth0", "192.0.2.5/24", "outer"), link("eth1", "2001:db8::5/64", "inner"),
	}}
	bare := func(address, name, cidr, egress string) string {
		return strings.NewReplacer("ADDRESS", address, "NAME", name, "CIDR", cidr, "EGRESS", egress).Replace(
			`{"bind-addresses":[{"mac-address":"","interface-name":"NAME","addresses":[{"hostname":"","value":"ADDRESS","cidr":"CIDR"}]}],` +
				`"egress-subnets":[EGRESS],"ingress-addresses":["ADDRESS"]}`)
	}
	for _, tc := range []struct {
		machine      replica.Machine
		script, want string
	}{
		{linked, `unit-get private-address; unit-get public-address`, "192.0.2.5\n203.0.113.5"},
		{linked, `relation-get -r 4 - web/0`, "egress-subnets: 198.51.100.5/32\ningress-address: 198.51.100.5\nprivate-address: 198.51.100.5"},
		{linked, `network-get ring -r 4 --format=json`, `{"bind-addresses":[{"mac-address":"mac-eth1","interface-name":"eth1","addresses":[` +
			`{"hostname":"","value":"198.51.100.5","cidr":"198.51.100.0/25"},{"hostname":"","value":"2001:db8::5","cidr":"2001:db8::/64"}]}],` +
			`"egress-subnets":["198.51.100.5/32"],"ingress-addresses":["198.51.100.5","2001:db8::5"]}`},
		{linked, `network-get db | tr -s ' \n' ' '`, `bind-addresses: - mac-address: mac-eth0 interface-name: eth0 addresses: - hostname: "" value: 192.0.2.5 ` +
			`cidr: 192.0.2.0/24 address: 192.0.2.5 macaddress: mac-eth0 interfacename: eth0 egress-subnets: - 192.0.2.5/32 ingress-addresses: - 192.0.2.5 `},
		{linked, `network-get ring --bind-address; network-get db --ingress-address; network-get admin --primary-address; network-get db --egress-subnets`,
			"198.51.100.5\n192.0.2.5\n192.0.2.5\n192.0.2.5/32"},
		{linked, `network-get db --bind-address --egress-subnets --format=json`, `{"bind-address":"192.0.2.5","egress-subnets":["192.0.2.5/32"]}`},
		{linked, `network-get db --primary-address --bind-address`, "ERROR --primary-address must be the only flag; use --bind-address with others\nexit 2"},
		{linked, `network-get db -r 9`, "ERROR invalid value \"9\" for option -r: relation not found\nexit 2"},
		{linked, `network-get ""`, "ERROR no network config found for binding \"\": the charm has no endpoint or extra binding \"\"; use one of admin, db, ring\nexit 1"},
		{replica.Machine{Address: "127.0.0.9"}, `network-get db --format=json`, bare("127.0.0.9", "lo", "127.0.0.0/8", `"127.0.0.9/32"`)},
		{replica.Machine{Address: "2001:db8::9"}, `network-get db --format=json`, bare("2001:db8::9", "", "", `"2001:db8::9/128"`)},
		{replica.Machine{Address: "host.test"}, `network-get db --format=json`, bare("host.test", "", "", "")},
	} {
		if diff := cmp.Diff(tc.want, shell(t, onMachine(tc.machine, nil), tc.script)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.script, diff)
		}
	}
}

func TestNetworkGetNeedsNoRelation(t *testing.T) {
	c := onMachine(replica.Machine{Address: "127.0.0.9"}, nil)
	c.Hook = hook.Hook{Kind: hook.Install}
	if got := shell(t, c, `network-get ring --ingress-address`); got != "127.0.0.9" {
		t.Errorf("got %q", got)
	}
}
