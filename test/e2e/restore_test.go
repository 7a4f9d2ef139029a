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

// strike kills an instance with all that runs in it, and removes it.
func (s *site) strike(instanceDir string) {
	s.T.Helper()
	s.signal(s.pid(instanceDir, "init"), syscall.SIGKILL)
	s.Eventually("the instance is removed", func() bool { return os.RemoveAll(instanceDir) == nil })
}

func TestEveryControllerIsLostAndABackupRestored(t *testing.T) {
	s := newSite(t, instrumented)
	s.Run("model-config", "provisioner-harvest-mode=all")
	s.deploy("base")
	s.deploy("inner", "--to", "lxd:0")
	s.deploy("brief", "--to", "0")
	s.on("slow", "install", "gate slow")
	s.Run("wait")
	s.deploy("slow", "--to", "0")
	s.awaitTrace("slow/0", "at gate slow")
	s.Run("add-secret", "token", "word=sesame")
	file := s.Path("backup")
	s.Run("create-backup", "--filename", file)
	s.Refused("exists already", "create-backup", "--filename", file)

	t.Log("The model moves on from the backup.")
	s.open("slow")
	s.Run("config", "base", "text=later")
	s.Run("add-unit", "base")
	s.deploy("late", "--to", "0")
	s.Run("remove-application", "brief", "--no-prompt")
	s.Run("wait")
	host, newer := s.machineDir("base/0"), s.machineDir("base/1")
	s.strike(s.home)
	for _, name := range []string{"controllers.yaml", "accounts.yaml", "models.yaml"} {
		s.Check(os.Remove(s.Path("client", name)))
	}

	whole := s.Read(file)
	s.Check(os.WriteFile(s.Path("cut"), []byte(whole[:len(whole)-1]), 0o600))
	s.Refused("cut short", "restore", s.Path("cut"), "local", "c")
	harness.Equal(t, "instances after a refusal", len(s.instances()), 2)

	trace, tags := s.Read(s.Path("trace")), s.Read(filepath.Join(newer, "instance.json"))
	report := s.Run("restore", file, "local", "c")
	harness.Contains(t, report, filepath.Base(newer)+" is newer than the backup", "unit late/0", "has other settings", "gone from machine 0")
	s.Run("switch", "m")
	s.Refused("restore --confirm", "add-unit", "base")
	harness.Contains(t, s.Run("status"), "on hold")
	harness.Contains(t, s.Run("why", "base/0"), "restore --confirm")
	harness.Equal(t, "agents that are absent", strings.Contains(s.Run("restore", "--status"), "Absent"), false)
	harness.Equal(t, "hooks and marks while on hold", s.Read(s.Path("trace"))+s.Read(filepath.Join(newer, "instance.json")), trace+tags)

	s.Run("restore", "--confirm")
	s.Run("wait")
	for _, unit := range []string{"base/0", "inner/0", "slow/0", "brief/0", "late/0"} {
		harness.Equal(t, "installs and starts of "+unit, []int{s.count(unit, "install"), s.count(unit, "start")}, []int{1, 1})
	}
	harness.Equal(t, "config-changed hooks, the last for the backup's value", s.count("base/0", "config-changed"), 3)
	harness.Contains(t, s.Read(filepath.Join(newer, "instance.json")), `"kept"`)
	harness.Contains(t, s.Read(filepath.Join(host, "agent", "units", "unit-late-0", "charm", "metadata.yaml")), "probe")
	harness.Contains(t, s.Run("show-secret", "token", "--reveal"), "sesame")

	t.Log("No number is used twice, and the charms are there.")
	s.Run("add-unit", "base")
	s.deploy("late", "--to", "0")
	s.Run("wait")
	harness.Equal(t, "installs on new units", []int{s.count("base/2000", "install"), s.count("late/2000", "install")}, []int{1, 1})
	harness.Equal(t, "machines", slices.Sorted(maps.Keys(s.Status().Machines)), []string{"0", "2000"})
	harness.Contains(t, s.Run("audit-log"), "POST /backup")
}

func TestAControllerThatSurvivesItsRestoreLosesItsAgents(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "provisioner-harvest-mode=all")
	s.deploy("base")
	s.Run("wait")
	s.Run("create-backup", "--filename", s.Path("backup"))
	s.Run("restore", s.Path("backup"), "local", "second")
	harness.Contains(t, s.Run("restore", s.Path("backup"), "local", "third"), filepath.Base(s.home)+" is an earlier controller's")
	s.Run("restore", "--confirm")
	s.Run("switch", "third:m")
	s.Run("add-unit", "base")
	s.Run("wait")
	harness.Equal(t, "machines, numbered past the first restore's", slices.Sorted(maps.Keys(s.Status().Machines)), []string{"0", "4000"})

	s.Await("not connected", "why", "0", "-m", "c:m")
	s.Try("model-config", "-m", "c:m", "provisioner-harvest-mode=unknown") // This calls for a survey.
	s.Await("was restored from this one's backup", "status", "-m", "c:m")
	s.Run("config", "-m", "c:m", "base", "text=stale")
	s.Run("add-machine", "-m", "c:m")
	s.Run("add-unit", "base", "--to", "0")
	s.Run("wait")
	harness.Equal(t, "config-changed hooks", s.count("base/0", "config-changed"), 1)
	harness.Equal(t, "instances: three controllers and two machines", len(s.instances()), 5)
	s.Run("remove-cloud-resource", filepath.Base(s.home), "--no-prompt")
	harness.Equal(t, "instances without the first controller", len(s.instances()), 4)
}
