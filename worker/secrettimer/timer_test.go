package secrettimer

import (
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestAnEarlierExpiryIsNotHeldUpByALaterOne(t *testing.T) {
	m := statetest.New(t)
	m.Deploy("db", 1)
	m.Provision()
	m.Elect("db/0")
	m.RunHooks()
	statetest.Own(t, Start(m.Scope))
	add := func(after time.Duration) string {
		id := vault.NewID()
		m.Change(func(tx state.ModelTx) error {
			change := hook.SecretChange{ID: id, NewOwner: "db/0", Content: &vault.Sealed{}, Update: vault.Update{Expires: time.Now().Add(after)}}
			run := hook.Run{Seq: tx.Progress("db/0").Seq + 1, Hook: hook.Hook{Kind: hook.UpdateStatus}}
			return tx.CommitRun("db/0", hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Secrets: []hook.SecretChange{change}}})
		})
		return id
	}
	add(time.Hour)
	soon := add(20 * time.Millisecond)
	statetest.Await(t, m.Scope, "secret-expired is owed", func(m state.Model) bool {
		run, _ := statetest.Owed(m, "db/0")
		return run.Hook == hook.Hook{Kind: hook.SecretExpired, Secret: hook.Secret{ID: soon, Revision: 1}}
	})
	if ran := m.RunHooks(); len(ran) != 1 {
		t.Errorf("ran %q, want that hook alone", ran)
	}
}
