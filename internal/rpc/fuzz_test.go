package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

// FuzzFrames checks that no frame keeps the next from being answered.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, `{"request-id":-1}`, `{"request-id":1,"response":{}}`, `{"request-id":1,"request":"a","params":{"n":"x"}}`,
		`{"REQUEST-ID":2,"request":"a","params":` + strings.Repeat("[", 300),
	} {
		f.Add([]byte(seed))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			conn := New(ws)
			conn.SetReadLimit(256)
			_ = conn.Serve(r.Context(), func(_ context.Context, req Request) (any, error) {
				var args struct{ N int }
				return req.Method, Decode(req.Params, &args)
			})
		}
	}))
	defer server.Close()
	ws, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http"), nil)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	defer ws.Close()
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, message := range [][]byte{data, []byte(`{"request-id":7,"request":"next"}`)} {
			if err := ws.WriteMessage(websocket.TextMessage, message); err != nil {
				t.Fatal(err)
			}
		}
		for reply := (frame{}); string(reply.Response) != `"next"`; {
			reply = frame{}
			if err := ws.ReadJSON(&reply); err != nil || reply.Response == nil {
				t.Fatalf("got %+v, %v", reply, err)
			}
		}
	})
}

// The fast decoder must accept nothing that encoding/json refuses, and read the same values.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"N":1,"n":2,"name":"\ud800","ANY":[1e400,{"a":12345678901234567890}]}`, `{"number":"1"}`, `{"number":"x"}`, `null`,
		`{"data":"YQ==","list":[1,null],"list":[2],"set":{"a":null},"next":{"raw":[ 1 ]}}`, `{"n":1.0}`, "{\"name\":\"\xff\"}",
	} {
		f.Add([]byte(seed))
	}
	type args struct {
		N      int
		Name   string `json:"name"`
		Any    any
		Number json.Number
		Data   []byte
		List   []*int
		Set    map[string]string
		Raw    json.RawMessage
		Next   *args
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return // The frame around it would have been refused.
		}
		var got, want args
		reference := json.NewDecoder(bytes.NewReader(data))
		reference.UseNumber()
		if gotErr, wantErr := Decode(data, &got), reference.Decode(&want); (gotErr == nil) != (wantErr == nil) {
			t.Fatalf("got error %v, want %v", gotErr, wantErr)
		} else if gotErr == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
