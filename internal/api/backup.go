package api

import (
	"context"
	"io"
	"net/http"

	"github.com/reeve-project/reeve/internal/params"
)

// FetchBackup passes a new backup of the controller to read.
func (c *Client) FetchBackup(ctx context.Context, read func(io.Reader) error) error {
	client, err := c.info.httpClient()
	if err != nil {
		return err
	}
	return c.persist(ctx, func(conn *Conn) error {
		ctx, stop := conn.whileAlive(ctx)
		defer stop()
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+conn.address+params.BackupRoute, nil)
		if err != nil {
			return err
		}
		req.Header = c.info.header()
		return exchange(client, req, read)
	})
}
