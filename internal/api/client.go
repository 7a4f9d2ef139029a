package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// patience is how long a client goes on trying a controller that is there but
// not ready, or that it has lost.
const patience = 30 * time.Second

// IsOutage reports whether a call got no answer, or only "try again".
func IsOutage(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, rpc.ErrClosed) || errors.Is(err, fault.TryAgain)
}

// Client is a user's connection, for use with rpc.Call from one goroutine. It
// sends a call again, with the same key, if the controller says to try again
// or the connection breaks, so a restart is no error and doubles no change.
type Client struct {
	info Info
	conn *Conn
	// reached is set once the controller has answered. Until then a failure to
	// dial is reported at once: most likely the controller is not running.
	reached bool
}

// NewClient returns a client that connects when it is first used.
func NewClient(info Info) *Client { return &Client{info: info} }

// Close ends the connection, if there is one.
func (c *Client) Close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// Call implements rpc.Caller.
func (c *Client) Call(ctx context.Context, req rpc.Request) (reply json.RawMessage, err error) {
	err = c.persist(ctx, func(conn *Conn) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go conn.KeepAlive(ctx, dialTimeout) //nolint:errcheck // It fails the call by closing conn.
		reply, err = conn.Call(ctx, req)
		return err
	})
	return reply, err
}

// persist runs use on a live connection until it gets a real answer.
func (c *Client) persist(ctx context.Context, use func(*Conn) error) error {
	backoff := worker.Backoff{Min: 20 * time.Millisecond, Max: 500 * time.Millisecond}
	var troubleBegan time.Time
	for n := 1; ; n++ {
		var err error
		began := time.Now()
		if c.conn == nil {
			c.conn, err = Dial(ctx, c.info, nil)
		}
		c.reached = c.reached || !errors.Is(err, ErrUnreachable)
		served := err == nil
		if served {
			err = use(c.conn)
		}
		if errors.Is(err, rpc.ErrClosed) || errors.Is(err, ErrUnreachable) {
			c.Close()
		}
		if !c.reached || !IsOutage(err) {
			return err
		}
		// A call that was served for long has met new trouble, and not the old.
		if n == 1 || served && time.Since(began) > patience {
			troubleBegan = time.Now()
		} else if time.Since(troubleBegan) > patience {
			return err
		}
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return err
		}
	}
}
