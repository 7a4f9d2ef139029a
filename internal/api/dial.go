// Package api connects to a controller: it dials, logs in, and for the command
// line sees calls through a controller's short absences.
package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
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
	// Direct has a standby send the caller on, and not pass its calls along.
	Direct bool
	// Learn, if it is set, is told after each login which address answered, and all
	// that the controllers have.
	Learn func(answered string, all []string)
	// Accept, if it is set, may refuse the controller that has answered, by its incarnation.
	Accept func(answered string, incarnation int64) error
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
	header := http.Header{}
	if info.Direct {
		header.Set(params.DirectHeader, "1")
	}
	ws, address, err := dialSocket(ctx, info, info.path("api"), header)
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
	result, err := rpc.Call(loginCtx, c, params.Login, params.LoginRequest{
		AuthTag: info.Tag, Credentials: info.Password, Nonce: info.Nonce, ClientVersion: version.Juju,
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%w at %s: no answer to the login in %v", ErrUnreachable, address, loginTimeout)
	} else if err == nil && info.Accept != nil {
		err = info.Accept(address, result.Incarnation)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	if info.Learn != nil {
		info.Learn(address, addressesOf(result.Servers))
	}
	return c, nil
}

func addressesOf(servers [][]params.HostPort) (addresses []string) {
	for _, a := range slices.Concat(servers...) {
		addresses = append(addresses, net.JoinHostPort(a.Value, strconv.Itoa(a.Port)))
	}
	return addresses
}

// Close ends the connection and its goroutines.
func (c *Conn) Close() {
	c.Conn.Close()
	<-c.served
}

// whileAlive returns a context that ends if the controller stops answering. A transfer
// cannot tell by itself whether that has frozen, or is slow.
func (c *Conn) whileAlive(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() { cancel(c.KeepAlive(ctx, dialTimeout)) }()
	return ctx, func() { cancel(nil) }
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
