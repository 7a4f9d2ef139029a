//go:build lab

package lab

import (
	"net/http"
	"slices"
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
	return members
}
