package apiserver

import (
	"cmp"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestFaultyTableFailsAtStartUp(t *testing.T) {
	ping := rpcMethod(params.Ping, loggedIn, onConnection, (*call).ping)
	for want, table := range map[string][]method{
		"Pinger.Ping has no access rule":                          {rpcMethod(params.Ping, 0, onConnection, (*call).ping)},
		"Admin.Login has no access rule":                          {rpcMethod(params.Login, anyone, 0, (*call).login)},
		"Pinger.Ping is listed twice":                             {ping, ping},
		"Agent.ReadBag must be checked against a unit exactly if": {rpcMethod(params.ReadBag, machineAgent, onOwnMachine, (*call).readBag)},
	} {
		if _, err := indexMethods(table); !strings.Contains(describe(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := new(server).newMux([]route{{pattern: "GET /new"}}); err == nil {
		t.Error("a route with no rule was accepted")
	}
}

func TestLoginErrors(t *testing.T) {
	f := newFixture(t)
	model, other := f.Entry.UUID, "00000000-0000-4000-8000-000000000000"
	for name, info := range map[string]api.Info{
		"a wrong password":              f.info("", "user-admin", "x"),
		"no password":                   f.info("", "user-admin", ""),
		"an unknown user":               f.info("", "user-bob", ""),
		"a name, not a tag":             f.info("", "admin", statetest.AdminPassword),
		"a unit":                        f.info(model, "unit-db-0", statetest.AgentKey("0")),
		"another machine's key":         f.info(model, "machine-0", statetest.AgentKey("1")),
		"an unknown machine":            f.info(model, "machine-9", ""),
		"a machine with no model":       f.info("", "machine-0", statetest.AgentKey("0")),
		"a machine in an unknown model": f.info(other, "machine-0", statetest.AgentKey("0")),
		"a stranger probing for models": f.info(other, "user-admin", "x"),
	} {
		if _, err := api.Dial(t.Context(), info, nil); describe(err) != badLogin {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := api.Dial(t.Context(), f.admin(other), nil); !strings.HasPrefix(describe(err), "model not found") {
		t.Errorf("an unknown model: got %v", err)
	}
	again := params.LoginRequest{AuthTag: "user-admin", Credentials: statetest.AdminPassword}
	if _, err := rpc.Call(t.Context(), f.agent("0"), params.Login, again); !errors.Is(err, errors.BadRequest) {
		t.Errorf("a second login: got %v", err)
	}
	again.Nonce = strings.Repeat("x", maxLoginFrame)
	if _, err := rpc.Call(t.Context(), f.stranger("/api"), params.Login, again); !strings.Contains(describe(err), "limit of 64 KiB") {
		t.Errorf("a large login: got %v", err)
	}
}

func TestNonceEnrolsOneKey(t *testing.T) {
	f := newFixture(t)
	nonce, key := secret.New(), secret.New()
	f.Change(func(tx state.ModelTx) error {
		id, errAdd := tx.AddMachine(state.NewMachine{})
		tags, err := tx.BeginStart(id, "token", secret.Hash(nonce))
		tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "i"})
		return cmp.Or(errAdd, err)
	})
	for _, tc := range []struct{ name, key, nonce, want string }{
		{"no nonce", key, "", badLogin},
		{"a wrong nonce", key, secret.New(), badLogin},
		{"a weak key", "short", nonce, badLogin},
		{"the first key", key, nonce, ""},
		{"the same again", key, nonce, ""},
		{"a second key", secret.New(), nonce, badLogin},
		{"the nonce as a key", nonce, nonce, badLogin},
		{"the key alone", key, "", ""},
	} {
		login := params.LoginRequest{AuthTag: "machine-2", Credentials: tc.key, Nonce: tc.nonce}
		if _, err := rpc.Call(t.Context(), f.stranger("/model/"+f.Entry.UUID+"/api"), params.Login, login); describe(err) != tc.want {
			t.Errorf("%s: got %v", tc.name, err)
		}
	}
}

func TestAgentReadsOnlyItsOwnRelationsAndCharm(t *testing.T) {
	f := newFixture(t)
	f.Deploy("other", 1)
	f.Provision()
	id := f.Relate("db", "web")
	f.RunHooks()
	db, other := f.agent("0"), f.agent("2")
	for _, tc := range []struct {
		conn        *api.Conn
		unit, owner string
		relation    int
		want        string
	}{
		{db, "db/0", "web/0", id, ""},
		{db, "db/0", "db", id, denied},
		{other, "other/0", "web/0", id, denied},
		// ops knows a relation that has just gone by these words.
		{db, "db/0", "web/0", id + 1, "not found: relation not found"},
	} {
		args := params.ReadBagArgs{UnitRef: params.UnitRef{Unit: tc.unit}, Relation: tc.relation, Owner: tc.owner}
		if _, err := rpc.Call(t.Context(), tc.conn, params.ReadBag, args); describe(err) != tc.want {
			t.Errorf("%+v: got %v", args, err)
		}
	}
	if _, err := rpc.Call(t.Context(), db, params.ReadCharm, params.ReadCharmArgs{UnitRef: params.UnitRef{Unit: "db/0"}, URL: "local:web-0"}); describe(err) != denied {
		t.Errorf("another's charm: got %v", err)
	}
}

func TestAKeptMachinesOpenConnectionIsDismissed(t *testing.T) {
	f := newFixture(t)
	conn := f.agent("0")
	f.Change(func(tx state.ModelTx) error { return removeMachine(tx, "0", state.Force{Forced: true}, true) })
	_, errUpdate := rpc.Call(t.Context(), conn, params.NextUpdate, params.None{})
	_, errLog := rpc.Call(t.Context(), conn, params.WriteLog, params.LogBatch{})
	if !errors.Is(errUpdate, fault.Dismissed) || !errors.Is(errLog, fault.Dismissed) {
		t.Errorf("got %v and %v", errUpdate, errLog)
	}
}
