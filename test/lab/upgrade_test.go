//go:build lab

package lab

import (
	"os"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/test/harness"
)

func TestUpgradesUnderSystemd(t *testing.T) {
	o := newOperator(t)
	maas := o.simulateMAAS(2)
	o.bootstrap("my-maas", "--to node-1 --config base-images="+guestBase+"=bookworm")
	o.Run("add-model", "m")
	older, newer := o.Read(shipped), o.Read(shipped)+"\n"
	o.Check(os.WriteFile(o.Path("newer"), []byte(newer), 0o700))
	runs := func(node, service, binary string) {
		t.Helper()
		sum, _, _ := builds.Sum(strings.NewReader(binary))
		got := onMachine(node, "cat /var/lib/reeve/"+service+"/reeve | sha256sum; sha256sum </proc/$(systemctl show -P MainPID reeve-"+service+")/exe")
		harness.Equal(t, "the "+service+"'s file and process", strings.Fields(got), []string{sum, "-", sum, "-"})
	}
	mongod := o.Report().Workers["mongod"].Details["pid"]

	// No controller can prove itself so soon.
	o.Refused("did not get in touch within 1s", "upgrade-controller", "--agent-binary", o.Path("newer"), "--start-timeout", "1s")
	runs("node-1", "controller", older)
	o.Run("upgrade-controller", "--agent-binary", o.Path("newer"))
	runs("node-1", "controller", newer)
	harness.Equal(t, "mongod", o.Report().Workers["mongod"].Details["pid"], mongod)

	o.Run("deploy", "../../examples/kv", "--base", guestBase)
	o.Run("wait", "--status", "active")
	runs("node-2", "agent", older)
	o.Run("upgrade-model", "--match-controller")
	o.Run("wait")
	runs("node-2", "agent", newer)
	harness.Equal(t, "a hook tool", strings.TrimSpace(o.Run("exec", "--unit", "kv/0", "is-leader")), "True")
	harness.Contains(t, o.Run("engine-report", "0"), "ssh-keys") // It still knows that it is the service.

	o.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "nodes that are not Ready", maas.Taken(), nil)
}
