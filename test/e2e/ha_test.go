package e2e

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/test/harness"
)

func TestControllersCanBeLostAndReplacedUnderADeployment(t *testing.T) {
	d := newDeployment(t, instrumented)
	d.Refused("no other controller is ready", "remove-machine", "0", "-m", "controller", "--no-prompt")
	d.Refused("choose 1, 3, 5 or 7", "enable-ha", "-n", "2")
	harness.Contains(t, d.Run("enable-ha"), "maintaining machines: 0\n", "adding machines: 1, 2\n")
	d.Run("wait", "-m", "controller")
	members := d.Members()
	harness.Equal(t, "healthy members, and the active one", []any{members.Healthy(), members.Active()}, []any{3, "0"})
	harness.Equal(t, "a second enable-ha", d.Run("enable-ha"), "maintaining machines: 0, 1, 2\n")
	harness.Contains(t, d.Run("engine-report", "-m", "controller", "2"), "standby")
	harness.Contains(t, d.Run("doctor"), "3 of 3 with a vote", "7 seen")
	d.Eventually("an agent has saved every address", func() bool {
		saved := d.Read(filepath.Join(d.machineDir("base/0"), "agent", "controllers.json"))
		return strings.Contains(saved, members["1"].Address) && strings.Contains(saved, members["2"].Address)
	})

	t.Log("Each controller speaks for itself to a monitor, whom a standby knows of too.")
	monitor := d.addMonitor()
	for machine, role := range map[string]string{"0": "active", "2": "standby"} {
		_, port, _ := net.SplitHostPort(monitor.Addresses[0])
		monitor.Addresses = []string{net.JoinHostPort(members[machine].Address, port)}
		harness.Contains(t, d.get(monitor, "/ready"), "200 OK", role)
		d.Eventually(role+" serves its metrics", func() bool {
			return strings.Contains(d.get(monitor, "/metrics"), map[string]string{"active": "active 1\n", "standby": "active 0\n"}[role])
		})
	}

	t.Log("A client that knows only a standby is served, and learns of the rest.")
	path := d.Path("client", "controllers.yaml")
	standby := members["2"].Address
	only := strings.NewReplacer(members["0"].Address+":", standby+":", members["1"].Address+":", standby+":")
	d.Check(os.WriteFile(path, []byte(only.Replace(d.Read(path))), 0o600))
	d.deploy("proxied")
	harness.Contains(t, d.Run("debug-log", "--replay", "--no-tail"), "base/0")
	harness.Contains(t, d.Read(path), members["0"].Address, members["1"].Address)
	d.Run("remove-application", "proxied", "--no-prompt")
	d.Run("wait")

	d.controllers = 3
	d.survives("the loss of the active controller, with the primary", func() { d.signal(d.pid(d.home, "init"), syscall.SIGKILL) })
	d.Eventually("machine 0 shows as lost", func() bool {
		members = d.Members()
		return members["0"].Database == "unreachable" && members.Healthy() == 2
	})
	harness.Contains(t, d.findings()["replica-set"], "remove-machine 0 -m controller --force")
	d.Refused("lose its quorum", "remove-machine", "1", "-m", "controller", "--no-prompt", "--force")
	harness.Contains(t, d.Run("why", "0", "-m", "controller"), "remove-machine 0 --force")
	d.Run("remove-machine", "0", "-m", "controller", "--no-prompt", "--force")
	d.Run("enable-ha")
	d.Run("wait", "-m", "controller")

	t.Log("The active controller hands over as it is removed.")
	leaving := members.Active()
	d.Run("remove-machine", leaving, "-m", "controller", "--no-prompt")
	d.Run("wait", "-m", "controller")
	members = d.Members()
	harness.Equal(t, "members", slices.Sorted(maps.Keys(members)), slices.DeleteFunc([]string{"1", "2", "3"}, func(id string) bool { return id == leaving }))
	harness.Equal(t, "healthy members", members.Healthy(), 2)
	harness.Equal(t, "the leader", d.Status().Leaders()["base"], d.leader)

	var shown map[string]struct{ Details map[string]any }
	d.Decode(&shown, "show-controller")
	harness.Equal(t, "addresses that the client knows", len(shown["c"].Details["api-endpoints"].([]any)), 2)
	d.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	harness.Equal(t, "instances", len(d.instances()), 0)
}

func TestControllersShareAReplicaSetThatOthersRun(t *testing.T) {
	t.Parallel()
	server, err := mongodtest.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	s := emptySite(t, shipped)
	s.Check(state.SetUp(t.Context(), state.DBConfig{HostPort: server.HostPort, Key: server.Key, Name: "theirs", Password: "pw"}))
	s.Check(os.WriteFile(s.Path("uri"), []byte("mongodb://reeve:pw@"+server.HostPort+"/theirs\r\n"), 0o600))

	s.Refused("names no user", "bootstrap", "local", "c", "--mongo-uri", "mongodb://"+server.HostPort)
	s.Run("bootstrap", "local", "c", "--mongo-uri", "@"+s.Path("uri"))
	s.Refused("another controller", "bootstrap", "local", "d", "--mongo-uri", "@"+s.Path("uri"))
	s.Run("enable-ha")
	s.Run("wait", "-m", "controller")
	s.Run("remove-machine", "0", "-m", "controller", "--no-prompt")
	s.Run("wait", "-m", "controller")
	s.Run("add-model", "m")
	harness.Equal(t, "healthy members", s.Members().Healthy(), 2)
	harness.Contains(t, s.findings()["replica-set"], "enable-ha -n 3")
	harness.Equal(t, "a mongod of Reeve's own is running", strings.Contains(strings.Join(s.Processes(), "\n"), "--replSet"), false)
}
