package api

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
)

// UploadCharm stores a charm archive in the model and returns its URL.
func (c *Client) UploadCharm(ctx context.Context, archive io.ReaderAt, size int64) (string, error) {
	var result params.CharmUpload
	err := c.upload(ctx, http.MethodPost, "charms", http.Header{"Content-Type": {"application/zip"}}, io.NewSectionReader(archive, 0, size), &result)
	return result.CharmURL, err
}

// UploadResource attaches a file to an application or, given a pending id, stores
// it for a deployment or a refresh.
func (c *Client) UploadResource(ctx context.Context, application, name, pendingID string, file *io.SectionReader) error {
	sum := sha512.New384()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, file.Size())); err != nil {
		return err
	}
	route := "applications/" + application + "/resources/" + url.PathEscape(name) + "?" + url.Values{"pendingid": {pendingID}}.Encode()
	header := http.Header{"Content-Type": {"application/octet-stream"}, "Content-Sha384": {hex.EncodeToString(sum.Sum(nil))}}
	return c.upload(ctx, http.MethodPut, route, header, file, new(params.None))
}

// Fetch passes the body of a route to read, from the first controller that serves it.
func Fetch(ctx context.Context, info Info, route string, read func(io.Reader) error) error {
	client, err := info.httpClient()
	if err != nil {
		return err
	}
	for _, address := range info.Addresses {
		var req *http.Request
		if req, err = http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+info.path(route), nil); err == nil {
			req.Header = info.header()
			err = exchange(client, req, read)
		}
		if !IsOutage(err) {
			break
		}
	}
	return err
}

func (info Info) httpClient() (*http.Client, error) {
	tlsConfig, err := pki.ClientTLS(info.CACert)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: tlsConfig, DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
	}}, nil
}

func exchange(client *http.Client, req *http.Request, read func(io.Reader) error) error {
	response, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("%w: %w", rpc.ErrClosed, fault.Root(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return httpError(response)
	}
	return read(response.Body)
}

func (c *Client) upload(ctx context.Context, method, route string, header http.Header, body *io.SectionReader, result any) error {
	client, err := c.info.httpClient()
	if err != nil {
		return err
	}
	maps.Copy(header, c.info.header())
	return c.persist(ctx, func(conn *Conn) error {
		req, err := http.NewRequestWithContext(ctx, method, "https://"+conn.address+c.info.path(route), io.NewSectionReader(body, 0, body.Size()))
		if err != nil {
			return err
		}
		req.ContentLength, req.Header = body.Size(), header
		return exchange(client, req, func(r io.Reader) error { return json.NewDecoder(r).Decode(result) })
	})
}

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

func (info Info) header() http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(info.Tag+":"+info.Password))}}
}

// httpError returns the error in the body of a refusal.
func httpError(response *http.Response) error {
	var body params.CharmUpload
	if json.NewDecoder(response.Body).Decode(&body) != nil || body.Error == "" {
		return errors.Errorf("the controller answered %s", response.Status)
	}
	return &params.Error{Message: body.Error, Code: body.ErrorCode}
}
