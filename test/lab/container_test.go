//go:build lab

package lab

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
)

// fetchDispatch serves the host's name over HTTP, and shows what it gets from the
// address that the other side of its relation gives.
const fetchDispatch = `#!/bin/sh -e
case $JUJU_HOOK_NAME in
install)
	printf '[Service]\nExecStart=python3 -m http.server -d /srv 8000\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/name.service
	hostname >/srv/index.html
	systemctl enable --now name ;;
*-relation-changed)
	[ -n "$JUJU_REMOTE_UNIT" ] || exit 0
	address=$(relation-get ingress-address)
	status-set active "$address is $(curl -sS --retry 30 --retry-connrefused --retry-delay 1 "$address:8000")" ;;
esac
`

// giveImage imports the containers' image into a lab machine's LXD, which can fetch none.
func (o operator) giveImage(machine string) {
	for _, name := range []string{"meta.tgz", "root.tar"} {
		file, err := os.Open(filepath.Join(os.Getenv("LAB_CACHE"), "lxd", name))
		o.Check(err)
		defer file.Close()
		copying := exec.Command("./machine", "exec", machine, "sh", "-c", "cat >/root/"+name)
		copying.Stdin = file
		o.Check(copying.Run())
	}
	harness.Contains(o.T, onMachine(machine, `cd /root && lxc image import meta.tgz root.tar --alias "juju/`+guestBase+`/$(dpkg --print-architecture)"`), "imported")
}

// powerCycle also takes away the machine's bridge, since its namespace outlasts a reboot.
func (o operator) powerCycle(n maastest.Node) {
	o.Check(exec.Command("./machine", "poweroff", n.Hostname).Run())
	o.Check(exec.Command("nsenter", "--net="+filepath.Join(os.Getenv("LAB_STATE"), "machines", n.Hostname, "netns"),
		"sh", "-ec", "ip link delete br-eth0; ip address add "+addressOf(n, 0)+"/16 dev eth0").Run())
	o.Check(exec.Command("./machine", "poweron", n.Hostname).Run())
}

func TestAUnitInAContainerOnMAAS(t *testing.T) {
	o := newOperator(t)
	maas := o.simulateMAAS(3)
	for _, n := range maas.Nodes() {
		ip := netip.MustParseAddr(addressOf(n, 0)).As4()
		maas.Update(n.ID, func(n *maastest.Node) {
			n.Interfaces[0].MAC = fmt.Sprintf("02:00:%02x:%02x:%02x:%02x", ip[0], ip[1], ip[2], ip[3]) // As the script "machine" gives it.
		})
	}
	host, other := maas.Node("node-2"), maas.Node("node-3")
	o.bootstrap("my-maas", "--to node-1 --config base-images="+guestBase+"=bookworm")
	o.Run("add-model", "m")
	o.Check(os.CopyFS(o.Path("fetch"), fstest.MapFS{
		"metadata.yaml": {Data: []byte("name: fetch\nprovides: {give: name}\nrequires: {take: name}")},
		"dispatch":      {Data: []byte(fetchDispatch), Mode: 0o755},
	}))
	o.Run("add-machine", host.Hostname, "--base", guestBase)
	o.Run("deploy", o.Path("fetch"), "outside", "--base", guestBase, "--to", other.Hostname)
	o.Eventually("the host's agent has started", func() bool { return o.Status().Machines["0"].Agent.Current == "started" })
	o.giveImage(host.Hostname)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(o.Try("status").Stdout, onMachine(host.Hostname, "ip -br address; lxc list; for c in $(lxc list -cn -fcsv); do lxc exec $c -- journalctl -n 30; done"))
		}
	})

	o.Run("deploy", o.Path("fetch"), "inside", "--base", guestBase, "--to", "lxd:0")
	o.Run("integrate", "inside:give", "outside:take")
	o.Run("wait", "--status", "active")
	devices, st := maas.Devices(), o.Status()
	if len(devices) != 1 || devices[0].Parent != host.ID {
		t.Fatalf("the devices are %+v, want one on %s", devices, host.ID)
	}
	name, address := devices[0].Hostname, devices[0].Interfaces[0].Addresses[0].Addr().String()
	containers := func() string { return onMachine(host.Hostname, "lxc list -c n -f csv") }
	harness.Equal(t, "the unit's machine", st.Unit("inside/0").Machine, "0/lxd/0")
	harness.Equal(t, "the host's containers", containers(), name)
	harness.Equal(t, "what the other machine fetched", st.Unit("outside/0").Workload.Message, address+" is "+name)
	harness.Equal(t, "what the container fetched", st.Unit("inside/0").Workload.Message, addressOf(other, 0)+" is "+other.Hostname)

	o.powerCycle(host)
	o.Eventually("the container answers after its host's reboot", func() bool {
		return onMachine(other.Hostname, "curl -sm 5 "+address+":8000") == name
	})

	o.Run("remove-machine", "0/lxd/0", "--force", "--no-prompt")
	o.Eventually("the container's address is freed", func() bool { return len(maas.Devices()) == 0 })
	o.Eventually("the container has gone", func() bool { return containers() == "" })

	o.Run("add-machine", "lxd:0", "--base", guestBase)
	o.Eventually("a second container is made", func() bool { return strings.Contains(containers(), "lxd-1") })
	harness.Equal(t, "devices", len(maas.Devices()), 1)
	o.Run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
	o.Eventually("the host is released", func() bool { return maas.Node(host.ID).Status == maastest.Ready })
	harness.Equal(t, "devices without their host", len(maas.Devices()), 0)

	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "nodes that are not Ready", maas.Taken(), nil)
}
