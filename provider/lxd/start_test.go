package lxd

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
)

func (w *world) same(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b netip.Prefix) bool { return a == b })); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// empty makes an instance with no image, which costs a real LXD little.
func (w *world) empty(name string, config map[string]string) {
	w.Helper()
	w.must(w.api.Do(w.ctx, http.MethodPost, "/1.0/instances", object{"name": name, "description": "mine", "config": config, "source": object{"type": "none"}}, nil))
}

type object = map[string]any

func TestABridgedContainerGetsWhatItsSpecAsksFor(t *testing.T) {
	w := newWorld(t)
	w.addBridge("br-one")
	w.addBridge("br-two")
	w.Bridge = func(nic network.NIC) (string, error) { return "br-" + nic.HostMAC, nil }
	links := []network.Link{
		{Interface: "eth0", MAC: "00:16:3e:00:00:01", Address: netip.MustParsePrefix("192.0.2.7/24")},
		{Interface: "eth1", MAC: "00:16:3e:00:00:02", Address: netip.MustParsePrefix("203.0.113.7/25")},
	}
	spec := w.spec("cores=1 root-disk=4G root-disk-source=default")
	spec.NICs = []network.NIC{{Link: links[0], HostMAC: "one", MTU: 1400}, {Link: links[1], HostMAC: "two"}}
	spec.NICs[0].Gateway = "192.0.2.1"
	spec.Settings = modelconfig.Config{"resource-tags": "team=blue"}
	const userData = "#cloud-config\n# <&> {{ é }}\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(userData))
	w.must(err)
	w.must(packer.Close())
	spec.UserData = packed.Bytes()

	started := w.start(spec)
	w.same("the address", started.Address, "192.0.2.7")
	w.same("the links", started.Links, links)
	_, limits, _ := strings.Cut(started.Hardware, " ")
	w.same("the hardware", limits, "cores=1 root-disk=4096M")
	held := w.held(started.ID)
	w.same("the user data", held.Config["cloud-init.user-data"], userData)
	w.same("the operator's tag", held.Config["user.team"], "blue")
	w.same("the first device", held.Devices["eth0"], device{"type": "nic", "nictype": "bridged", "parent": "br-one", "name": "eth0", "hwaddr": links[0].MAC, "mtu": "1400"})

	w.same("a repeated start", w.start(spec), started)
	w.must(w.setState(w.ctx, started.ID, "stop"))
	w.same("a start that was cut off", w.start(spec).Address, started.Address)
}

func TestARefusedStartSaysWhyAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.Bridge = func(network.NIC) (string, error) { return "br-none", nil }
	noImage := func(server string) func(*provider.Spec) {
		return func(s *provider.Spec) {
			s.Base, s.Settings = charm.Base{Name: "ubuntu", Channel: "20.04"}, modelconfig.Config{"image-metadata-url": server}
		}
	}
	for _, tc := range []struct {
		asked  string
		change func(*provider.Spec)
		class  errors.ConstError
		want   string
	}{
		{"arch=s390x", nil, provider.ErrPermanent, "not s390x"},
		{"virt-type=kvm", nil, provider.ErrPermanent, "use container or virtual-machine"},
		{"image-id=../instances", nil, provider.ErrPermanent, `no image with the alias or fingerprint "../instances"`},
		{"image-id=0123456789abcdef", nil, provider.ErrPermanent, "lxc image list"},
		{"root-disk-source=fast", nil, provider.ErrPermanent, "pool not found"},
		{"", func(s *provider.Spec) { s.Placement = "zone=a" }, provider.ErrPermanent, "no zones"},
		{"", func(s *provider.Spec) { s.Settings = modelconfig.Config{"resource-tags": "user-data=x"} }, provider.ErrPermanent, "cloud-init"},
		{"", noImage("http://127.0.0.1:1"), provider.ErrPermanent, "https URL"},
		{"", noImage("https://127.0.0.1:1"), "", "import an image with the alias juju/ubuntu@20.04/"},
		{"", func(s *provider.Spec) { s.NICs = []network.NIC{{}} }, provider.ErrPermanent, "br-none"},
	} {
		spec := w.spec(tc.asked)
		if tc.change != nil {
			tc.change(&spec)
		}
		_, err := w.Start(w.ctx, spec)
		t.Log(err)
		w.wantFailure(err, tc.class, tc.want)
		left, err := w.inventory(w.ctx)
		w.must(err)
		w.same("instances left", len(left), 0)
	}
}

func TestACopyOfAnInstanceIsNotReeves(t *testing.T) {
	w := newWorld(t)
	w.empty("backup", configOfTags(w.spec("").Tags))
	defer func() { w.must(w.Destroy(w.ctx, "backup")) }()
	listed, err := w.Instances(w.ctx, w.controller)
	w.must(err)
	w.same("instances", len(listed), 0)
}

func TestRivalMarksNeverLoseKept(t *testing.T) {
	w := newWorld(t)
	for range 10 {
		tags := w.spec("").Tags
		id := provider.Hostname(tags)
		w.empty(id, configOfTags(tags))
		var rivals errgroup.Group
		for _, marks := range []harvest.Marks{{Mode: harvest.ModeAll}, {Mode: harvest.ModeNone, Kept: true}, {Stray: true}, {Mode: harvest.ModeUnknown}} {
			// Each has a client of its own, as another process would.
			rivals.Go(func() error { return NewHost(w.socket).Mark(w.ctx, id, marks) })
		}
		w.must(rivals.Wait())
		held := w.held(id)
		w.same("kept", held.tags().Kept, true)
		w.same("the description", held.Description, "mine")
	}
}

func TestOnlyTheFirstGatewayOfEachFamilyIsUsed(t *testing.T) {
	nic := func(name, address, gateway string) network.NIC {
		return network.NIC{Link: network.Link{Interface: name, Address: netip.MustParsePrefix(address), Gateway: gateway}}
	}
	nics := []network.NIC{nic("eth0", "192.0.2.7/24", "192.0.2.1"), nic("eth1", "203.0.113.7/24", "203.0.113.1"), nic("eth0", "2001:db8::7/64", "2001:db8::1")}
	nics[0].DNS, nics[0].Search = []string{"192.0.2.2"}, []string{"maas"}
	(&world{T: t}).same("the config", string(networkConfig(nics)), `{"config":[{"type":"physical","name":"eth0","subnets":[`+
		`{"type":"static","address":"192.0.2.7/24","gateway":"192.0.2.1","dns_nameservers":["192.0.2.2"],"dns_search":["maas"]},`+
		`{"type":"static6","address":"2001:db8::7/64","gateway":"2001:db8::1"}]},`+
		`{"type":"physical","name":"eth1","subnets":[{"type":"static","address":"203.0.113.7/24"}]}],"version":1}`)
}
