package apiserver

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/state/statetest"
)

func secretSamples(f *fixture) []sample {
	return []sample{
		sampleOf(params.CreateSecrets, `{"args":[{"content":{"data":{"token":"YQ=="}},"description":"","label":"api"}]}`),
		sampleOf(params.UpdateSecrets, `{"args":[{"content":{"data":{"token":"Yg=="}},"description":"","existing-label":"api","label":""}]}`),
		sampleOf(params.GrantSecret, `{"applications":["db"],"label":"api","uri":null}`),
		sampleOf(params.ListSecrets, `{"filter":null,"show-secrets":true}`),
		sampleOf(params.RevokeSecret, `{"applications":["never-deployed"],"label":"api","uri":null}`),
		sampleOf(params.RemoveSecrets, `{"args":[{"label":"api"}]}`),
	}
}

func TestAnAgentLearnsNothingOfASecretThatItsUnitMayNotRead(t *testing.T) {
	f := newFixture(t)
	ctx, admin, agent, web := t.Context(), f.dial(f.admin(f.Entry.UUID)), f.agent("1"), params.UnitRef{Unit: "web/0"}
	content := vault.Content{"password": []byte("hunter2")}
	arg := params.CreateSecretArg{SecretFields: params.SecretFields{Label: "api", Content: params.SecretData{Data: content.Base64()}}}
	created, err := rpc.Call(ctx, admin, params.CreateSecrets, params.SecretArgs[params.CreateSecretArg]{Args: []params.CreateSecretArg{arg}})
	statetest.Check(t, err)
	id := strings.TrimPrefix(created.Results[0].Result, vault.Scheme)
	grant := func(application string) {
		statetest.Check(t, firstError(rpc.Call(ctx, admin, params.GrantSecret,
			params.GrantSecretArgs{SecretRef: params.SecretRef{Label: id}, Applications: []string{application}})))
	}
	grant("db")

	for _, unit := range []params.UnitRef{web, {Unit: "db/0"}} {
		_, err = rpc.Call(ctx, agent, params.ReadSecret, params.ReadSecretArgs{UnitRef: unit, Query: vault.Query{ID: id}})
		wantError(t, err, "permission denied")
	}
	_, err = rpc.Call(ctx, agent, params.OwnedSecrets, params.OwnedSecretsArgs{UnitRef: web, ID: id})
	wantError(t, err, "permission denied")
	_, err = rpc.Call(ctx, agent, params.ListSecrets, params.ListSecretsArgs{ShowSecrets: true})
	wantError(t, err, "permission denied")
	guess, err := rpc.Call(ctx, agent, params.SealSecret, params.SealSecretArgs{UnitRef: web, ID: id, Content: content})
	if err != nil || guess.Checksum != "" {
		t.Errorf("a guess got the checksum %q, %v", guess.Checksum, err)
	}

	// Someone who has a copy of the database cannot have its content opened as their own.
	stored := f.Snapshot().SecretContent(id, 1)
	result := hook.Result{Run: hook.Run{Seq: 1, Hook: hook.Hook{Kind: hook.Install}}, Outcome: hook.Done}
	result.Secrets = []hook.SecretChange{{ID: vault.NewID(), NewOwner: "web/0", Content: &stored}}
	verdict, err := rpc.Call(ctx, agent, params.CommitRun, params.CommitRunArgs{UnitRef: web, Result: result})
	if err != nil || !strings.Contains(verdict.Refusal, "cannot read the content") {
		t.Errorf("another secret's content got %+v, %v", verdict, err)
	}

	grant("web")
	reading, err := rpc.Call(ctx, agent, params.ReadSecret, params.ReadSecretArgs{UnitRef: web, Query: vault.Query{ID: id}})
	if err != nil || string(reading.Content["password"]) != "hunter2" {
		t.Errorf("with a grant, got %+v, %v", reading, err)
	}
}
