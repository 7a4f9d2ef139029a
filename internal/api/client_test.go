package api

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
)

// serve admits every login, and passes the other calls to handle.
func serve(t *testing.T, handle func(*rpc.Conn, rpc.Request) error) Info {
	ca, err := pki.NewCA("test")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			conn := rpc.New(ws)
			_ = conn.Serve(t.Context(), func(_ context.Context, req rpc.Request) (any, error) {
				if req.Method == params.Login.Name {
					return nil, nil
				}
				return nil, handle(conn, req)
			})
		}
	}))
	server.TLS, _ = ca.ServerTLS("127.0.0.1")
	server.StartTLS()
	t.Cleanup(server.Close)
	return Info{Addresses: []string{server.Listener.Addr().String()}, CACert: ca.Cert}
}

func TestClientResendsWithOneKeyUntilItIsAnswered(t *testing.T) {
	keys := make(chan string, 10)
	client := NewClient(serve(t, func(conn *rpc.Conn, req rpc.Request) error {
		switch keys <- req.Key; len(keys) {
		case 1:
			return fault.TryAgain
		case 2:
			conn.Close()
		}
		return errors.NotFound
	}))
	defer client.Close()
	if _, err := rpc.Call(t.Context(), client, params.ModelGet, params.None{}); !errors.Is(err, errors.NotFound) || len(keys) != 3 {
		t.Fatalf("got %v after %d tries", err, len(keys))
	}
	if key := <-keys; key == "" || <-keys != key || <-keys != key {
		t.Error("the tries did not share a key")
	}
}

func TestDialTrustsOnlyTheControllersCA(t *testing.T) {
	info, impostor := serve(t, nil), serve(t, nil)
	impostor.CACert = info.CACert
	if _, err := rpc.Call(t.Context(), NewClient(impostor), params.Ping, params.None{}); !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
	info.Addresses = append(impostor.Addresses, info.Addresses...)
	conn, err := Dial(t.Context(), info, nil)
	if err != nil {
		t.Fatal(err)
	}
	if conn.Close(); conn.address != info.Addresses[1] {
		t.Errorf("connected to %s", conn.address)
	}
}

func TestDialGoesPastAFrozenControllerAndOnFromAStandby(t *testing.T) {
	ca, _ := pki.NewCA("test")
	listen := func(handle http.HandlerFunc) string {
		server := httptest.NewUnstartedServer(handle)
		server.TLS, _ = ca.ServerTLS("127.0.0.1")
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	active := listen(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			ws.Close()
		}
	})
	standby := listen(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(params.ActiveHeader, active)
		http.Error(w, `{"error": "standby", "error-code": "try again"}`, http.StatusServiceUnavailable)
	})
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()

	ws, address, err := dialSocket(t.Context(), Info{Addresses: []string{frozen.Addr().String(), standby}, CACert: ca.Cert}, "/api", nil)
	if err != nil || address != active {
		t.Fatalf("got %s, %v; want %s", address, err, active)
	}
	ws.Close()
}
