package apiserver

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestOnlyAControllerAdministratorMayUploadAnAgentBinary(t *testing.T) {
	f := newFixture(t)
	for _, info := range []api.Info{f.user("boss", state.Admin), f.user("bob", state.Write), f.user("cy", ""), f.machine("0"), f.info(f.Entry.UUID, "", "")} {
		if status, text := f.request(info, http.MethodPost, "/agent-binary", []byte("x")); status != http.StatusUnauthorized {
			t.Errorf("%s: got %d, %s", info.Tag, status, text)
		}
	}
	if _, text := f.request(f.admin(f.Entry.UUID), http.MethodPost, "/agent-binary", []byte("x")); !strings.Contains(text, "not a Linux build of Reeve") {
		t.Errorf("an administrator's file was not looked at: %s", text)
	}
	if n := f.Controller.Scope.Snapshot().Builds(); n != 0 {
		t.Errorf("%d builds were stored", n)
	}
}

func TestANewMachineGetsTheBuildThatItsUserDataNames(t *testing.T) {
	f := newFixture(t)
	content, path, nonce := strings.Repeat("an older build ", 50_000), filepath.Join(t.TempDir(), "reeve"), secret.New()
	statetest.Check(t, os.WriteFile(path, []byte(content), 0o600))
	statetest.Check(t, state.LibraryOf(f.Controller.Scope).Add(t.Context(), builds.Build{SHA256: "ab", Size: int64(len(content))}, path))
	f.Change(func(tx state.ModelTx) error {
		id, err := tx.AddMachine(state.NewMachine{})
		if err == nil {
			_, err = tx.BeginStart(id, "token", secret.Hash(nonce))
		}
		return err
	})
	if status, got := f.request(f.info(f.Entry.UUID, "machine-2", nonce), http.MethodGet, "/agent-binary?sha256=ab", nil); got != content {
		t.Errorf("got %d, with %d bytes: %.100s", status, len(got), got)
	}
}
