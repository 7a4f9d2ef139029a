//go:build lab

package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/test/harness"
)

type object = openstacktest.Object

// tenant is an operator whose client has the lab's OpenStack as the cloud "os".
type tenant struct {
	operator
	openstacktest.Account
	api *openstacktest.Client
	// before is the project's inventory when the test began.
	before []string
}

func newTenant(t *testing.T) tenant {
	member, _ := openstacktest.Lab(t)
	o := tenant{operator: newOperator(t), Account: member, api: member.Client(t)}
	o.before = o.api.Inventory()
	o.AddCloud(member.Site, member.Credential)
	t.Cleanup(func() {
		o.showLogs()
		o.Eventually("the project is as before", func() bool {
			added := o.added()
			for _, path := range added {
				_, _ = o.api.Try(context.Background(), http.MethodDelete, path, nil) // One may have to wait for another.
			}
			return len(added) == 0
		})
	})
	return o
}

// added lists what the project has gained.
func (o tenant) added() []string {
	return slices.DeleteFunc(o.api.Inventory(), func(path string) bool { return slices.Contains(o.before, path) })
}

// checkInventory checks that the project has lost nothing, and gained only these.
func (o tenant) checkInventory(gained ...string) {
	o.T.Helper()
	got, want := o.api.Inventory(), slices.Concat(o.before, gained)
	slices.Sort(got)
	slices.Sort(want)
	harness.Equal(o.T, "the project's inventory", got, want)
}

// port returns a server's only one.
func (o tenant) port(server string) object { return o.api.List("network/ports?device_id=" + server)[0] }

// admitted gives the ids of the rules that let a TCP port through to a server, by source.
func (o tenant) admitted(server string, port int) map[string]string {
	rules := map[string]string{}
	for _, group := range o.api.List("network/security-groups?id=" + strings.Join(o.port(server).Texts("security_groups"), "&id=")) {
		for _, rule := range group.Objects("security_group_rules") {
			anywhere := map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"}[rule.Text("ethertype")]
			source := cmp.Or(rule.Text("remote_ip_prefix"), rule.Text("remote_group_id"), anywhere)
			if rule["direction"] == "ingress" && rule.Number("port_range_min") <= port && port <= rule.Number("port_range_max") {
				rules[source] = rule.Text("id")
			}
		}
	}
	return rules
}

func (o tenant) checkAdmitted(server string, port int, sources ...string) {
	o.T.Helper()
	harness.Equal(o.T, fmt.Sprintf("who may reach port %d of %s", port, server), slices.Sorted(maps.Keys(o.admitted(server, port))), sources)
}

func TestAControllersWholeLifeOnOpenStack(t *testing.T) {
	o := newTenant(t)
	o.bootstrap("os", "")
	st := o.deployRelated()
	controller, web, kv := o.Status("-m", "controller").Machines["0"].InstanceID, st.MachineOf("web/0"), st.MachineOf("kv/0")
	harness.Equal(t, "servers", len(o.api.List("compute/servers")), 3)
	o.checkAdmitted(controller, 17070, "0.0.0.0/0", "::/0")
	o.checkAdmitted(controller, 37017)

	for _, server := range []string{controller, web.InstanceID} {
		harness.Contains(t, onMachine(server, "cloud-init status --wait && cloud-init schema --system"), "status: done", "Valid cloud-config")
	}

	o.checkSSH(web)
	o.checkExposure(web.InstanceID, kv.InstanceID)
	o.checkReboots(controller, web.InstanceID)

	o.keep(st.Unit("kv/0").Machine, kv.InstanceID)
	o.Run("adopt-machine", kv.InstanceID)
	o.Run("add-unit", "kv", "--to", "2")
	o.Run("wait", "--status", "active")
	harness.Equal(t, "the adopted machine's server", o.Status().MachineOf("kv/1").InstanceID, kv.InstanceID)
	harness.Equal(t, "resources", o.Resources(), map[string]string{web.InstanceID: "in-use", kv.InstanceID: "in-use"})
	o.keep("2", kv.InstanceID)

	harness.Contains(t, o.Run("destroy-model", "m", "--no-prompt"), kv.InstanceID)
	harness.Contains(t, o.Run("destroy-controller", "c", "--no-prompt"), kv.InstanceID)
	port := o.port(kv.InstanceID)
	o.checkInventory("compute/servers/"+kv.InstanceID, "network/ports/"+port.Text("id"), "network/security-groups/"+port.Texts("security_groups")[0])
	o.checkAdmitted(kv.InstanceID, 22, "0.0.0.0/0", "::/0")
	harness.Equal(t, "sshd on the kept server", onMachine(kv.InstanceID, "systemctl is-active ssh"), "active")
}

