//go:build lab

package lab

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
)

// simulateMAAS gives the client a cloud "my-maas", whose nodes are lab machines.
// Only MAAS knows of each one's second interface, in the space "dmz".
func (o operator) simulateMAAS(nodes int) *maastest.Server {
	prefix := os.Getenv("LAB_NET")
	if prefix == "" {
		o.T.Fatal("LAB_NET is not set; use make test-lab")
	}
	machine := func(args ...string) error {
		if out, err := exec.Command("./machine", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("machine %s: %w: %s", args[0], err, out)
		}
		return nil
	}
	stop := func(n maastest.Node) {
		if err := machine("stop", n.Hostname); err != nil {
			o.T.Error(err)
		}
	}
	maas := maastest.New(maastest.Config{
		Images: []maastest.Image{{Name: "bookworm", Architecture: constraints.ArchOf(runtime.GOARCH) + "/generic"}},
		OnDeploy: func(n maastest.Node, userData []byte) error {
			if err := os.WriteFile(o.Path(n.Hostname), userData, 0o600); err != nil {
				return err
			}
			return machine("start", n.Hostname, addressOf(n, 0), o.Path(n.Hostname))
		},
		OnRelease: stop,
	})
	for i := 1; i <= nodes; i++ {
		n := maas.AddNode(maastest.Node{DeployTime: 3 * time.Second, Interfaces: []maastest.Interface{
			{Address: fmt.Sprintf("%s.5.%d/24", prefix, i)}, {Address: fmt.Sprintf("%s.6.%d/24", prefix, i), Space: "dmz"},
		}})
		o.T.Cleanup(func() { stop(n) })
	}
	o.T.Cleanup(o.showLogs)

	server := httptest.NewUnstartedServer(maas)
	o.Check(server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("tcp", prefix+".0.2:0")
	o.Check(err)
	server.Start()
	o.T.Cleanup(server.Close)
	o.AddCloud(maastest.Site(server.URL+"/MAAS"), maastest.Credential(maastest.Key))
	return maas
}

func TestAControllersWholeLifeOnMAAS(t *testing.T) {
	o := newOperator(t)
	maas := o.simulateMAAS(4)
	maas.Update("node-1", func(n *maastest.Node) { n.DeployFailure = "curtin found no disk" })

	o.bootstrap("my-maas", "--to node-3 --config base-images="+guestBase+"=bookworm")
	harness.Equal(t, "nodes taken by bootstrap", maas.Taken(), []string{maas.Node("node-3").ID})

	st := o.deployRelated()
	harness.Equal(t, "deployments, with the one that failed", maas.Calls(maastest.Deploy) > 3, true)
	harness.Equal(t, "nodes taken", maas.Taken(), []string{maas.Node("node-2").ID, maas.Node("node-3").ID, maas.Node("node-4").ID})
	harness.Equal(t, "the unit's host", o.Run("ssh", "web/0", "hostname"), maas.Node(st.MachineOf("web/0").InstanceID).Hostname+"\n")

	o.checkSpaces(maas)

	o.Run("destroy-model", "m", "--no-prompt")
	harness.Equal(t, "nodes taken without the model", maas.Taken(), []string{maas.Node("node-3").ID})
	o.Run("destroy-controller", "c", "--no-prompt")
	harness.Equal(t, "nodes that are not Ready", maas.Taken(), nil)
}

// peerDispatch shows its own address for an extra binding, and its peer's on their relation.
const peerDispatch = `#!/bin/sh
[ $JUJU_HOOK_NAME = ring-relation-changed ] && [ -n "$JUJU_REMOTE_UNIT" ] || exit 0
status-set active "$(network-get admin --bind-address) $(relation-get ingress-address)"
`

// checkSpaces sees charms on machines 0 and 1 given the addresses of their bindings.
func (o operator) checkSpaces(maas *maastest.Server) {
	o.Check(os.CopyFS(o.Path("peer"), fstest.MapFS{
		"metadata.yaml": {Data: []byte("name: peer\npeers: {ring: ring}\nextra-bindings: {admin: }")},
		"dispatch":      {Data: []byte(peerDispatch), Mode: 0o755},
	}))
	o.Run("deploy", o.Path("peer"), "--base", guestBase, "--bind", "ring=dmz", "-n", "2", "--to", "0,1")
	o.Run("wait", "--status", "active")
	st := o.Status()
	address := func(unit string, face int) string {
		return addressOf(maas.Node(st.MachineOf(unit).InstanceID), face)
	}
	harness.Equal(o.T, "the addresses that peer/0 sees", st.Unit("peer/0").Workload.Message, address("peer/0", 0)+" "+address("peer/1", 1))
}

func addressOf(n maastest.Node, face int) string {
	address, _, _ := strings.Cut(n.Interfaces[face].Address, "/")
	return address
}
