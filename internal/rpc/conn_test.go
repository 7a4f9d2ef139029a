package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// pipeListener accepts one in-memory connection, so that tests can use synctest.
type pipeListener struct {
	net.Listener
	conn net.Conn
}

func (l *pipeListener) Close() error { return nil }

func (l *pipeListener) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

// serve returns the far end of a connection that handle serves.
func serve(t *testing.T, handle Handler) *websocket.Conn {
	near, far := net.Pipe()
	go http.Serve(&pipeListener{conn: near}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // Ends after one.
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			c := New(ws)
			c.SetReadLimit(1 << 10)
			_ = c.Serve(t.Context(), handle)
		}
	}))
	dialer := websocket.Dialer{NetDial: func(string, string) (net.Conn, error) { return far, nil }}
	ws, response, err := dialer.Dial("ws://127.0.0.1", nil)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	t.Cleanup(func() { ws.Close() })
	return ws
}

func client(t *testing.T, handle Handler) *Conn {
	c := New(serve(t, handle))
	go c.Serve(t.Context(), nil) //nolint:errcheck // Each call reports the end.
	return c
}

func TestEnvelopeOnOneConnection(t *testing.T) {
	ws := serve(t, func(_ context.Context, req Request) (any, error) {
		switch req.Method {
		case "Void":
			return nil, nil
		case "Fail":
			return []int{1}, fault.New(errors.Unauthorized, "permission denied")
		}
		var args struct {
			N     int  `json:"n"`
			Force bool `json:"force,omitempty"`
			Any   any  `json:"any,omitempty"`
		}
		err := Decode(req.Params, &args)
		return args, err
	})
	refusal := func(id int, text string) string {
		return fmt.Sprintf(`{"request-id":%d,"error":%q,"error-code":"bad request","response":{}}`, id, text)
	}
	const malformed = `malformed frame; send one JSON object with "request-id", "type", "version" and "request"`
	const large = "the request is larger than the limit of 1 KiB; send less at a time"
	padding := strings.Repeat("x", 100<<10)
	for _, tc := range []struct{ name, send, want string }{
		{"a void result is an object", `{"request-id":1,"request":"Void"}`, `{"request-id":1,"response":{}}`},
		{"an error has an empty object", `{"request-id":2,"request":"Fail"}`, `{"request-id":2,"error":"permission denied","error-code":"unauthorized access","response":{}}`},
		{"not JSON", `hello`, refusal(0, malformed)},
		{"empty", ``, refusal(0, malformed)},
		{"a list", `[1]`, refusal(0, malformed)},
		{"no method", `{"request-id":3}`, refusal(3, malformed)},
		{"a version as text", `{"request-id":4,"version":"1","request":"E"}`, refusal(4, malformed)},
		{"oversized", `{"type":"T","request-id":5,"params":"` + padding + `"}`, refusal(5, large)},
		{"oversized, keys in any case", `{"Request-Id":6,"params":"` + padding + `"}`, refusal(6, large)},
		{"oversized, id last", `{"params":"` + padding + `","request-id":7}`, refusal(0, large)},
		{"keys in any case", `{"Request-ID":8,"Request":"E","Id":"x","Params":{"N":1,"Force":true,"new":1}}`, `{"request-id":8,"response":{"n":1,"force":true}}`},
		{"missing params", `{"request-id":9,"request":"E"}`, `{"request-id":9,"response":{"n":0}}`},
		{"null params", `{"request-id":9,"version":null,"request":"E","params":null}`, `{"request-id":9,"response":{"n":0}}`},
		{"null fields", `{"request-id":9,"request":"E","params":{"n":null,"force":null}}`, `{"request-id":9,"response":{"n":0}}`},
		{"a large integer", `{"request-id":9,"request":"E","params":{"any":9007199254740993}}`, `{"request-id":9,"response":{"n":0,"any":9007199254740993}}`},
		{"a wrong type", `{"request-id":9,"request":"E","params":{"n":"1"}}`, refusal(9, `field "n" cannot be a JSON string`)},
		{"params as a list", `{"request-id":9,"request":"E","params":[]}`, refusal(9, "expected a JSON object, not a JSON array")},
	} {
		if err := ws.WriteMessage(websocket.TextMessage, []byte(tc.send)); err != nil {
			t.Fatal(tc.name, err)
		}
		if _, got, err := ws.ReadMessage(); string(got) != tc.want {
			t.Errorf("%s: got %s, %v\nwant %s", tc.name, got, err, tc.want)
		}
	}
}

func TestCallsOverlapUpToTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := map[int]chan struct{}{}
		for i := range maxCalls {
			release[i] = make(chan struct{})
		}
		c := client(t, func(_ context.Context, req Request) (any, error) {
			<-release[req.Version]
			return req.Version, nil
		})
		var calls sync.WaitGroup
		for i := range maxCalls {
			calls.Go(func() {
				if got, err := Call(t.Context(), c, params.Method[params.None, int]{Version: i, Name: "M"}, params.None{}); got != i || err != nil {
					t.Errorf("call %d got %d, %v", i, got, err)
				}
			})
			synctest.Wait()
		}
		if _, err := c.Call(t.Context(), Request{Method: "M"}); !errors.Is(err, fault.TryAgain) {
			t.Errorf("one call too many got %v", err)
		}
		for i := range maxCalls {
			close(release[maxCalls-1-i])
			synctest.Wait()
		}
		calls.Wait()
		if _, err := c.Call(t.Context(), Request{Method: "M"}); err != nil {
			t.Errorf("a later call got %v", err)
		}
	})
}

func TestUnreadReplyKeepsItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served atomic.Int64
		ws := serve(t, func(ctx context.Context, _ Request) (any, error) {
			if served.Add(1) > 1 {
				<-ctx.Done()
			}
			return nil, nil
		})
		// The pipe has no buffer, so the first reply is stuck until it is read.
		for range maxCalls {
			_ = ws.WriteJSON(frame{Request: Request{Method: "M"}})
		}
		synctest.Wait()
		_ = ws.WriteJSON(frame{ID: 7, Request: Request{Method: "M"}})
		synctest.Wait()
		if served.Load() != maxCalls {
			t.Errorf("%d calls were served", served.Load())
		}
	})
}

func TestClosingEndsCallsOnBothSides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled atomic.Bool
		c := client(t, func(ctx context.Context, _ Request) (any, error) {
			<-ctx.Done()
			cancelled.Store(true)
			return nil, ctx.Err()
		})
		go func() { synctest.Wait(); c.Close() }()
		for range 2 {
			if _, err := c.Call(t.Context(), Request{Method: "M"}); !errors.Is(err, ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
		if synctest.Wait(); !cancelled.Load() {
			t.Error("the handler was not cancelled")
		}
	})
}

func TestCancelledCallIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := client(t, func(context.Context, Request) (any, error) {
			t.Error("the call was served")
			return json.RawMessage("{}"), nil
		})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := c.Call(ctx, Request{Method: "M"}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		synctest.Wait()
	})
}
