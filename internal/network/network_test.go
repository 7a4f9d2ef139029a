package network

import (
	"encoding/json"
	"net/netip"
	"testing"
)

func TestPortRanges(t *testing.T) {
	for text, want := range map[string]string{
		"80": "80/tcp", "53/UDP": "53/udp", "1000-2000/udp": "1000-2000/udp", "8-8": "8/tcp", "icmp": "icmp",
		"": "", "0": "", "65536": "", "9-8": "", "80/": "", "80/icmp": "", "80/sctp": "", "+80": "", "1-": "",
	} {
		if got, err := ParsePortRange(text); got.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	wide, icmp := PortRange{"tcp", 70, 80}, PortRange{Protocol: "icmp"}
	if !wide.Overlaps(TCP(80)) || wide.Overlaps(TCP(81)) || wide.Overlaps(PortRange{"udp", 70, 80}) || icmp.Overlaps(icmp) {
		t.Error("ranges overlap exactly if they share a port")
	}
}

func TestOpenPortsAreStoredAsText(t *testing.T) {
	ports := OpenPorts{TCP(80): {AllEndpoints}, {Protocol: "icmp"}: {"a", "b"}}
	data, _ := json.Marshal(ports)
	var back OpenPorts
	if err := json.Unmarshal(data, &back); string(data) != `{"80/tcp":[""],"icmp":["a","b"]}` || err != nil || !back.Equal(ports) {
		t.Errorf("got %s, then %v, %v", data, back, err)
	}
}

func TestAddressIn(t *testing.T) {
	link := func(address, space string) Link { return Link{Address: netip.MustParsePrefix(address), Space: space} }
	links := []Link{link("10.0.0.9/24", "admin"), link("10.0.0.1/24", "admin"), link("10.0.1.1/24", "db"), link("10.0.2.1/24", DefaultSpace)}
	for space, want := range map[string]string{"admin": "10.0.0.1", "db": "10.0.1.1", DefaultSpace: "10.0.0.1", "other": "10.0.0.1"} {
		if got := AddressIn(space, "10.0.0.1", links); got != want {
			t.Errorf("%s: got %s, want %s", space, got, want)
		}
	}
}
