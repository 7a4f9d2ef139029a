package apiserver

import (
	"context"
	"encoding/json"
	"net"
	"strconv"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/userdata"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func TestMain(m *testing.M) { statetest.Main(m) }

// fixture is a server with one model, in which db/0 is on machine 0 and web/0
// on machine 1.
type fixture struct {
	*statetest.Model
	t *testing.T
	// owner is t, or else a fuzz target.
	owner   testing.TB
	config  Config
	fake    *providertest.Fake
	cloud   *providertest.Faulty
	address string
	log     *state.Log
	// controller and model keep the scopes published.
	controller, model worker.Worker
}

func idle() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { <-ctx.Done(); return nil })
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := startFixture(t)
	f.t = t
	return f
}

func startFixture(t testing.TB) *fixture {
	f := &fixture{Model: statetest.New(t), owner: t, fake: providertest.NewFake()}
	f.cloud = providertest.NewFaulty(f.fake)
	f.Deploy("db", 1, "provider db sql")
	f.Deploy("web", 1, "requirer db sql")
	f.Provision()

	seed := f.Controller.Seed
	ca, err := pki.NewCA(seed.UUID)
	statetest.Check(t, err)
	f.config = Config{
		Controller: daemonconf.Controller{
			UUID: seed.UUID, Address: "127.0.0.1", CA: ca, SealKey: "KEY", Seed: daemonconf.Seed{ModelUUID: seed.ModelUUID, AdminPasswordHash: seed.AdminPasswordHash},
			Cloud: cloud.Site{Name: "local", Type: "local", Region: "here"},
		},
		Agent: func(_, _, nonce string) (userdata.Agent, error) {
			return userdata.Agent{Seed: daemonconf.Agent{Addresses: []string{f.address}, CACert: ca.Cert, Nonce: nonce}, SHA256: "00", Arch: "amd64"}, nil
		},
		Binary:  "fixture_test.go",
		Sources: &Sources{}, SpoolDir: t.TempDir(),
		Unstored: func() []params.LogRecord { return nil },
		Report:   func(context.Context) worker.Report { return worker.Report{Details: map[string]string{"is": "here"}} },
	}
	f.config.Cluster = cluster.NewView("0", cluster.Roster{f.config.Controller.Member()})
	f.log, err = f.Controller.DB.OpenLog(t.Context(), f.Entry.UUID, state.MaxLogSize)
	statetest.Check(t, err)
	statetest.Own(t, f.config.Sources.Logs.Publish(f.Entry.UUID, f.log, idle()))
	f.controller = statetest.Own(t, f.config.Sources.Controller.Publish(seed.UUID, f.Controller.Scope, idle()))
	statetest.Own(t, f.config.Sources.Cloud.Publish(seed.UUID, f.cloud, idle()))
	f.publishModel()

	// Another process may take the port between the two listens.
	for range 10 {
		probe, err := net.Listen("tcp", "127.0.0.1:0")
		statetest.Check(t, err)
		f.config.Controller.APIPort = probe.Addr().(*net.TCPAddr).Port
		probe.Close()
		if server, err := Start(f.config); err == nil {
			statetest.Own(t, server)
			f.address = "127.0.0.1:" + strconv.Itoa(f.config.Controller.APIPort)
			return f
		}
	}
	t.Fatal("cannot start the server")
	return nil
}

func (f *fixture) publishModel() {
	uuid, sources := f.Entry.UUID, f.config.Sources
	model := Model{ModelScope: f.Scope, Blobs: f.Controller.DB.Blobs(uuid), Archive: f.Controller.DB.Archive(uuid), Agents: sources.Presence.Model(uuid)}
	f.model = statetest.Own(f.owner, sources.Models.Publish(uuid, model, f.Writer))
}

func (f *fixture) publishControllerModel() {
	entry, err := f.Controller.Scope.Snapshot().Model(f.Controller.Seed.ModelUUID)
	statetest.Check(f.t, err)
	writer, scope, err := state.OpenModel(f.t.Context(), f.Controller.Lease, entry)
	statetest.Check(f.t, err)
	statetest.Own(f.t, f.config.Sources.Models.Publish(entry.UUID, Model{ModelScope: scope}, writer))
}

func (f *fixture) info(model, tag, password string) api.Info {
	return api.Info{Addresses: []string{f.address}, CACert: f.config.Controller.CA.Cert, ModelUUID: model, Tag: tag, Password: password}
}

func (f *fixture) admin(model string) api.Info {
	return f.info(model, "user-admin", statetest.AdminPassword)
}

func (f *fixture) machine(id string) api.Info {
	return f.info(f.Entry.UUID, "machine-"+id, statetest.AgentKey(id))
}

func (f *fixture) dial(info api.Info) *api.Conn {
	f.owner.Helper()
	conn, err := api.Dial(f.owner.Context(), info, nil)
	statetest.Check(f.owner, err)
	f.owner.Cleanup(conn.Close)
	return conn
}

// agent returns a machine's connection, once it has said hello.
func (f *fixture) agent(id string) *api.Conn {
	f.t.Helper()
	conn := f.dial(f.machine(id))
	_, err := rpc.Call(f.t.Context(), conn, params.Hello, params.HelloArgs{Boot: "boot-1"})
	statetest.Check(f.t, err)
	return conn
}

// stranger returns a connection on which nobody has logged in.
func (f *fixture) stranger(path string) *rpc.Conn {
	f.t.Helper()
	config, _ := pki.ClientTLS(f.config.Controller.CA.Cert)
	ws, response, err := (&websocket.Dialer{TLSClientConfig: config}).Dial("wss://"+f.address+path, map[string][]string{"Origin": {"https://elsewhere.invalid"}})
	statetest.Check(f.t, err)
	response.Body.Close()
	conn := rpc.New(ws)
	go conn.Serve(f.t.Context(), nil) //nolint:errcheck // Each call reports the end.
	return conn
}

func (m methodKey) request(args string) rpc.Request {
	return rpc.Request{Facade: m.facade, Version: m.version, Method: m.name, Params: json.RawMessage(args)}
}

// describe gives an error as "code: message".
func describe(err error) string {
	if e := params.NewError(err); e != nil {
		return e.Code + ": " + e.Message
	}
	return ""
}

const (
	denied   = "unauthorized access: permission denied"
	badLogin = "unauthorized access: invalid entity name or password"
)
