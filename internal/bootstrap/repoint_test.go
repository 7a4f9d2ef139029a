package bootstrap

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/remote/remotetest"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/systemd"
)

func TestAnAgentIsPointedOnlyOnAHostWithItsKey(t *testing.T) {
	dir, key := t.TempDir(), remotetest.NewKey(t)
	server := remotetest.Start(t, key.PublicKey(), func(s remotetest.Session) int {
		bash := exec.Command("bash", "-s", "--", "")
		bash.Stdin, bash.Stderr = strings.NewReader(strings.ReplaceAll(s.Script(), systemd.Agent.Dir(), dir)), s.Stderr
		_ = bash.Run()
		return bash.ProcessState.ExitCode()
	})
	for _, tc := range []struct {
		name     string
		hostKeys []string
		want     int64
	}{
		{"no key", nil, 0},
		{"another's key", []string{sshkey.Bare(key.PublicKey())}, 0},
		{"its key", []string{sshkey.Bare(server.HostKey())}, 7},
	} {
		target := params.SSHTarget{Addresses: []string{server.Target.Host}, HostKeys: tc.hostKeys}
		err := pointRemote(t.Context(), remote.Dialer{Key: key}, target, server.Target.Port, daemonconf.Controllers{Addresses: []string{"a:1"}, Incarnation: 7})
		if got, _ := daemonconf.ReadPointer(dir); got.Incarnation != tc.want || (err == nil) != (tc.want != 0) {
			t.Errorf("%s: got %+v, %v", tc.name, got, err)
		}
	}
}
