package apiserver

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func (f *fixture) changeController(change func(state.ControllerTx) error) {
	f.t.Helper()
	statetest.Check(f.t, f.Controller.Scope.Change(f.t.Context(), change))
}

// user adds one with a level on the fixture's model, and a password that is quick to check.
func (f *fixture) user(name string, level state.Access) api.Info {
	f.t.Helper()
	f.changeController(func(tx state.ControllerTx) error {
		err := tx.AddUser(name, "", "admin", state.Key{PasswordHash: secret.Hash(name)})
		if err != nil || level == "" {
			return err
		}
		return tx.SetModelAccess(name, f.Entry.UUID, level, true)
	})
	return f.info(f.Entry.UUID, "user-"+name, name)
}

func onTheController(info api.Info) api.Info {
	info.ModelUUID = ""
	return info
}

// cast returns every kind of caller, each with its way to the fixture's model.
func (f *fixture) cast() map[string]api.Info {
	other := f.Controller.AddModel(f.t, "other")
	other.Deploy("far", 3)
	other.Provision()
	cast := map[string]api.Info{
		"nobody": f.info(f.Entry.UUID, "", ""), "superuser": f.admin(f.Entry.UUID), "agent": f.machine("0"), "foreign-agent": f.machine("2"),
		"reader": f.user("reader", state.Read), "writer": f.user("writer", state.Write), "admin": f.user("boss", state.Admin),
		"monitor": f.user("monitor", ""),
		"login":   f.user("login", ""), "creator": f.user("creator", ""), "elsewhere": f.user("elsewhere", ""), "disabled": f.user("disabled", state.Admin),
	}
	f.changeController(func(tx state.ControllerTx) error {
		return cmp.Or(tx.SetControllerAccess("creator", state.AddModel, true), tx.SetModelAccess("elsewhere", other.Entry.UUID, state.Admin, true), tx.SetDisabled("disabled", true),
			tx.SetModelAccess("monitor", f.Controller.Seed.ModelUUID, state.Read, true))
	})
	return cast
}

type expectation struct{ scope, caller, stoppedBy string }

func expectationOf(t *testing.T, name string) (expectation, bool) {
	for _, e := range expected {
		if slices.Contains(strings.Fields(e.calls), name) {
			return expectation{e.scope, e.caller, e.stoppedBy}, true
		}
	}
	t.Errorf("%s has no expectation; add one to expected_test.go", name)
	return expectation{}, false
}

func (e expectation) admits(caller string) bool {
	return slices.Contains(strings.Fields(includes[e.caller]), caller)
}

// probe makes a call whose arguments name the model but cannot be decoded. So it
// does nothing, and "bad request" shows that it got as far as its handler.
func (f *fixture) probe(conn rpc.Caller, m method) string {
	args := `[]`
	if m.on == onNamedModels {
		args = fmt.Sprintf(`{"entities":[{"tag":%q}],"models":[{"model-tag":%[1]q}],"changes":[{"model-tag":%[1]q}],"model-tag":%[1]q,
			"entities":1,"models":1,"changes":1,"model-tag":1}`, "model-"+f.Entry.UUID)
	}
	_, err := conn.Call(f.t.Context(), m.request(args))
	return describe(err)
}

const reached = "bad request: bad arguments"

func TestEveryMethodAndRouteAdmitsOnlyWhoIsExpected(t *testing.T) {
	f := newFixture(t)
	for caller, info := range f.cast() {
		for scope, info := range map[string]api.Info{"model": info, "controller": onTheController(info)} {
			mayLogIn := "login monitor creator reader writer admin elsewhere superuser"
			if scope == "model" {
				mayLogIn = "reader writer admin superuser agent"
			}
			conn, err := api.Dial(t.Context(), info, nil)
			if (err == nil) != slices.Contains(strings.Fields(mayLogIn), caller) {
				t.Fatalf("%s logging in to the %s: got %v", caller, scope, err)
			} else if err != nil {
				continue
			}
			_, _ = rpc.Call(t.Context(), conn, params.Hello, params.HelloArgs{Boot: "boot-1"}) // Only an agent can.
			for _, m := range methodTable() {
				e, ok := expectationOf(t, m.facade+"."+m.name)
				got, inScope := f.probe(conn, m), e.scope == scope || e.scope == "any"
				refused := got == denied || strings.HasPrefix(got, "not implemented")
				if ok && (inScope && e.admits(caller) && !strings.HasPrefix(got, reached) || (!inScope || !e.admits(caller)) && !refused) {
					t.Errorf("%s.%s by %s on the %s: got %s", m.facade, m.name, caller, scope, got)
				}
			}
			conn.Close()
		}
		for _, rt := range routeTable() {
			e, ok := expectationOf(t, strings.Replace(rt.pattern, " ", ":", 1))
			verb, path, inModel := strings.Cut(rt.pattern, " /model/{uuid}")
			info := info
			if !inModel {
				verb, path, _ = strings.Cut(rt.pattern, " ")
				info = onTheController(info)
			}
			status, text := f.request(info, verb, path, nil)
			if want := e.admits(caller) || e.caller == "stranger"; ok && (status != http.StatusUnauthorized) != want {
				t.Errorf("%s by %s: got %d, %s", rt.pattern, caller, status, text)
			}
		}
	}
}

