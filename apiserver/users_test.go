package apiserver

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

// says makes a call, and checks that its reply or its error has some text.
func says[P, R any](f *fixture, conn rpc.Caller, m params.Method[P, R], args, want string) string {
	f.t.Helper()
	reply, err := conn.Call(f.t.Context(), methodKey{m.Facade, m.Version, m.Name}.request(strings.ReplaceAll(args, "MODEL", "model-"+f.Entry.UUID)))
	got := string(reply) + describe(err)
	if !strings.Contains(got, want) {
		f.t.Errorf("%s %s: got %s, want %s", m.Name, args, got, want)
	}
	return got
}

const (
	fine   = `{"results":[{}]}`
	bobTag = `{"entities":[{"tag":"user-bob"}]}`
)

func TestLosingAnythingEndsAUsersConnections(t *testing.T) {
	f := newFixture(t)
	admin, bystander := f.dial(f.admin("")), f.dial(f.user("ann", state.Read))
	_, err := rpc.Call(t.Context(), f.agent("0"), params.WriteLog, params.LogBatch{Records: []params.LogRecord{{Level: "INFO"}}})
	statetest.Check(t, err)
	for _, take := range []func(){
		func() {
			says(f, admin, params.ModifyModelAccess, `{"changes":[{"user-tag":"user-bob","model-tag":"MODEL","action":"revoke","access":"read"}]}`, fine)
		},
		func() {
			says(f, admin, params.ModifyControllerAccess, `{"changes":[{"user-tag":"user-bob","action":"revoke","access":"login"}]}`, fine)
		},
		func() { says(f, admin, params.DisableUsers, bobTag, fine) },
		func() { says(f, admin, params.ResetPasswords, bobTag, "secret-key") },
		func() { says(f, admin, params.SetPasswords, `{"changes":[{"tag":"user-bob","password":"new"}]}`, fine) },
	} {
		bob := f.user("bob", state.Write)
		conn, client := f.dial(bob), api.NewClient(bob)
		err := client.StreamLog(t.Context(), url.Values{"replay": {"true"}}, func(params.LogRecord) error { take(); return nil })
		client.Close()
		if <-conn.Done(); !strings.Contains(describe(err), "cut off") {
			t.Errorf("the log stream ended with %v", err)
		}
		if _, err := api.Dial(t.Context(), bob, nil); !strings.HasPrefix(describe(err), "unauthorized access") {
			t.Errorf("logging in again: got %v", err)
		}
		says(f, admin, params.RemoveUsers, bobTag, fine)
	}
	says(f, bystander, params.GetStatus, ``, "applications")
	says(f, f.dial(onTheController(f.user("bob", ""))), params.ListModelSummaries, `{"all":true}`, `{"results":[]}`)
}

func TestNobodyCanShutTheLastSuperuserOut(t *testing.T) {
	f := newFixture(t)
	admin, self := f.dial(f.admin("")), `{"entities":[{"tag":"user-admin"}]}`
	says(f, admin, params.DisableUsers, self, "last superuser")
	says(f, admin, params.ResetPasswords, self, "last superuser")
	says(f, admin, params.RemoveUsers, self, "owns model")
	says(f, admin, params.ModifyControllerAccess, `{"changes":[{"user-tag":"user-admin","action":"revoke","access":"superuser"}]}`, "last superuser")
}

func TestTheFirstPasswordEndsWithItsChangeEvenInAnOutage(t *testing.T) {
	f := newFixture(t)
	admin := f.dial(f.admin(""))
	says(f, admin, params.SetPasswords, `{"changes":[{"tag":"user-admin","password":"chosen"}]}`, fine)
	says(f, admin, params.GetUsers, ``, `"access":"superuser"`) // The connection that changed it goes on.
	statetest.Check(t, worker.Stop(f.controller))
	if _, err := api.Dial(t.Context(), f.admin(""), nil); describe(err) != badLogin {
		t.Errorf("the first password got %v", err)
	}
	says(f, f.dial(f.info("", "user-admin", "chosen")), params.ControllerReport, ``, "here")

	restarted := &server{Config: f.config}
	restarted.loadMonitors()
	if user, _ := restarted.attendance.monitor("admin"); !strings.HasPrefix(user.PasswordHash, "argon2id") {
		t.Errorf("a restarted server would check against %q", user.PasswordHash)
	}
}

func TestAUserSeesAndChangesOnlyWhatIsTheirOwn(t *testing.T) {
	f := newFixture(t)
	bob, reader := f.dial(onTheController(f.user("bob", ""))), f.user("reader", state.Read)
	says(f, bob, params.ListModelSummaries, `{"user-tag":"user-admin"}`, denied)
	says(f, bob, params.GetUsers, `{"entities":[{"tag":"user-admin"}]}`, params.Denied)
	says(f, bob, params.GetControllerAccess, `{"entities":[{"tag":"user-admin"}]}`, params.Denied)
	says(f, bob, params.SetPasswords, `{"changes":[{"tag":"user-admin","password":"mine"}]}`, params.Denied)
	says(f, bob, params.ListCloudResources, ``, `"resources":[]`)
	says(f, bob, params.ListCloudResources, `{"model-tag":"MODEL"}`, denied)
	says(f, bob, params.AwaitRemoval, `{"model-tag":"MODEL"}`, denied)
	says(f, bob, params.AwaitRemoval, ``, denied)
	says(f, bob, params.PlanDestruction, ``, denied)
	says(f, bob, params.ReadAudit, ``, denied)
	says(f, f.dial(onTheController(reader)), params.ReadAudit, `{"model":"`+f.Entry.UUID+`"}`, denied)
	says(f, f.dial(f.user("writer", state.Write)), params.ListSecrets, `{"show-secrets":true}`, denied)
	if got := says(f, f.dial(onTheController(reader)), params.GetModelUsers, `{"entities":[{"tag":"MODEL"}]}`, `"reader"`); strings.Contains(got, "admin") {
		t.Errorf("a reader sees %s", got)
	}
}

