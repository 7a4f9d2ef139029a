//go:build lab

// Package lab tests the reeve binary on machines that really boot. `make test-lab`
// runs it.
package lab

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/test/harness"
)

var shipped string

func TestMain(m *testing.M) {
	harness.Main(func(binary string) error {
		shipped = binary
		m.Run()
		return nil
	})
}

// guestBase is what every lab machine runs.
const guestBase = "debian@12"

// operator is a client, with root's access to the lab's machines.
type operator struct{ *harness.Client }

func newOperator(t *testing.T) operator {
	o := operator{harness.New(t, shipped)}
	o.Patience, o.Poll = 5*time.Minute, 250*time.Millisecond
	return o
}

// onMachine runs a script in a lab machine, behind Reeve's back.
func onMachine(name, script string) string {
	out, _ := exec.Command("./machine", "exec", name, "sh", "-c", script).CombinedOutput()
	return strings.TrimSpace(string(out))
}

// showLogs helps to explain a failure. It must run before the machines go.
func (o operator) showLogs() {
	if !o.T.Failed() {
		return
	}
	list, _ := exec.Command("./machine", "list").Output()
	for line := range strings.Lines(string(list)) {
		o.T.Logf("%s%s", line, onMachine(strings.Fields(line)[0], "tail /var/log/cloud-init-output.log; journalctl -n 25 -u 'reeve-*'"))
	}
}

// bootstrapping returns the arguments that start the controller "c". The lab has
// no package mirror, so its guests are told not to look for one.
func bootstrapping(cloudName, flags string) []string {
	return append([]string{
		"bootstrap", cloudName, "c", "--bootstrap-base", guestBase,
		"--model-default", "enable-os-refresh-update=false", "--model-default", "enable-os-upgrade=false",
	}, strings.Fields(flags)...)
}

// bootstrap starts the controller "c", and reports how much of the time was Reeve's.
func (o operator) bootstrap(cloudName, flags string) {
	o.T.Helper()
	r := o.Try(bootstrapping(cloudName, flags)...)
	if r.Code != 0 {
		o.T.Fatalf("bootstrap failed:\n%s", r.Stderr)
	}
	_, afterSSH, _ := strings.Cut(r.Stderr, "Waiting for SSH: done in ")
	var share time.Duration
	for _, step := range regexp.MustCompile(`: done in (\S+)`).FindAllStringSubmatch(afterSSH, -1) {
		took, err := time.ParseDuration(step[1])
		o.Check(err)
		share += took
	}
	if share == 0 {
		o.T.Errorf("bootstrap shows no step with its time after the wait for SSH")
	}
	o.T.Logf("Reeve's own share of bootstrap, from sshd answering to the API being ready, was %v (the target is 15s):\n%s", share, r.Stderr)
}

// deployRelated deploys the example charms in a new model "m", each on a machine
// of its own, and returns once web uses kv.
func (o operator) deployRelated() harness.Status {
	o.T.Helper()
	o.Run("add-model", "m")
	for _, charm := range []string{"kv", "web"} {
		o.Run("deploy", "../../examples/"+charm, "--base", guestBase)
	}
	o.Run("integrate", "web", "kv")
	o.Run("wait", "--status", "active")
	st := o.Status()
	harness.Equal(o.T, "machines", len(st.Machines), 2)
	harness.Contains(o.T, st.Unit("web/0").Workload.Message, "using "+st.MachineOf("kv/0").Addresses[0]+":")
	return st
}
