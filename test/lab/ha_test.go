//go:build lab

package lab

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestAControllersServerIsDeletedAndReplacedOnOpenStack(t *testing.T) {
	o := newTenant(t)
	o.bootstrap("os", "")
	o.Run("enable-ha")
	o.Run("add-model", "m")
	o.Run("deploy", "../../examples/kv", "-n", "2", "--base", guestBase)
	members := o.awaitThreeControllers()
	o.Run("wait", "--status", "active")
	leaders := o.Status().Leaders()

	t.Log("The active controller's server is deleted behind Reeve's back.")
	lost := members.Active()
	o.api.Do(http.MethodDelete, "compute/servers/"+members[lost].InstanceID, nil)
	o.Eventually("another controller is active", func() bool {
		return o.Try("status").Code == 0 && !slices.Contains([]string{"", lost}, o.Members().Active())
	})
	o.Run("deploy", "../../examples/web", "--base", guestBase)
	o.Run("integrate", "web", "kv")
	o.Run("wait", "--status", "active")
	harness.Equal(t, "kv's leader", o.Status().Leaders()["kv"], leaders["kv"])
	harness.Equal(t, "healthy members", o.Members().Healthy(), 2)
	harness.Contains(t, o.Try("doctor").Stdout, "machine "+lost+": its controller is not connected", "instance "+members[lost].InstanceID)

	t.Log("It is replaced, by way of controllers that themselves joined.")
	o.Run("remove-machine", lost, "-m", "controller", "--force", "--no-prompt")
	o.Run("enable-ha")
	harness.Equal(t, "members", len(o.awaitThreeControllers()), 3)
	harness.Equal(t, "kv's leader", o.Status().Leaders()["kv"], leaders["kv"])
	harness.Equal(t, "servers", len(o.api.List("compute/servers")), 6)

	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	o.checkInventory()
}

func (o tenant) awaitThreeControllers() harness.Members {
	o.T.Helper()
	o.Run("wait", "-m", "controller")
	members := o.Members()
	harness.Equal(o.T, "healthy members", members.Healthy(), 3)
	for _, member := range members {
		harness.Equal(o.T, "the controller's service", onMachine(member.InstanceID, "systemctl is-active reeve-controller"), "active")
		if _, open := o.admitted(member.InstanceID, 37017)["0.0.0.0/0"]; open {
			o.T.Errorf("anybody may reach the database on %s", member.InstanceID)
		}
	}
	o.Run("doctor")
	return members
}

func TestAnAgentKeepsItsIdentityWhenUserDataRunsAgain(t *testing.T) {
	o := newTenant(t)
	o.bootstrap("os", "")
	o.Run("add-model", "m")
	o.Run("deploy", "../../examples/kv", "--base", guestBase)
	o.Run("wait", "--status", "active")
	server := o.Status().MachineOf("kv/0").InstanceID
	const identity, runs = "cd /var/lib/reeve/agent && sha256sum key agent.json", "grep -c 'The agent of machine 0 is running' /var/log/cloud-init-output.log"
	before := onMachine(server, identity)
	harness.Contains(t, before, "  key\n")

	onMachine(server, "cloud-init status --wait; cloud-init clean")
	o.api.Do(http.MethodPost, "compute/servers/"+server+"/action", object{"reboot": object{"type": "SOFT"}})
	o.Eventually("the user data has run again", func() bool { return onMachine(server, runs) == "2" })
	harness.Equal(t, "the agent's key and seed", onMachine(server, identity), before)
	harness.Equal(t, "a command's output", strings.TrimSpace(o.Run("exec", "--unit", "kv/0", "--", "echo", "here")), "here")
	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
}
