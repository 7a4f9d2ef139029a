// Package rpc carries calls over a websocket, in Juju's JSON envelope. Either
// end may call the other. Calls overlap, and replies come in any order.
package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

const (
	// MaxRequest is the size of the largest frame that a controller reads.
	MaxRequest = 16 << 20
	// maxCalls bounds the calls being served at once on one connection.
	maxCalls = 1024
	// writeTimeout ends a connection whose peer has stopped reading.
	writeTimeout = time.Minute
)

// ErrClosed means that the connection ended. A call that fails with it may or
// may not have taken effect.
const ErrClosed = errors.ConstError("connection is closed")

// Request is a call as its server sees it.
type Request struct {
	Facade  string `json:"type,omitempty"`
	Version int    `json:"version,omitempty"`
	Method  string `json:"request,omitempty"`
	// Object is the id of the watcher that the call is made on, if any.
	Object string `json:"id,omitempty"`
	// Key is Reeve's addition: a change sent twice with one key is made once.
	Key    string          `json:"key,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
}

// Handler serves one call. Its context ends with the connection.
type Handler func(context.Context, Request) (any, error)

// Observe sees each result before it is sent. Only builds made for tests set it.
var Observe func(Request, any)

// Conn is one end of a connection. Nothing is received unless Serve is running.
type Conn struct {
	ws        *websocket.Conn
	readLimit atomic.Int64
	done      chan struct{}
	// writing is a lock that a caller can give up waiting for.
	writing chan struct{}

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan<- frame
}

// New wraps a websocket. Frames may be of any size until SetReadLimit.
func New(ws *websocket.Conn) *Conn {
	c := &Conn{ws: ws, done: make(chan struct{}), writing: make(chan struct{}, 1), pending: map[uint64]chan<- frame{}}
	c.SetReadLimit(1 << 40)
	return c
}

// SetReadLimit bounds the size of the frames that are accepted.
func (c *Conn) SetReadLimit(bytes int64) { c.readLimit.Store(bytes) }

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close ends the connection at once.
func (c *Conn) Close() {
	// Closing a TLS connection writes to it, which a frozen peer can block.
	if tls, ok := c.ws.NetConn().(interface{ NetConn() net.Conn }); ok {
		tls.NetConn().Close()
	}
	c.ws.Close()
}

// Serve reads frames until the connection or ctx ends, and returns once every
// call that it handed to handle has too.
func (c *Conn) Serve(ctx context.Context, handle Handler) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, c.Close)
	defer close(c.done)

	slots := make(chan struct{}, maxCalls)
	for {
		f, err := c.read()
		if errors.Is(err, errors.BadRequest) {
			c.reply(ctx, f.ID, nil, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrClosed, err)
		}
		if f.Method == "" {
			c.deliver(f)
			continue
		}
		select {
		case slots <- struct{}{}:
			calls.Go(func() {
				// Held through the reply, or a peer that reads none could pile them up.
				defer func() { <-slots }()
				result, err := handle(ctx, f.Request)
				if err == nil && Observe != nil {
					Observe(f.Request, result)
				}
				c.reply(ctx, f.ID, result, err)
			})
		default:
			c.reply(ctx, f.ID, nil, fault.New(fault.TryAgain, "more than %d calls at once on this connection", maxCalls))
		}
	}
}

// read returns the next frame. After a BadRequest error, reading can go on.
func (c *Conn) read() (frame, error) {
	var f frame
	_, r, err := c.ws.NextReader()
	if err != nil {
		return f, err
	}
	limit := c.readLimit.Load()
	// The frame has copies of what it needs.
	buffer, done := borrowBuffer()
	defer done()
	if _, err := buffer.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return f, err
	}
	data := buffer.Bytes()
	if int64(len(data)) > limit {
		// Its sender may read nothing until it has sent the rest.
		if _, err := io.Copy(io.Discard, r); err != nil {
			return f, err
		}
		return frame{ID: leadingID(data)}, tooLarge(limit)
	}
	if f, err = decodeFrame(data); err != nil || (f.Method == "" && f.Response == nil) {
		return f, fault.New(errors.BadRequest,
			`malformed frame; send one JSON object with "request-id", "type", "version" and "request"`)
	}
	return f, nil
}

// write sends nothing once ctx has ended.
func (c *Conn) write(ctx context.Context, f frame) error {
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	buffer, done := borrowBuffer()
	defer done()
	if err := f.encode(buffer); err != nil {
		return err
	}
	_ = c.ws.SetWriteDeadline(time.Now().Add(writeTimeout)) // Only stores the time.
	if err := c.ws.WriteMessage(websocket.TextMessage, buffer.Bytes()); err != nil {
		c.Close()
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return nil
}

// reply is silent once ctx has ended: a call cut short has no answer, and its
// caller must not take the cancellation for one.
func (c *Conn) reply(ctx context.Context, id uint64, result any, err error) {
	f := frame{ID: id}
	if err == nil {
		f.Response, err = json.Marshal(result)
	}
	if e := params.NewError(err); e != nil {
		f.Error, f.ErrorCode = e.Message, e.Code
	}
	if err != nil || string(f.Response) == "null" {
		// Clients need an object here, with an error or no result too.
		f.Response = json.RawMessage("{}")
	}
	_ = c.write(ctx, f) // A failed write closes the connection, which Serve reports.
}

func (c *Conn) deliver(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting, ok := c.pending[f.ID]; ok {
		delete(c.pending, f.ID)
		waiting <- f
	}
}

// Call sends a request and waits for its reply.
func (c *Conn) Call(ctx context.Context, req Request) (json.RawMessage, error) {
	reply := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
	}()

	if err := c.write(ctx, frame{ID: id, Request: req}); err != nil {
		return nil, err
	}
	var f frame
	select {
	case f = <-reply:
	case <-c.done:
		// The reply may have been the peer's last word.
		if len(reply) == 0 {
			return nil, ErrClosed
		}
		f = <-reply
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f.Error != "" {
		return nil, &params.Error{Message: f.Error, Code: f.ErrorCode}
	}
	return f.Response, nil
}
