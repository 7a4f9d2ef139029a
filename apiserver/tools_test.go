package apiserver

import (
	"encoding/json"
	"testing"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestOnlyATrustedUnitReadsItsModelsCredential(t *testing.T) {
	f := newFixture(t)
	own := state.CredentialID{Owner: state.AdminUser, Name: "own"}
	statetest.Check(t, f.Controller.Scope.Change(t.Context(), func(tx state.ControllerTx) error {
		tx.SetCloud(cloud.Site{Name: "stack", Type: cloud.OpenStack, Region: "one", Endpoint: "https://keystone.invalid/v3", CACertificates: []string{"pem"}})
		for _, name := range []string{"another", own.Name} {
			credential := cloud.Credential{Name: name, AuthType: cloud.UserPass, Attributes: map[string]string{"password": name}}
			if err := tx.SetCredential(secret.Box(f.config.Controller.SealKey), own.Owner, credential); err != nil {
				return err
			}
		}
		entry, err := tx.Model(f.Entry.UUID)
		if err == nil {
			_, err = tx.UseCredential(entry, own)
		}
		return err
	}))
	db, web := f.agent("0"), f.agent("1")
	read := func(conn rpc.Caller, unit, want string) {
		t.Helper()
		spec, err := rpc.Call(t.Context(), conn, params.GetCloudSpec, params.UnitRef{Unit: unit})
		got, _ := json.Marshal(spec)
		if err != nil {
			got = []byte(describe(err))
		}
		if string(got) != want {
			t.Errorf("%s got %s\nwant %s", unit, got, want)
		}
	}
	untrusted := func(app string) string {
		return denied + ": " + app + " is not trusted with the cloud's credential; run `reeve trust " + app + "`"
	}
	read(db, "db/0", untrusted("db"))

	f.Change(func(tx state.ModelTx) error { return tx.SetTrust("db", true) })
	read(db, "db/0", `{"type":"openstack","name":"stack","region":"one","endpoint":"https://keystone.invalid/v3","identity-endpoint":"https://keystone.invalid/v3",`+
		`"credential":{"auth-type":"userpass","attrs":{"password":"own"}},"cacertificates":["pem"]}`)
	read(web, "web/0", untrusted("web"))
	read(web, "db/0", denied)

	f.Change(func(tx state.ModelTx) error { return tx.SetTrust("db", false) })
	read(db, "db/0", untrusted("db"))
}