func TestNobodyReadsOrUsesAnothersCredential(t *testing.T) {
	f := newFixture(t)
	writer := f.user("bob", state.Write)
	f.changeController(func(tx state.ControllerTx) error {
		err := tx.SetCredential(secret.Box("KEY"), "admin", cloud.Credential{Name: "own", AuthType: "oauth1"})
		_, errUse := tx.UseCredential(f.Entry, state.CredentialID{Owner: "admin", Name: "own"})
		return cmp.Or(err, errUse, tx.SetControllerAccess("bob", state.AddModel, true))
	})
	bob := f.dial(onTheController(writer))
	says(f, bob, params.CredentialContents, `{"include-secrets":true}`, `{"results":[]}`)
	says(f, bob, params.CredentialContents, `{"credentials":[{"cloud-name":"local","credential-name":"own"}],"include-secrets":true}`, "not found")
	says(f, bob, params.CreateModel, `{"name":"m","credential":"cloudcred-local_admin_own"}`, denied)
	says(f, bob, params.CreateModel, `{"name":"m","owner-tag":"user-admin"}`, denied)
	says(f, bob, params.UpdateCredentials, `{"credentials":[{"tag":"cloudcred-local_admin_own"}],"force":true}`, params.Denied)
	says(f, bob, params.RevokeCredentials, `{"credentials":[{"tag":"cloudcred-local_admin_own","force":true}]}`, params.Denied)
	trust := `{"args":[{"application":"db","config":{"trust":"true"}}]}`
	says(f, f.dial(writer), params.SetConfigs, trust, "credential belongs to admin")
	says(f, f.dial(f.admin(f.Entry.UUID)), params.SetConfigs, trust, fine)
}

func TestLogsNeedReadAccessAndUploadsWriteAccess(t *testing.T) {
	f := newFixture(t)
	login, reader := f.user("bob", ""), f.user("reader", state.Read)
	for _, tc := range []struct {
		info       api.Info
		verb, path string
	}{
		{login, http.MethodGet, "/log"}, {f.machine("0"), http.MethodGet, "/log"},
		{reader, http.MethodPost, "/charms"}, {reader, http.MethodPut, "/applications/db/resources/x"},
	} {
		if status, text := f.request(tc.info, tc.verb, tc.path, archive(metadata)); status != http.StatusUnauthorized {
			t.Errorf("%s by %s: got %d, %s", tc.path, tc.info.Tag, status, text)
		}
	}
}

func TestNoPathIsFollowed(t *testing.T) {
	f := newFixture(t)
	writer := f.user("bob", state.Write)
	for _, route := range []string{"PUT /agent-binary", "POST /tools", "GET /agent-binary/..%2fserver.go", "GET /charms?file=../server.go"} {
		verb, path, _ := strings.Cut(route, " ")
		if status, text := f.request(writer, verb, path, nil); status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
			t.Errorf("%s: got %d, %s", route, status, text)
		}
	}
	if status, text := f.request(writer, http.MethodPut, "/applications/db/resources/..%2fx", nil); status != http.StatusBadRequest {
		t.Errorf("a resource named by a path: got %d, %s", status, text)
	}
}

func TestTheAuditLogKeepsItsLatestEntriesWithoutSecrets(t *testing.T) {
	f := newFixture(t)
	admin, bob := f.dial(f.admin("")), f.dial(f.user("bob", state.Write))
	says(f, admin, params.AddUsers, `{"users":[{"username":"cy","password":"hunter2"},{"username":"bob"}]}`, "already exists")
	says(f, bob, params.CreateSecrets, `{"args":[{"label":"x","content":{"data":{"name":"hunter2="}}}]}`, "results")
	says(f, bob, params.SetConfigs, `{"args":[{"application":"db","config":{"port":"81"}}]}`, fine)
	says(f, bob, params.Exec, `{"commands":"login hunter2"}`, denied)
	for query, want := range map[string]string{
		`{"user":"admin"}`:                       `"outcome":"partly-done","error-code":"already exists"`,
		`{"outcome":"refused"}`:                  `"call":"Action.Run","args":{"commands":"login (hidden)"}`,
		`{"model":"` + f.Entry.Label() + `"}`:    `"config":{"port":"81"}}]},"outcome":"done"`,
		`{"since":"2200-01-01T00:00:00Z"}`:       `{"results":[]}`,
		`{"user":"bob","outcome":"partly-done"}`: `{"results":[]}`,
	} {
		if got := says(f, admin, params.ReadAudit, query, want); strings.Contains(got, "hunter2") {
			t.Errorf("a secret is in %s", got)
		}
	}
	audit := state.AuditOf(f.Controller.Scope)
	statetest.Check(t, audit.Trim(t.Context(), 2))
	if left, err := audit.Find(t.Context(), params.AuditQuery{}); len(left) != 2 || left[0].Call != "Action.Run" {
		t.Errorf("got %v, %v", left, err)
	}
}
