//go:build lab

package onlxd

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestALostControllerIsRestoredAndItsAgentsPointedOverSSH(t *testing.T) {
	o := newOperator(t)
	before := o.trusted()
	o.bootstrap("localhost")
	o.Run("add-model", "m")
	o.Run("deploy", "../../../examples/kv", "--base", guestBase)
	o.Run("wait", "--status", "active")
	o.Run("create-backup", "--filename", o.Path("backup"))
	o.lxc("init", "--empty", "bystander")
	o.lxc("delete", "--force", o.Status("-m", "controller").Machines["0"].InstanceID)

	o.T.Log(o.Run("restore", o.Path("backup"), "localhost"))
	o.Eventually("the agent has come", func() bool { return !strings.Contains(o.Run("restore", "--status"), "Absent") })
	o.Run("restore", "--confirm")
	o.Run("add-unit", "kv")
	o.Run("wait", "--status", "active")
	harness.Equal(t, "the new unit's machine", o.Status().Unit("kv/2000").Machine, "2000")

	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "what is left", o.instances(), []string{"bystander"})
	harness.Equal(t, "the trusted certificates", o.trusted(), before)
}
