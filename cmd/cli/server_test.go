package cli

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
)

// server plays the API of a current controller "demo", which has a model "web".
type server struct {
	store *clientstore.Store

	mu       sync.Mutex
	handlers map[string]rpc.Handler
	calls    []rpc.Request
}

func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{store: sandbox(t, nil), handlers: map[string]rpc.Handler{}}
	ca, err := pki.NewCA("demo")
	check(t, err)
	listener := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = rpc.New(ws).Serve(t.Context(), s.handle)
		}
	}))
	listener.TLS, err = ca.ServerTLS("127.0.0.1")
	check(t, err)
	listener.StartTLS()
	t.Cleanup(listener.Close)
	addController(t, s.store, "demo", ca.Cert, listener.Listener.Addr().String())

	reply(s, params.Login, params.LoginResult{})
	reply(s, params.Ping, params.None{})
	reply(s, params.ModelGet, params.ModelConfig{Config: map[string]params.ConfigValue{"mode": {Value: "requires-prompts"}}})
	s.setLife("alive")
	return s
}

const webUUID = "0e2f3a52-8c1d-4b6e-9a57-3d1c2b4a5f60"

func (s *server) setLife(life string) {
	web := params.ModelSummary{ModelDetails: params.ModelDetails{Name: "web", UUID: webUUID, OwnerTag: "user-admin", Life: life}}
	reply(s, params.ListModelSummaries, resultsOf(params.Result[params.ModelSummary]{Result: &web}))
}

func resultsOf[T any](items ...T) params.Results[T] { return params.Results[T]{Results: items} }

func (s *server) handle(ctx context.Context, req rpc.Request) (any, error) {
	s.mu.Lock()
	s.calls = append(s.calls, req)
	handler := s.handlers[req.Method]
	s.mu.Unlock()
	if handler == nil {
		return nil, errors.Errorf("unexpected call of %s", req.Method)
	}
	return handler(ctx, req)
}

func on[P, R any](s *server, m params.Method[P, R], answer func(context.Context, P) (R, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[m.Name] = func(ctx context.Context, req rpc.Request) (any, error) {
		var args P
		if err := rpc.Decode(req.Params, &args); err != nil {
			return nil, err
		}
		return answer(ctx, args)
	}
}

func reply[P, R any](s *server, m params.Method[P, R], result R) {
	on(s, m, func(context.Context, P) (R, error) { return result, nil })
}

func refuse[P, R any](s *server, m params.Method[P, R], err error) {
	on(s, m, func(context.Context, P) (none R, _ error) { return none, err })
}

// sent returns the arguments of a method's calls since it was last asked.
func (s *server) sent(method string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var args []string
	s.calls = slices.DeleteFunc(s.calls, func(req rpc.Request) bool {
		if req.Method == method {
			args = append(args, string(req.Params))
		}
		return req.Method == method
	})
	return strings.Join(args, "\n")
}

// ends runs a command, and checks its exit code and that stderr has each text.
func ends(t *testing.T, stdin, line string, wantCode int, wantTexts ...string) (stdout string) {
	t.Helper()
	code, stdout, stderr := reeve(stdin, line)
	if code != wantCode || slices.ContainsFunc(wantTexts, func(text string) bool { return !strings.Contains(stderr, text) }) {
		t.Errorf("%s: exit %d, stderr %q; want exit %d and %q", line, code, stderr, wantCode, wantTexts)
	}
	return stdout
}
