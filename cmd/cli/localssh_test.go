package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
)

// localMachine serves a model whose machine 4 has db/0 and its subordinate, and returns its home.
func localMachine(t *testing.T) string {
	s := newServer(t)
	unit := params.UnitStatus{Machine: "4", Leader: true, Subordinates: map[string]params.UnitStatus{"logs/2": {}}}
	reply(s, params.GetStatus, params.FullStatus{
		Machines:     map[string]params.MachineStatus{"4": {InstanceID: "local-3a548e"}, "5": {InstanceID: "local-000000"}},
		Applications: map[string]params.ApplicationStatus{"db": {Units: map[string]params.UnitStatus{"db/0": unit}}},
	})
	dir := filepath.Join(s.store.Dir(), "local", "local-3a548e")
	check(t, os.MkdirAll(dir, 0o700))
	return dir + "/home"
}

func TestSSHOnTheLocalCloudRunsInTheMachinesHome(t *testing.T) {
	home := localMachine(t)
	for _, target := range []string{"4", "db/0", "ubuntu@db/leader", "logs/2 -i Lkey -oLogLevel=ERROR -t"} {
		code, stdout, _ := reeve("in", "ssh "+target+" echo $HOME $PWD $(cat); exit 7")
		same(t, 7, code)
		same(t, home+" "+home+" in\n", stdout)
	}
	fails(t, "ssh db/1", 1, "no instance for db/1")
	fails(t, "ssh 5", 1, "cannot reach 5")
	fails(t, "ssh 4 -tL 80:localhost:80", 1, "forwarding is not supported")
}

func TestSCPOnTheLocalCloudCopiesThroughTheMachinesHome(t *testing.T) {
	if _, err := exec.LookPath("scp"); err != nil {
		t.Skip("there is no scp")
	}
	home, dir := localMachine(t), t.TempDir()
	check(t, os.WriteFile(dir+"/a.log", []byte("text"), 0o600))
	for _, line := range []string{"scp -- -r -i key " + dir + " db/0:logs", "scp 4:~/logs/*.log " + dir + "/back"} {
		if code, _, stderr := reeve("", line); code != 0 {
			t.Fatalf("%s: exit %d, %s", line, code, stderr)
		}
	}
	for _, path := range []string{home + "/logs/a.log", dir + "/back"} {
		data, err := os.ReadFile(path)
		check(t, err)
		same(t, "text", string(data))
	}
}
