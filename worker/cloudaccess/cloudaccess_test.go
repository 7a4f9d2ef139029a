package cloudaccess_test

import (
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker/cloudaccess"
	"github.com/reeve-project/reeve/worker/dependency"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestEachUpdateOpensTheCloudAfresh(t *testing.T) {
	c := statetest.NewController(t)
	var opened string
	cfg := cloudaccess.Config{
		Controller: c.Scope, Credential: state.CredentialID{Owner: state.AdminUser, Name: "me"}, Box: secret.Box(secret.New()),
		Open: func(site cloud.Site, credential cloud.Credential) (provider.Provider, error) {
			opened = site.Endpoint + credential.Attributes["password"]
			return providertest.NewFake(), nil
		},
	}
	setPassword := func(tx state.ControllerTx) error {
		return tx.SetCredential(cfg.Box, state.AdminUser, cloud.Credential{Name: "me", Attributes: map[string]string{"password": "p"}})
	}
	w, reached := cloudaccess.Start(cfg)
	for _, step := range []struct {
		name   string
		change func(state.ControllerTx) error
		want   string
	}{
		{"the credential is added", setPassword, "p"},
		{"it is stored again, since the cloud may take it now", setPassword, "p"},
		{"the cloud moves", func(tx state.ControllerTx) error { tx.SetCloud(cloud.Site{Endpoint: "there "}); return nil }, "there p"},
		{"the credential is removed", func(tx state.ControllerTx) error { return tx.RemoveCredential(cfg.Credential, true) }, ""},
	} {
		statetest.Check(t, c.Scope.Change(t.Context(), step.change))
		if err := w.Wait(); !errors.Is(err, dependency.ErrBounce) {
			t.Fatalf("%s: the worker ended with %v", step.name, err)
		}
		opened = ""
		if w, reached = cloudaccess.Start(cfg); opened != step.want {
			t.Errorf("%s: opened with %q", step.name, opened)
		}
	}
	statetest.Own(t, w)
	if _, err := reached.Instances(t.Context(), ""); !errors.Is(err, provider.ErrCredential) {
		t.Errorf("with no credential, got %v", err)
	}
}
