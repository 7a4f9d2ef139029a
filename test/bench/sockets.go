package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/pki"
)

// timeSockets returns what n bare TLS websocket connections take, 64 at a time, with
// both ends in this process and a certificate like a controller's.
func timeSockets(ctx context.Context, n int) (time.Duration, error) {
	ca, err := pki.NewCA("floor")
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	closeLater := func(ws *websocket.Conn) { context.AfterFunc(ctx, func() { ws.Close() }) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			closeLater(ws)
		}
	}))
	if server.TLS, err = ca.ServerTLS("127.0.0.1"); err != nil {
		return 0, err
	}
	server.StartTLS()
	defer server.Close()
	var dialer websocket.Dialer
	if dialer.TLSClientConfig, err = pki.ClientTLS(ca.Cert); err != nil {
		return 0, err
	}

	var dialling errgroup.Group
	dialling.SetLimit(64)
	began := time.Now()
	for range n {
		dialling.Go(func() error {
			ws, response, err := dialer.DialContext(ctx, strings.Replace(server.URL, "https", "wss", 1), nil)
			if err != nil {
				return err
			}
			closeLater(ws)
			return response.Body.Close()
		})
	}
	err = dialling.Wait()
	return time.Since(began), err
}
