package api

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/params"
)

// UploadBuild has the controller check a binary and, unless this is a dry run, store it.
// The client can be of any model.
func (c *Client) UploadBuild(ctx context.Context, binary *io.SectionReader, sha256 string, dryRun bool) (b builds.Build, err error) {
	query := url.Values{"sha256": {sha256}, "dry-run": {strconv.FormatBool(dryRun)}}
	err = c.upload(ctx, http.MethodPost, "agent-binary?"+query.Encode(), http.Header{"Content-Type": {"application/octet-stream"}}, binary, &b)
	return b, err
}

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

func (c *Client) upload(ctx context.Context, method, route string, header http.Header, body *io.SectionReader, result any) error {
	client, err := c.info.httpClient()
	if err != nil {
		return err
	}
	maps.Copy(header, c.info.header())
	return c.persist(ctx, func(conn *Conn) error {
		ctx, stop := conn.whileAlive(ctx)
		defer stop()
		req, err := http.NewRequestWithContext(ctx, method, "https://"+conn.address+c.info.path(route), io.NewSectionReader(body, 0, body.Size()))
		if err != nil {
			return err
		}
		req.ContentLength, req.Header = body.Size(), header
		return exchange(client, req, func(r io.Reader) error { return json.NewDecoder(r).Decode(result) })
	})
}