// A login that has failed leaves a stranger.
func TestAStrangerCanOnlyLogIn(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"/api", "/model/" + f.Entry.UUID + "/api"} {
		for methods := range slices.Chunk(methodTable(), maxStrangerCalls-1) {
			conn := f.stranger(path)
			_, _ = rpc.Call(t.Context(), conn, params.Login, params.LoginRequest{AuthTag: "user-admin"})
			for _, m := range methods {
				if got := f.probe(conn, m); strings.HasPrefix(got, "not implemented: log in first") == (m.facade == "Admin") {
					t.Errorf("%v on %s: got %s", m.methodKey, path, got)
				}
			}
		}
	}
}

func TestAnAgentActsOnlyForItsOwnUnits(t *testing.T) {
	f := newFixture(t)
	agent, mute := f.agent("0"), f.dial(f.machine("1"))
	for _, m := range methodTable() {
		e, _ := expectationOf(t, m.facade+"."+m.name)
		if got := f.probe(mute, m); m.facade == "Agent" && m.name != params.Hello.Name && !strings.Contains(got, "Agent.Hello first") {
			t.Errorf("%v before a hello: got %s", m.methodKey, got)
		}
		for _, unit := range []string{"web/0", "db/9", "db", ""} {
			if e.caller != "unit's agent" {
				break
			} else if _, err := agent.Call(t.Context(), m.request(`{"unit":"`+unit+`"}`)); describe(err) != denied {
				t.Errorf("%v for %q: got %v", m.methodKey, unit, err)
			}
		}
	}
}

func TestEachBlockStopsWhatIsExpectedAndEachChangeIsAudited(t *testing.T) {
	f := newFixture(t)
	conns := map[bool]rpc.Caller{true: f.dial(f.admin("")), false: f.dial(f.admin(f.Entry.UUID))}
	var sets []string
	for _, kind := range params.BlockTypes() {
		sets = append(sets, kind.CommandSet())
		f.changeController(func(tx state.ControllerTx) error {
			return cmp.Or(tx.SetBlock(f.Entry.UUID, kind, "mind", true), tx.SetBlock(f.Controller.Seed.ModelUUID, kind, "mind", true))
		})
		for _, m := range methodTable() {
			e, ok := expectationOf(t, m.facade+"."+m.name)
			if got := f.probe(conns[e.scope == "controller"], m); ok && strings.HasPrefix(got, "operation is blocked: ") != slices.Contains(sets, e.stoppedBy) {
				t.Errorf("%v with %v disabled: got %s", m.methodKey, sets, got)
			}
		}
		for _, rt := range routeTable() {
			e, _ := expectationOf(t, strings.Replace(rt.pattern, " ", ":", 1))
			if verb, path, ok := strings.Cut(rt.pattern, " /model/{uuid}"); ok {
				if _, text := f.request(f.admin(f.Entry.UUID), verb, path, nil); strings.Contains(text, "operation is blocked") != slices.Contains(sets, e.stoppedBy) {
					t.Errorf("%s with %v disabled: got %s", rt.pattern, sets, text)
				}
			}
		}
	}
	log, err := rpc.Call(t.Context(), conns[true], params.ReadAudit, params.AuditQuery{Outcome: params.AuditRefused})
	statetest.Check(t, err)
	calls := []string{"POST /charms"}
	for _, m := range methodTable() {
		if e, _ := expectationOf(t, m.facade+"."+m.name); e.stoppedBy != "" {
			calls = append(calls, m.facade+"."+m.name)
		}
	}
	for _, name := range calls {
		if !slices.ContainsFunc(log.Results, func(e params.AuditEntry) bool { return e.Call == name && e.User == "admin" }) {
			t.Errorf("the refusal of %s is not in the audit log", name)
		}
	}
}
