package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// containerDir returns the nested instance of a container.
func (s *site) containerDir(id string) string {
	host, _, _ := strings.Cut(id, "/")
	st := s.Status()
	return s.cloud().Containers(st.Machine(host).InstanceID).Dir(st.Machine(id).InstanceID)
}

func (s *site) awaitNoTraceOf(dir string) {
	s.T.Helper()
	s.Eventually(dir+" has gone, with its processes", func() bool {
		_, err := os.Stat(dir)
		return err != nil && len(s.processesOf(dir)) == 0
	})
}

func TestContainersLiveAndDieWithTheirHosts(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a", "--to", "lxd")
	s.deploy("b", "-n", "2", "--to", "lxd:0,0/lxd/0")
	s.Run("add-machine", "lxd")
	s.Run("integrate", "a:out", "b:in")
	s.Run("wait")

	st := s.Status()
	harness.Equal(t, "the machines", slices.Sorted(maps.Keys(st.Machines)), []string{"0", "1"})
	harness.Equal(t, "the containers of 0", slices.Sorted(maps.Keys(st.Machines["0"].Containers)), []string{"0/lxd/0", "0/lxd/1"})
	harness.Equal(t, "the units' machines", []string{st.Unit("a/0").Machine, st.Unit("b/0").Machine, st.Unit("b/1").Machine}, []string{"0/lxd/0", "0/lxd/1", "0/lxd/0"})
	harness.Equal(t, "the cloud's instances, with the controller's", len(s.instances()), 3)
	harness.Contains(t, s.Run("status"), "\n0/lxd/1  started")
	harness.Contains(t, s.Run("show-machine", "0/lxd/1"), "containers:\n", "0/lxd/1:")
	harness.Contains(t, s.Run("cloud-resources"), "container")
	harness.Contains(t, s.Run("debug-log", "--replay", "--no-tail", "-i", "b/0"), "unit-b-0")
	harness.Contains(t, s.Run("show-status-log", "0/lxd/1"), "started")
	host, container := s.instanceDir(st.Machines["0"].InstanceID), s.containerDir("0/lxd/1")
	harness.Contains(t, s.Run("exec", "--machine", "0/lxd/1", "--", "readlink /proc/$PPID/cwd"), container)
	harness.Contains(t, s.Run("ssh", "b/0", "pwd"), container)
	s.Refused("not supported", "add-machine", "kvm:0")
	s.Refused(`machine "7" not found`, "add-machine", "lxd:7")
	s.Refused("hosting container 0/lxd/0", "remove-machine", "0", "--no-prompt")

	agent := s.pid(container, "daemon")
	s.restartDaemon(host, syscall.SIGKILL)
	s.Run("wait")
	harness.Equal(t, "a container's agent, after its host's has restarted", s.pid(container, "daemon"), agent)

	s.powerOff(host)
	harness.Equal(t, "what runs on a host that is off", s.processesOf(host), nil)
	s.Run("add-machine", "lxd:0")
	s.Await("waiting for machine 0: its agent is not connected", "why", "0/lxd/2")
	s.Run("start-controller", "c")
	s.Run("wait")
	harness.Equal(t, "the start hooks of a unit whose host has rebooted", s.count("b/0", "start"), 2)

	s.Run("remove-unit", "b/0", "--no-prompt")
	s.Run("wait")
	s.awaitNoTraceOf(container)

	plan := strings.Join(strings.Fields(s.Run("remove-machine", "0", "--force", "--dry-run")), " ")
	harness.Contains(t, plan, "machine 0/lxd/0 0/lxd/0 remove its host is removed", "container "+st.Machine("0/lxd/0").InstanceID+" 0/lxd/0 destroy")
	s.signal(s.pid(host, "daemon"), syscall.SIGSTOP)
	s.Run("remove-machine", "0", "--force", "--no-wait", "--no-prompt")
	s.awaitNoTraceOf(host)

	kept := s.containerDir("1/lxd/0")
	s.Run("remove-machine", "1", "--force", "--keep-instance", "--no-prompt")
	s.Run("wait")
	s.runsOnWithoutAgent(st.Machines["1"].InstanceID)
	harness.Equal(t, "what is left", s.Resources(), map[string]string{st.Machines["1"].InstanceID: "kept", filepath.Base(kept): "kept"})
	harness.Equal(t, "the kept container runs", len(s.processesOf(kept)) > 0, true)
	s.Run("remove-cloud-resource", st.Machines["1"].InstanceID, "--no-prompt")
	s.awaitNoTraceOf(kept)
	harness.Equal(t, "what is left then", len(s.Resources()), 0)

	s.Run("add-unit", "a", "--to", "lxd")
	s.Run("wait")
	s.Run("destroy-model", "m", "--no-prompt")
	harness.Equal(t, "the instances after the model", len(s.instances()), 1)
}
