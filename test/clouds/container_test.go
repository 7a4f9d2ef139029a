package clouds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/hostlink"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/yamlfile"
	"github.com/reeve-project/reeve/provider/lxd"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
	"github.com/reeve-project/reeve/worker/uplink"
)

// containerHost is machine 0, with as much of an agent as serves a stand-in for LXD.
type containerHost struct {
	id       string
	lxd      *lxdtest.Fake
	powerOff func()
}

// addContainerHost returns one that has the container 0/lxd/0.
func (s maasSite) addContainerHost() containerHost {
	h := containerHost{id: s.addMachine(maastest.Node{}), lxd: lxdtest.New(s.T)}
	s.awaitDeployed("0")
	var userData struct{ Runcmd []string }
	s.Check(yamlfile.Decode(s.maas.Node(h.id).UserData, &userData))
	_, seed, _ := strings.Cut(fmt.Sprint(userData.Runcmd), "\nseed='")
	var file struct{ Config daemonconf.Agent }
	s.Check(json.NewDecoder(strings.NewReader(seed)).Decode(&file))
	conf := file.Config

	h.lxd.AddBridge("br0")
	containers := lxd.New(lxd.Unix(h.lxd.Socket))
	containers.Bridge = func(network.NIC) (string, error) { return "br0", nil }
	agent, err := uplink.New().Connect(s.T.Context(), uplink.Config{Containers: hostlink.Serve(containers), API: api.Info{
		Addresses: conf.Addresses, CACert: conf.CACert, ModelUUID: conf.ModelUUID, Tag: names.Machine.Tag("0"), Password: secret.New(), Nonce: conf.Nonce,
	}})
	s.Check(err)
	h.powerOff = func() {
		agent.Kill()
		_ = agent.Wait()
	}
	s.T.Cleanup(h.powerOff)

	s.maas.Inject(maastest.CreateDevice, maastest.LostReply())
	s.Run("add-machine", "lxd:0")
	s.Eventually("the container runs", func() bool {
		names := h.lxd.Names()
		return len(names) == 1 && strings.Contains(s.Run("status"), names[0])
	})
	devices := s.maas.Devices()
	if len(devices) != 1 || devices[0].Parent != h.id {
		s.T.Fatalf("the devices are %+v, want one on %s", devices, h.id)
	}
	harness.Contains(s.T, h.lxd.Instance(devices[0].Hostname).Config["cloud-init.network-config"], devices[0].Interfaces[0].Addresses[0].String())
	return h
}

func TestContainersOnMAAS(t *testing.T) {
	s := onMAAS(t)
	s.scenario("a force-removed host's container has its device and addresses freed", func(t *testing.T, s maasSite) {
		h := s.addContainerHost()
		harness.Contains(t, s.Run("cloud-resources"), s.maas.Devices()[0].ID)
		h.powerOff()
		s.Run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
		s.Eventually("the ledger is empty", func() bool { return len(s.Resources()) == 0 })
		harness.Equal(t, "the host", s.maas.Node(h.id).Status, maastest.Ready)
		harness.Equal(t, "devices", len(s.maas.Devices()), 0)
	})
	s.scenario("a container's device is freed even if MAAS refuses at first", func(t *testing.T, s maasSite) {
		h := s.addContainerHost()
		s.maas.Inject(maastest.DeleteDevice, maastest.Fault{Status: http.StatusServiceUnavailable, Times: 1})
		s.Run("remove-machine", "0/lxd/0", "--force", "--no-wait", "--no-prompt")
		s.Eventually("the device is deleted", func() bool { return len(s.maas.Devices()) == 0 })
		harness.Equal(t, "containers", h.lxd.Names(), nil)
		harness.Equal(t, "the host", s.maas.Node(h.id).Status, maastest.Deployed)
		h.powerOff()
		s.Run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
	})
	t.Run("kill-controller frees devices with no help from the controller or the host", func(t *testing.T) {
		s.site = s.in(t)
		s.addContainerHost().powerOff()
		s.powerOff()
		s.Run("kill-controller", "c", "--no-prompt", "--timeout", "0s")
		harness.Equal(t, "devices", len(s.maas.Devices()), 0)
	})
}
