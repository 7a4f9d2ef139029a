package apiserver

import (
	"cmp"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestOnlySuperusersChangeTheControllersOwnModel(t *testing.T) {
	f := newFixture(t)
	f.publishControllerModel()
	own, admin := f.Controller.Seed.ModelUUID, f.dial(f.admin(""))
	ann := f.dial(onTheController(f.user("ann", "")))
	for level, want := range map[string]string{"read": fine, "write": "grant ann superuser", "admin": "grant ann superuser"} {
		says(f, admin, params.ModifyModelAccess, `{"changes":[{"user-tag":"user-ann","model-tag":"model-`+own+`","action":"grant","access":"`+level+`"}]}`, want)
	}

	// Its owner keeps nothing by owning it.
	f.changeController(func(tx state.ControllerTx) error { return tx.SetControllerAccess("ann", state.Superuser, true) })
	says(f, admin, params.ModifyControllerAccess, `{"changes":[{"user-tag":"user-admin","action":"revoke","access":"superuser"}]}`, fine)
	owner := f.dial(f.admin(own))
	says(f, owner, params.ModelGet, ``, "authorized-keys")
	says(f, owner, params.ModelSet, `{"config":{"cloudinit-userdata":"postruncmd: [id]"}}`, denied)

	// The calls that are served in an outage follow a change of rank too.
	says(f, admin, params.ControllerReport, ``, denied)
	says(f, ann, params.ControllerReport, ``, "here")
}

func TestAnOrdinaryAgentIsNotGivenTheControllersSecrets(t *testing.T) {
	f := newFixture(t)
	says(f, f.agent("0"), params.Join, ``, denied)
}

func TestAReaderSeesNoPasswordInAModelsSettings(t *testing.T) {
	f := newFixture(t)
	writer, reader := f.dial(f.user("writer", state.Write)), f.dial(f.user("reader", state.Read))
	says(f, writer, params.ModelSet, `{"config":{"http-proxy":"http://me:hunter2@proxy.invalid:3128","apt-https-proxy":"me:a@hunter2@proxy.invalid",
		"apt-mirror":"https://hunter2@mirror.invalid/ubuntu","cloudinit-userdata":"password: hunter2"}}`, "{}")
	says(f, writer, params.ModelGet, ``, "http://me:hunter2@proxy.invalid:3128")

	const masked = `"http://(hidden)@proxy.invalid:3128"`
	watcher, err := rpc.Call(t.Context(), reader, params.WatchModel, params.None{})
	statetest.Check(t, err)
	deltas, err := reader.Call(t.Context(), rpc.Request{Facade: params.NextDeltas.Facade, Version: params.NextDeltas.Version, Method: params.NextDeltas.Name, Object: watcher.ID})
	statetest.Check(t, err)
	for _, got := range []string{says(f, reader, params.ModelGet, ``, "http-proxy"), string(deltas)} {
		if strings.Contains(got, "hunter2") || !strings.Contains(got, masked) {
			t.Errorf("a reader sees %.300s", got)
		}
	}
}

func TestAModelsAuditLogSaysNothingOfOtherModels(t *testing.T) {
	f := newFixture(t)
	other := f.Controller.AddModel(t, "hush").Entry.UUID
	admin, boss := f.dial(f.admin("")), f.dial(onTheController(f.user("boss", state.Admin)))
	f.user("bob", "")
	grant := `{"user-tag":"user-bob","model-tag":"MODEL","action":"grant","access":"read"}`
	says(f, admin, params.ModifyModelAccess, `{"changes":[`+grant+`,`+strings.Replace(grant, "MODEL", "model-"+other, 1)+`]}`, `[{},{}]`)
	query := `{"model":"` + f.Entry.UUID + `"}`
	says(f, admin, params.ReadAudit, query, "hush")
	if got := says(f, boss, params.ReadAudit, query, "ModifyModelAccess"); strings.Contains(got, "hush") || strings.Contains(got, other) {
		t.Errorf("the admin of one model sees %s", got)
	}
}

func TestAFloodPushesOnlyItsOwnEntriesOutOfTheAuditLog(t *testing.T) {
	f := newFixture(t)
	says(f, f.dial(f.admin(f.Entry.UUID)), params.ModelSet, `{"config":{"test-mode":true}}`, "{}")
	bob := f.dial(onTheController(f.user("bob", "")))
	for range 5 {
		says(f, bob, params.SetPasswords, ``, "results")
	}
	says(f, bob, params.AddUsers, ``, denied)
	audit := state.AuditOf(f.Controller.Scope)
	errTrim := audit.Trim(t.Context(), 3)
	left, err := audit.Find(t.Context(), params.AuditQuery{})
	if cmp.Or(errTrim, err) != nil || len(left) != 3 || left[0].Call != "UserManager.AddUser" || left[2].User != "admin" {
		t.Errorf("got %v, %v, %v", left, errTrim, err)
	}
}

// Each item is answered in full, so a small call could ask for a vast answer.
func TestAListInACallIsBounded(t *testing.T) {
	f := newFixture(t)
	reader := f.dial(f.user("reader", state.Read))
	for items, want := range map[int]string{10_000: "", 10_001: "quota limit exceeded"} {
		args := `{"entities":{"entities":[` + strings.Repeat(`{"tag":""},`, items-1) + `null]}}`
		_, err := reader.Call(t.Context(), methodKey{params.ListKeys.Facade, params.ListKeys.Version, params.ListKeys.Name}.request(args))
		if code, _, _ := strings.Cut(describe(err), ":"); code != want {
			t.Errorf("%d items: got %v", items, err)
		}
	}
}