// checkSSH logs in and copies with Reeve's key, and then with the operator's own.
func (o tenant) checkSSH(web harness.Machine) {
	t := o.T
	harness.Equal(t, "the unit's host", o.Run("ssh", "web/0", "hostname"), onMachine(web.InstanceID, "hostname")+"\n")
	harness.Equal(t, "the controller's service", o.Run("ssh", "-m", "controller", "0", "systemctl", "is-active", "reeve-controller"), "active\n")
	o.Check(os.WriteFile(o.Path("sent"), []byte("there and back"), 0o600))
	o.Run("scp", o.Path("sent"), "web/0:note")
	o.Run("scp", "web/0:note", o.Path("returned"))
	harness.Equal(t, "the copy", o.Read(o.Path("returned")), "there and back")

	key := o.Path("key")
	o.Check(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "me@laptop", "-f", key).Run())
	logsIn := func() bool {
		return exec.Command("ssh", "-F", "none", "-i", key, "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
			"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile="+o.Path("known_hosts"), "ubuntu@"+web.Addresses[0], "true").Run() == nil
	}
	harness.Equal(t, "a new key logs in", logsIn(), false)
	o.Run("add-ssh-key", o.Read(key+".pub"))
	harness.Contains(t, o.Run("ssh-keys"), "me@laptop")
	o.Eventually("the added key logs in", logsIn)
	o.Run("remove-ssh-key", "me@laptop")
	o.Eventually("the removed key is refused", func() bool { return !logsIn() })
}

// checkExposure follows the port that web has opened, and leaves web exposed.
func (o tenant) checkExposure(web, kv string) {
	o.checkAdmitted(web, 80)
	o.Run("expose", "web", "--to-cidrs", "192.0.2.0/24")
	o.Run("wait")
	o.checkAdmitted(web, 80, "192.0.2.0/24")
	o.Run("unexpose", "web")
	o.Run("wait")
	o.checkAdmitted(web, 80)
	o.Run("expose", "web")
	o.Run("wait")
	o.checkAdmitted(web, 80, "0.0.0.0/0", "::/0")
	o.checkAdmitted(kv, 80)

	o.api.Do(http.MethodDelete, "network/security-group-rules/"+o.admitted(web, 80)["0.0.0.0/0"], nil)
	o.Eventually("the deleted rule is back", func() bool { return o.admitted(web, 80)["0.0.0.0/0"] != "" })
}

// checkReboots restarts servers together, and sees a change reach a hook afterwards.
func (o tenant) checkReboots(controller, web string) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boots := map[string]string{}
	for server, how := range map[string]string{controller: "HARD", web: "SOFT"} {
		boots[server] = onMachine(server, bootID)
		o.api.Do(http.MethodPost, "compute/servers/"+server+"/action", object{"reboot": object{"type": how}})
	}
	for server, old := range boots {
		o.Eventually(server+" has booted again", func() bool {
			now := onMachine(server, bootID)
			return len(now) == len(old) && now != old
		})
	}
	o.Eventually("the controller answers", func() bool { return o.Try("status").Code == 0 })
	o.Run("config", "web", "title=Rebooted")
	o.Run("wait", "--status", "active")
	harness.Contains(o.T, o.Run("ssh", "web/0", "sudo find /var/lib/reeve -name page.txt -exec cat {} +"), "Rebooted\nstore: ")
}

// keep removes a machine and its units, and sees its server run on without an agent.
func (o tenant) keep(machine, server string) {
	o.Run("remove-machine", machine, "--force", "--keep-instance", "--no-prompt")
	o.Run("wait")
	harness.Equal(o.T, "the state of the kept server", o.Resources()[server], "kept")
	o.Eventually("the agent has uninstalled itself", func() bool {
		return onMachine(server, "test -e /var/lib/reeve/agent || systemctl is-active reeve-agent") == "inactive"
	})
}
