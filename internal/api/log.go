package api

import (
	"context"
	"net/url"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
)

// StreamLog passes the model's log records to emit, until the controller ends
// the stream or ctx ends. The query holds the route's options.
func (c *Client) StreamLog(ctx context.Context, query url.Values, emit func(params.LogRecord) error) error {
	var ws *websocket.Conn
	err := c.persist(ctx, func(*Conn) (err error) {
		ws, _, err = dialSocket(ctx, c.info, c.info.path("log")+"?"+query.Encode(), c.info.header())
		return err
	})
	if err != nil {
		return err
	}
	defer ws.Close()
	defer context.AfterFunc(ctx, func() { ws.Close() })()

	var first params.ErrorResult
	if err = ws.ReadJSON(&first); first.Error != nil {
		return first.Error
	}
	for err == nil {
		var record params.LogRecord
		if err = ws.ReadJSON(&record); err == nil {
			if err := emit(record); err != nil {
				return err
			}
		}
	}
	if websocket.IsCloseError(err, websocket.CloseNormalClosure) || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New("the log stream was cut off; run the command again")
}
