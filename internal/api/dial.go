// Package api connects to a controller: it dials, logs in, and for the command
// line sees calls through a controller's short absences.
package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/version"
)

// ErrUnreachable means that no controller answered.
const ErrUnreachable = errors.ConstError("cannot reach the controller")

const (
	dialTimeout  = 10 * time.Second
	loginTimeout = 30 * time.Second
)

// Info says where to connect, and as whom.
type Info struct {
	// Addresses are host:port pairs, tried in order.
	Addresses []string
	CACert    string
	// ModelUUID is empty for a connection to the controller itself.
	ModelUUID string
	Tag       string
	Password  string
	// Nonce enrols a new machine's Password.
	Nonce string
}

// path returns the route with the given last element, in the right scope.
func (info Info) path(last string) string {
	if info.ModelUUID == "" {
		return "/" + last
	}
	return "/model/" + info.ModelUUID + "/" + last
}

// Conn is a connection that has logged in.
type Conn struct {
	*rpc.Conn
	address string
	served  chan struct{}
}

// Dial connects and logs in. handle serves the controller's own calls, and may
// be nil.
func Dial(ctx context.Context, info Info, handle rpc.Handler) (*Conn, error) {
	ws, address, err := dialSocket(ctx, info, info.path("api"), nil)
	if err != nil {
		return nil, err
	}
	if handle == nil {
		handle = func(context.Context, rpc.Request) (any, error) { return nil, errors.NotImplemented }
	}
	c := &Conn{Conn: rpc.New(ws), address: address, served: make(chan struct{})}
	go func() {
		defer close(c.served)
		_ = c.Serve(context.WithoutCancel(ctx), handle) // Each call reports the end.
	}()

	loginCtx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	_, err = rpc.Call(loginCtx, c, params.Login, params.LoginRequest{
		AuthTag: info.Tag, Credentials: info.Password, Nonce: info.Nonce, ClientVersion: version.Juju,
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%w at %s: no answer to the login in %v", ErrUnreachable, address, loginTimeout)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection and its goroutines.
func (c *Conn) Close() {
	c.Conn.Close()
	<-c.served
}

// KeepAlive pings until ctx ends or the controller fails to answer in time, so
// that a frozen or cut-off controller is noticed. It returns the reason.
func (c *Conn) KeepAlive(ctx context.Context, every time.Duration) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.Done():
			return rpc.ErrClosed
		case <-time.After(every):
		}
		// The timer, unlike a context, also ends a ping that cannot be written.
		giveUp := time.AfterFunc(dialTimeout, c.Conn.Close)
		_, err := rpc.Call(ctx, c, params.Ping, params.None{})
		if !giveUp.Stop() {
			return fault.New(rpc.ErrClosed, "the controller at %s stopped answering", c.address)
		} else if err != nil {
			return err
		}
	}
}

// dialSocket opens a websocket on the first address that answers.
func dialSocket(ctx context.Context, info Info, path string, header http.Header) (*websocket.Conn, string, error) {
	tlsConfig, err := pki.ClientTLS(info.CACert)
	if err != nil {
		return nil, "", err
	}
	dialer := websocket.Dialer{TLSClientConfig: tlsConfig, HandshakeTimeout: dialTimeout}
	failure := fault.New(ErrUnreachable, "no address of the controller is known")
	for _, address := range info.Addresses {
		ws, response, err := dialer.DialContext(ctx, "wss://"+address+path, header)
		if response != nil {
			defer response.Body.Close()
		}
		switch {
		case err == nil:
			return ws, address, nil
		case ctx.Err() != nil:
			return nil, "", ctx.Err()
		case response != nil:
			return nil, "", httpError(response)
		}
		failure = fmt.Errorf("%w at %s: %w", ErrUnreachable, address, fault.Root(err))
	}
	return nil, "", failure
}
