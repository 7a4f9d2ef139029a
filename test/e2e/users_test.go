package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestAUserGetsOnlyWhatIsGrantedAndBlocksStopASlip(t *testing.T) {
	s := newSite(t, shipped)
	bob := *s.Client
	bob.Env = append(slices.Clone(s.Env), "JUJU_DATA="+s.Path("bob"))
	answer := func(c *harness.Client, input string, code int, want string, args ...string) {
		t.Helper()
		if r := c.Answer(input, args...); r.Code != code || !strings.Contains(r.Stderr, want) {
			t.Fatalf("%v: got %+v", args, r)
		}
	}
	register := strings.Fields(s.Run("add-user", "bob", "Bob Brown"))[1:]
	s.Run("grant", "bob", "read", "m")
	answer(&bob, "one\ntwo", 1, "differ", register...)
	answer(&bob, "hunter2\nhunter2", 0, "can see 1 model", register...)
	answer(&bob, "other", 1, "wrong, used or expired", append(register, "--name", "again")...)
	harness.Equal(t, "whoami", bob.Run("whoami", "--format", "json"), `{"controller":"c","model":"admin/m","user":"bob"}`+"\n")
	bob.Run("status")
	bob.Refused("permission denied", "set-model-constraints", "mem=1G")
	bob.Refused("permission denied", "add-model", "own")
	s.Run("grant", "bob", "write", "m")
	s.Run("grant-cloud", "bob", "add-model", "local")
	bob.Run("set-model-constraints", "mem=1G")
	bob.Run("add-model", "own")
	harness.Contains(t, s.Run("models", "--user", "bob"), "bob/own", "write")
	harness.Contains(t, s.Run("users", "m"), "Bob Brown", "write")
	s.Refused("owns model bob/own", "remove-user", "bob", "-y")
	bob.Run("destroy-model", "own", "--no-prompt")

	answer(&bob, "hunter3", 0, "changed", "change-user-password", "--no-prompt")
	bob.Run("logout")
	answer(&bob, "hunter2", 1, "invalid entity name or password", "login", "-u", "bob")
	answer(&bob, "hunter3", 0, "logged in", "login", "-u", "bob")
	s.Run("disable-user", "bob")
	bob.Refused("invalid entity name or password", "models")
	s.Refused("only copy", "logout")

	s.Run("disable-command", "destroy-model", "in", "production")
	harness.Contains(t, s.Run("disabled-commands"), "destroy-model", "in production")
	s.Refused("operation is blocked", "destroy-model", "m", "--no-prompt", "--force")
	s.Refused("in production", "destroy-controller", "c", "--no-prompt", "--destroy-all-models")
	s.Refused("in production", "kill-controller", "c", "--no-prompt")
	s.Run("enable-destroy-controller")
	s.Run("destroy-model", "m", "--no-prompt")

	harness.Contains(t, s.Run("audit-log", "-m", "m", "--user", "bob"), "ModelConfig.SetModelConstraints", "refused (unauthorized access)", "done")
	if log := s.Run("audit-log", "--format", "json", "--since", "1h", "-n", "0"); strings.Contains(log, "hunter") || !strings.Contains(log, "UserManager.SetPassword") {
		t.Errorf("got %s", log)
	}
}
