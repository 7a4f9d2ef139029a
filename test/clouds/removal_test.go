package clouds

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestAModelWhoseProjectWasDeletedGoesByForce(t *testing.T) {
	s := onOpenStack(t)
	s.Run("add-model", "m")
	s.Run("add-machine")
	id := s.instanceOf("0")
	s.project.remove()
	s.proxy.SetPlan(tokensEnded)

	plain := s.Watch("destroy-model", "m", "--no-prompt")
	plain.Await("Keystone rejects credential")
	harness.Contains(t, s.Run("why"), "its user and project exist", "--force")

	harness.Contains(t, s.Run("destroy-model", "m", "--force", "--no-prompt"), id, "Keystone rejects credential")
	harness.Contains(t, plain.Wait().Stdout, id)
	s.Refused("not found", "status", "-m", "m")
}

func TestTeardownWaitsForAValidCredential(t *testing.T) {
	const waiting, newPassword = "waiting for a valid credential", "the-second-passw0rd"
	s := onOpenStack(t)
	before := s.api.Inventory()
	s.Run("add-model", "m")
	s.Run("add-machine", "-n", "2")
	s.instancesOf(2)
	s.project.setPassword(newPassword)
	s.proxy.SetPlan(tokensEnded)

	teardown := s.Watch("destroy-model", "m", "--no-prompt")
	teardown.Await(waiting)
	said := s.Run("status")
	harness.Contains(t, said, waiting)
	said += s.Crashdump()
	harness.Contains(t, s.Run("why"), waiting, "reeve update-credential")
	said += s.Run("debug-log", "--replay", "--no-tail") + s.Run("engine-report", "--format", "json") + s.Run("credentials", "-c", "c", "--format", "json")

	s.proxy.SetPlan(nil)
	said += s.Refused("Keystone rejects credential", s.updateCredential(s.credential)...)
	s.Run(s.updateCredential(harness.With(s.credential, "password", newPassword))...)
	done := teardown.Wait()
	harness.Equal(t, "the exit code of destroy-model", done.Code, 0)
	harness.Equal(t, "the inventory", s.project.loginWith(t, newPassword).Inventory(), before)

	s.checkUnseen(said+done.Stderr+s.Crashdump(), s.credential.Attributes["password"], newPassword)
}

// checkUnseen looks for secrets in what was said, in the controller's log, and in
// every file of its folder.
func (s site) checkUnseen(said string, secrets ...string) {
	texts := map[string]string{"the commands' output": said, "the log": s.Read(s.Path("daemon.log"))}
	s.Check(filepath.WalkDir(s.Path("controller"), func(path string, _ fs.DirEntry, err error) error {
		texts[path] = s.Read(path)
		return err
	}))
	var forms []string
	for _, secret := range secrets {
		forms = append(forms, secret)
		// Records hold bytes as base64, in which a text can begin at three offsets.
		for offset := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[offset:][:12])))
		}
	}
	for where, text := range texts {
		for _, form := range forms {
			harness.Equal(s.T, "a password is in "+where, strings.Contains(text, form), false)
		}
	}
}

func TestAWedgedServerStopsNoOtherAndForceEscalates(t *testing.T) {
	s := onOpenStack(t)
	s.scenario("a locked one", func(t *testing.T, s openStackSite) {
		s.Run("model-config", "num-provision-workers=1")
		s.Run("add-machine", "-n", "2")
		wedged := s.instancesOf(2)[0]
		s.act(wedged, "lock")
		s.Run("remove-machine", "0", "--no-prompt")
		harness.Contains(t, s.Await("locked", "why", "0"), wedged, "reeve remove-machine 0 --force")

		s.Run("add-machine")
		s.Run("remove-machine", "1", "--no-prompt")
		next := s.instanceOf("2")
		s.awaitGone("1")
		s.awaitServers(wedged, next)

		s.Run("remove-machine", "0", "--force", "--no-prompt")
		s.awaitGone("0")
		harness.Contains(t, s.Run("cloud-resources"), wedged, "locked")
		s.act(wedged, "unlock")
		s.awaitServers(next)
	})
}

func TestManyModelsWithServersAreDestroyedAtOnce(t *testing.T) {
	s, models := onOpenStack(t), 20
	if s.project.real {
		models = 6 // Its one Neutron process takes seconds over each server.
	}
	running := func() []string { return slices.Sorted(maps.Keys(s.Report().Workers["models"].Workers)) }
	idle, before := running(), s.api.Inventory()
	for i := range models {
		s.Run("add-model", fmt.Sprint("m", i))
		s.Run("add-machine")
	}
	// Some are caught as they start.
	s.Eventually("half have a server", func() bool { return len(s.servers()) >= models/2 })

	var commands []func() harness.Result
	for i := range models {
		_, wait := s.Start("destroy-model", fmt.Sprint("m", i), "--no-prompt")
		commands = append(commands, wait)
	}
	for _, wait := range commands {
		if r := wait(); r.Code != 0 {
			t.Errorf("destroy-model: %s", r.Stderr)
		}
	}
	s.Eventually("only the controller's model has workers", func() bool { return slices.Equal(running(), idle) })
	s.Eventually("the inventory is as before", func() bool { return slices.Equal(s.api.Inventory(), before) })
	for name, w := range s.Report().Workers {
		harness.Equal(t, "the last error of "+name, w.LastError, "")
	}
}
