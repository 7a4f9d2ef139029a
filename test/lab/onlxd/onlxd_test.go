//go:build lab

// Package onlxd tests the reeve binary on a real LXD. `make test-lab` runs it.
package onlxd

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/test/harness"
)

var shipped string

func TestMain(m *testing.M) {
	harness.Main(func(binary string) error {
		if shipped = binary; os.Getenv("LAB_LXD") == "" {
			return errors.New("this is not the lab's own LXD; run `make test-lab`")
		}
		m.Run()
		return nil
	})
}

const guestBase = "debian@12"

// operator is a client on LXD's host. It leaves LXD as it found it.
type operator struct{ *harness.Client }

func newOperator(t *testing.T) operator {
	o := operator{harness.New(t, shipped)}
	o.Patience, o.Poll = 10*time.Minute, 250*time.Millisecond
	o.Env = append(o.Env, "LXD_DIR="+os.Getenv("LXD_DIR"))
	t.Cleanup(func() {
		for _, name := range o.instances() {
			if t.Failed() {
				log, _ := exec.Command("lxc", "exec", name, "--", "sh", "-c", "tail /var/log/cloud-init-output.log; journalctl -n 25 -u 'reeve-*'").CombinedOutput()
				t.Logf("%s:\n%s", name, log)
			}
			o.lxc("delete", "--force", name)
		}
		o.lxc("config", "unset", "core.https_address")
	})
	return o
}

// lxc acts behind Reeve's back.
func (o operator) lxc(args ...string) string {
	o.T.Helper()
	out, err := exec.Command("lxc", append([]string{"--quiet"}, args...)...).CombinedOutput()
	o.Check(errors.Annotatef(err, "lxc %s: %s", args, out))
	return strings.TrimSpace(string(out))
}

func (o operator) instances() []string {
	return slices.Sorted(strings.FieldsSeq(o.lxc("list", "--columns=n", "--format=csv")))
}

func (o operator) trusted() string { return o.lxc("config", "trust", "list", "--format=csv") }

// bootstrap starts the controller "c", and returns what it said.
func (o operator) bootstrap(cloudName string) string {
	o.T.Helper()
	r := o.Try("bootstrap", cloudName, "c", "--bootstrap-base", guestBase,
		"--model-default", "enable-os-refresh-update=false", "--model-default", "enable-os-upgrade=false")
	if o.T.Log(r.Stderr); r.Code != 0 {
		o.T.FailNow()
	}
	return r.Stderr
}

func TestAFrozenControllerOnLocalhostIsKilled(t *testing.T) {
	o := newOperator(t)
	before := o.trusted()
	o.lxc("init", "--empty", "bystander")
	harness.Contains(t, o.bootstrap("localhost"), "LXD now listens on "+os.Getenv("LAB_NET")+".0.1:8443", "LXD now trusts")
	harness.Contains(t, o.trusted(), "reeve-")

	o.Run("add-model", "m")
	o.Run("deploy", "../../../examples/kv", "--base", guestBase)
	o.Run("deploy", "../../../examples/web", "--base", guestBase, "--constraints", "cores=1")
	o.Run("integrate", "web", "kv")
	o.Run("wait", "--status", "active")
	st := o.Status()
	web, kv := st.MachineOf("web/0"), st.MachineOf("kv/0")
	harness.Contains(t, st.Unit("web/0").Workload.Message, "using "+kv.Addresses[0]+":")
	harness.Contains(t, web.Hardware, "cores=1")
	harness.Equal(t, "the unit's host and cores", o.Run("ssh", "web/0", "hostname; nproc"), web.InstanceID+"\n1\n")

	// With the mode none, a machine outlives both its removal and its controller.
	o.Run("model-config", "provisioner-harvest-mode=none")
	o.Run("remove-machine", st.Unit("kv/0").Machine, "--force", "--no-prompt")
	o.Run("wait")
	o.Run("model-config", "provisioner-harvest-mode=destroyed")
	o.Eventually("the instances are marked", func() bool {
		return o.lxc("config", "get", kv.InstanceID, "user.reeve-kept") == "true" && o.lxc("config", "get", web.InstanceID, "user.reeve-harvest") == "destroyed"
	})

	o.lxc("pause", o.Status("-m", "controller").Machines["0"].InstanceID)
	harness.Contains(t, o.Run("kill-controller", "c", "--no-prompt", "--timeout", "5s"), kv.InstanceID)
	harness.Equal(t, "what is left", o.instances(), []string{"bystander", kv.InstanceID})
	harness.Equal(t, "the trusted certificates", o.trusted(), before)
	o.Refused("not found", "kill-controller", "c", "--no-prompt")
}

func TestAControllersWholeLifeOnARemoteLXD(t *testing.T) {
	o := newOperator(t)
	address := os.Getenv("LAB_NET") + ".0.1"
	o.lxc("config", "set", "core.https_address", address)
	token := o.lxc("config", "trust", "add", "--name", "laptop")
	o.Env = append(o.Env, "LXD_DIR="+o.Path("no-lxd"))
	o.AddCloud(cloud.Site{Name: "far", Type: cloud.LXD, Region: cloud.DefaultRegion, Endpoint: address},
		cloud.Credential{Name: "me", AuthType: "interactive", Attributes: map[string]string{cloud.TrustToken: token}})

	o.bootstrap("far")
	o.Run("add-model", "m")
	o.Run("deploy", "../../../examples/kv", "--base", guestBase)
	o.Run("wait", "--status", "active")
	harness.Equal(t, "instances", len(o.instances()), 2)

	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "instances left", len(o.instances()), 0)
	harness.Contains(t, o.trusted(), "laptop")
}
